/* jouletap serve: reads the sensors once, for every user of the node. */
#include "commands/common/meter_options.h"
#include "commands/serve/metrics/exporter.h"
#include "commands/serve/service.h"
#include "library/base/error.h"
#include "library/model/parts.h"
#include "output/destination.h"

#include <errno.h>

#define FAST_INTERVAL_SECONDS 0.01

static const struct jt_option user_option = {"--user", NULL, "USER",
                                             "Give up root for USER (jouletap, or else nobody)"};
static const struct jt_option fast_group_option = {"--fast-group", NULL, "GROUP",
                                                   "Unrounded for GROUP, every 10ms or --interval"};
static const struct jt_option listen_option = {"--listen", NULL, "ADDRESS:PORT",
                                               "Answer Prometheus at ADDRESS:PORT/metrics"};
static const struct jt_option certificate_option = {"--tls-cert", NULL, "FILE",
                                                    "Answer by HTTPS, with this certificate (PEM)"};
static const struct jt_option key_option = {"--tls-key", NULL, "FILE",
                                            "The certificate's key, in a private file"};
static const struct jt_option token_option = {"--token-file", NULL, "FILE",
                                              "Demand the bearer token in this private file"};
static const struct jt_option label_users_option = {
    "--label-users", NULL, NULL, "Name the users of jobs and logins in the metrics"};

static int add_exporter(struct jt_call *call, struct jt_guest *guest)
{
    static struct jt_exporter exporter;
    const struct jt_listen_options listening = {.address = jt_call_option(call, &listen_option),
                                                .certificate_file =
                                                    jt_call_option(call, &certificate_option),
                                                .key_file = jt_call_option(call, &key_option),
                                                .token_file = jt_call_option(call, &token_option)};
    int status = 0;

    exporter.label_users = jt_call_option(call, &label_users_option);
    if (listening.address) {
        status = jt_exporter_open(&exporter, &call->arena, &listening);
        *guest = (struct jt_guest){jt_exporter_main, &exporter};
    } else if (listening.certificate_file || listening.key_file || listening.token_file) {
        status = jt_fail(-EINVAL, "TLS and the token are for --listen, which was not given");
    } else if (exporter.label_users) {
        status = jt_fail(-EINVAL, "--label-users is for --listen, which was not given");
    }
    return status == -EINVAL ? jt_call_misused(call, status) : status;
}

/* In a site's list or a variable, `live` is meant for the service's readers, and passed over. */
static int refuse_itself(struct jt_call *call)
{
    size_t count;
    const char **sources = jt_call_options(call, &jt_source_option, &count);

    for (size_t i = 0; i < count; i++)
        if (jt_equal(sources[i], "live"))
            return jt_call_misused(
                call, jt_fail(-EINVAL, "serve cannot read 'live', which is what it publishes"));
    return 0;
}

static int serve_main(struct jt_call *call)
{
    struct jt_service service = {.user = jt_call_option(call, &user_option),
                                 .fast_group = jt_call_option(call, &fast_group_option),
                                 .report_failure = jt_report_failure};
    int status = jt_call_meter_config(call, &service.meter);
    double *interval = &service.meter.options.interval_seconds;
    const char *total = jt_call_option(call, &jt_total_option);

    if (status < 0 || (status = refuse_itself(call)) < 0 ||
        (status = add_exporter(call, &service.guest)) < 0)
        return status;
    if (total && (!*total || strlen(total) >= JT_PART_MAX))
        return jt_call_misused(
            call, jt_fail(-EINVAL, "--total '%.50s' cannot be a domain's name", total));
    if (*interval == 0 && service.fast_group)
        *interval = FAST_INTERVAL_SECONDS;
    return jt_serve(&service);
}

static const struct jt_option *const options[] = {&listen_option,
                                                  &certificate_option,
                                                  &key_option,
                                                  &token_option,
                                                  &label_users_option,
                                                  &fast_group_option,
                                                  &user_option,
                                                  &jt_interval_option,
                                                  &jt_source_option,
                                                  &jt_total_option,
                                                  &jt_measured_only_option,
                                                  &jt_sysroot_option,
                                                  NULL};

static const struct jt_example examples[] = {
    {"sudo jouletap serve", "Let every user measure energy, ten times a second"},
    {"sudo jouletap serve --fast-group hpc", "And one group a hundred times"},
    {"sudo jouletap serve --listen 127.0.0.1:9877", "And Prometheus"},
    {0},
};

const struct jt_command jt_serve_command = {
    .name = "serve",
    .summary = "Read the sensors as root, for every user of this machine",
    .options = options,
    .examples = examples,
    .main = serve_main,
};

/* jouletap calibrate: fits the estimate to this machine's sensor or meter. */
#include "commands/calibrate/report.h"
#include "commands/common/bar.h"
#include "commands/common/meter_options.h"
#include "commands/common/targets.h"
#include "library/base/error.h"
#include "library/base/scope.h"
#include "library/meter/observer.h"
#include "output/number.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define SHORTEST_TRIAL 0.05
#define LONGEST_TRIAL 3600

static const struct jt_option output_option = {"--output", "-o", "FILE", "Write the model here"},
                              duration_option = {
                                  "--duration", NULL, "TIME",
                                  "Measure each load this long (default 5s or more)"};

struct calibrate {
    struct jt_call *call;
    struct jt_destination model, json, text;
    struct jtap_meter *meter;
    struct jt_test_load load;
};

static int set_load(void *context, struct jt_load_shape shape)
{
    struct calibrate *calibrate = context;

    jt_load_stop(&calibrate->load);
    return shape.part > 0 ? jt_load_start(&calibrate->load, shape) : 0;
}

static void wait_for(void *context, double seconds)
{
    struct timespec left = jt_timespec((int64_t)(seconds * 1e9));

    (void)context;
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

static void show_progress(void *context, const struct jt_calibration *calibration, size_t trial)
{
    struct jt_arena *arena = &((struct calibrate *)context)->call->arena;
    struct jt_load_shape load = calibration->trials[trial].load;
    double done = (double)trial / JT_TRIALS;
    double left = jt_calibration_seconds(calibration) * (1 - done);

    jt_bar_draw(done, "Load %zu of %d: %.0f %%, %s; %s left", trial + 1, JT_TRIALS, 100 * load.part,
                jt_load_words(arena, load), jt_number_seconds(arena, left, 2));
}

static int take_trial(struct jt_call *call, double *seconds)
{
    const char *text = jt_call_option(call, &duration_option);
    int status = text ? jt_parse_time_option(&duration_option, text, false, seconds) : 0;

    if (text && status == 0 && (*seconds < SHORTEST_TRIAL || *seconds > LONGEST_TRIAL))
        status = jt_fail(-ERANGE, "--duration '%.50s' is not between '50ms' and '1h'", text);
    return status < 0 ? jt_call_misused(call, status) : 0;
}

static int open_destinations(struct calibrate *calibrate)
{
    struct jt_call *call = calibrate->call;
    const struct jt_option *const files[] = {&output_option, &jt_json_option, NULL};

    if (!jt_call_option(call, &output_option))
        return jt_call_misused(
            call, jt_fail(-EINVAL, "calibrate needs a file for the model: add -o FILE"));

    int status = jt_call_check_distinct(call, files);

    if (status == 0)
        status = jt_call_open_target(call, &output_option, &jt_model_kind, &calibrate->model);
    if (status == 0)
        status = jt_call_open_target(call, &jt_json_option, &jt_json_kind, &calibrate->json);
    if (status < 0 || calibrate->model.fd == STDOUT_FILENO || calibrate->json.fd == STDOUT_FILENO)
        return status;
    return jt_destination_standard(&calibrate->text, STDOUT_FILENO);
}

/* One that cannot be written does not cost the others, which have the curve too. */
static int deliver(struct calibrate *calibrate, const struct jt_calibration *calibration)
{
    jt_model_write(calibrate->model.stream, &calibration->model);

    int status = jt_destination_commit(&calibrate->model);

    if (calibrate->json.stream)
        jt_calibration_json(calibrate->json.stream, calibration);
    if (calibrate->text.stream) {
        struct jt_page page = jt_destination_page(&calibrate->text, &calibrate->call->arena);

        jt_calibration_text(&page, calibration);
        if (status == 0)
            jt_print(&page, JT_FAINT,
                     "To use it, name %s in " JT_MODEL_VARIABLE " or copy it to " JT_SITE_MODEL
                     ".\n",
                     jt_call_option(calibrate->call, &output_option));
    }

    int saved = jt_destination_commit(&calibrate->json);
    int printed = jt_destination_commit(&calibrate->text);

    return status < 0 ? status : saved < 0 ? saved : printed;
}

static void end(struct calibrate *calibrate)
{
    jtap_meter_close(calibrate->meter);
    jt_destination_discard(&calibrate->model);
    jt_destination_discard(&calibrate->json);
    jt_destination_discard(&calibrate->text);
}

static int calibrate_main(struct jt_call *call)
{
    JT_FINALLY(end) struct calibrate calibrate = {.call = call};
    const struct jt_calibration_host host = {&calibrate, set_load, wait_for, show_progress};
    struct jt_calibration calibration;
    struct jt_meter_config config;
    double trial_seconds = 0;
    int status = jt_call_meter_config(call, &config);

    if (status == 0)
        status = take_trial(call, &trial_seconds);
    if (status == 0)
        status = open_destinations(&calibrate);
    if (status < 0)
        return status;
    config.options.flags |= JTAP_OPEN_ALL_GPUS; /* a node's sensor sees them all */
    status = jt_call_open_meter(call, &config, &calibrate.meter);
    if (status == 0)
        status = jt_calibrate(&calibration, calibrate.meter, jt_meter_sysroot(calibrate.meter),
                              trial_seconds, &host);
    jt_bar_clear();
    return status < 0 ? status : deliver(&calibrate, &calibration);
}

static const struct jt_option *const options[] = {
    &output_option,   &duration_option,    &jt_json_option,
    &jt_force_option, &jt_interval_option, &jt_source_option,
    &jt_total_option, &jt_sysroot_option,  NULL};

static const struct jt_example examples[] = {
    {"jouletap calibrate -o node.model", "On a quiet machine that has a sensor"},
    {"jouletap calibrate -o node.model --source 'wattsup:///dev/ttyUSB0?node=all'",
     "Against a meter at the wall"},
    {"JOULETAP_MODEL=node.model jouletap run -- ./solver", "Then, on its twin or in its VMs"},
    {0},
};

const struct jt_command jt_calibrate_command = {
    .name = "calibrate",
    .summary = "Fit the estimate to a sensor, for machines without one",
    .options = options,
    .examples = examples,
    .main = calibrate_main,
};

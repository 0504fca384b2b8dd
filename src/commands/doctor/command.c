/* jouletap doctor: tells what is measured here, and how to measure more. */
#include "commands/common/bar.h"
#include "commands/common/listing.h"
#include "commands/common/load.h"
#include "commands/common/targets.h"
#include "commands/common/total_advice.h"
#include "commands/doctor/check.h"
#include "commands/doctor/check_report.h"
#include "commands/doctor/papi.h"
#include "commands/doctor/verdict.h"
#include "library/meter/observer.h"
#include "output/formats.h"

#include <errno.h>
#include <unistd.h>

static const struct jt_option check_option = {
    "--check", NULL, NULL, "Also try the sensors: idle, then load all CPUs (5 s)"};

/* ---- The check of the sensors, on the real clock and the real CPUs ------------------------- */

static int64_t now_ns(void *context)
{
    (void)context;
    return jt_now(NULL);
}

static void wait_until(void *context, int64_t deadline_ns)
{
    const struct timespec deadline = jt_timespec(deadline_ns);

    (void)context;
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR)
        continue;
}

static int set_load(void *context, bool on)
{
    if (on)
        return jt_load_start(context, (struct jt_load_shape){.part = 1});
    jt_load_stop(context);
    return 0;
}

static void show_progress(void *context, const char *phase, double done)
{
    (void)context;
    jt_bar_draw(done, "Checking the sensors: %s", phase);
}

/* Shows its progress on standard error, if that is a terminal. */
static int check_live(struct jt_check *check, struct jtap_meter *meter, struct jt_arena *arena)
{
    struct jt_test_load load = {0};
    const struct jt_check_host host = {.context = &load,
                                       .now_ns = now_ns,
                                       .wait_until = wait_until,
                                       .set_load = set_load,
                                       .progress = show_progress};
    int status = jt_check_run(check, meter, &host, arena);

    jt_bar_clear();
    check->loaded_cpus = load.count;
    check->online_cpus = (unsigned)JT_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    return status;
}

/* ---- The diagnosis -------------------------------------------------------------------------- */

static void papi_text(const struct jt_page *page, const struct jt_papi_check *papi)
{
    if (!papi->library)
        return;
    jt_print_heading(page, "PAPI");
    jt_print(page, JT_PLAIN, "  version %s, in %s\n", papi->version ? papi->version : "unknown",
             papi->library);
    jt_print(page, papi->reason ? JT_CAUTION : JT_PLAIN, "  %s\n",
             papi->reason ? papi->reason : "it can show jouletap's events, with libjouletap-papi");
}

static void papi_json(struct jt_json *json, const struct jt_papi_check *papi)
{
    if (!papi->library) {
        jt_json_string(json, "papi", NULL);
        return;
    }
    jt_json_object(json, "papi", JT_JSON_LINE);
    jt_json_string(json, "library", papi->library);
    jt_json_string(json, "version", papi->version);
    jt_json_string(json, "reason", papi->reason);
    jt_json_end_object(json);
}

static int describe(struct jt_listing *listing, struct jt_call *call)
{
    struct jt_check check;
    bool all = jt_call_option(call, &jt_all_option), checks = jt_call_option(call, &check_option);
    int status = checks ? check_live(&check, listing->meter, &call->arena) : 0;

    if (status < 0)
        return status;

    struct jt_papi_check papi = jt_papi_check(&call->arena);

    jt_verdict_text(&listing->page, &listing->inventory, jt_meter_sysroot(listing->meter), all);
    jt_advise_total_of_meter(&listing->page, call, listing->meter);
    if (all)
        papi_text(&listing->page, &papi);
    if (checks)
        jt_check_text(&listing->page, &check);
    if (listing->json.stream) {
        struct jt_json json = jt_json_document(listing->json.stream);

        jt_inventory_json(&json, &listing->inventory);
        papi_json(&json, &papi);
        if (checks)
            jt_check_json(&json, &check);
        jt_json_end_object(&json);
    }
    return 0;
}

static int doctor_main(struct jt_call *call)
{
    return jt_listing_show(call, describe);
}

static const struct jt_option *const options[] = {
    &check_option, &jt_all_option, &jt_json_option, &jt_force_option, JT_METER_OPTIONS, NULL};

static const struct jt_example examples[] = {
    {"jouletap doctor", "Why is a sensor missing, and what would help?"},
    {"jouletap doctor --all", "What did each source look for?"},
    {"jouletap doctor --check", "Do the sensors follow a load, and agree?"},
    {0},
};

const struct jt_command jt_doctor_command = {
    .name = "doctor",
    .summary = "Tell what is measured here, and how to measure more",
    .options = options,
    .examples = examples,
    .main = doctor_main,
};

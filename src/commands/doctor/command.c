/* jouletap doctor: tells why each source is off, and what would turn it on. */
#include "commands/common/listing.h"
#include "commands/common/targets.h"
#include "commands/common/total_advice.h"
#include "commands/doctor/check_report.h"
#include "commands/doctor/live_check.h"
#include "commands/doctor/papi.h"
#include "output/formats.h"

static const struct jt_option check_option = {
    "--check", NULL, NULL, "Also try the sensors: idle, then load all CPUs (5 s)"};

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

static int describe(const struct jt_listing *listing, struct jt_call *call)
{
    struct jt_check check;
    bool checks = jt_call_option(call, &check_option);
    int status = checks ? jt_live_check(&check, listing->meter, &call->arena) : 0;

    if (status < 0)
        return status;

    struct jt_papi_check papi = jt_papi_check(&call->arena);

    jt_diagnosis_text(&listing->page, &listing->inventory);
    jt_advise_total_of_meter(&listing->page, call, listing->meter);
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
    struct jt_listing listing;
    int status = jt_listing_begin(&listing, call);

    return jt_listing_end(&listing, status < 0 ? status : describe(&listing, call));
}

static const struct jt_option *const options[] = {&check_option, &jt_json_option, &jt_force_option,
                                                  JT_METER_OPTIONS, NULL};

static const struct jt_example examples[] = {
    {"jouletap doctor", "Why is a sensor missing, and what would help?"},
    {"jouletap doctor --check", "Do the sensors follow a load, and agree?"},
    {0},
};

const struct jt_command jt_doctor_command = {
    .name = "doctor",
    .summary = "Tell why each source is on or off, and how to turn it on",
    .options = options,
    .examples = examples,
    .main = doctor_main,
};

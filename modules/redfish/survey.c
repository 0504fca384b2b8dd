#include "redfish/survey.h"

#include "common/bmc_names.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_PAGES = 64,
    MOST_MEMBERS = 2048,
    MOST_BYTES = 16 << 20
};

/* A tenth of a watt-hour: about a second of a server. */
#define COARSEST_JOULES 360.001

struct redfish_survey {
    struct jt_redfish_client *client;
    struct jt_gauges *gauges;
    const char *name;   /* of the chassis at hand; "" if it is the whole machine */
    double watts;       /* its reading; 0 until one is found */
    double range_watts; /* the most that the sensor of that can show, or 0 */
    bool has_joules;
    bool is_ilo;
    bool expands; /* a collection can come with its members in it */
    size_t bytes;
    char lack[256]; /* the latest link that led nowhere */
    int status;     /* after a failure, nothing more is asked */
};

/* NULL for a link that is missing or leads nowhere. */
static json_t *fetch(struct redfish_survey *survey, const char *link)
{
    json_t *resource = NULL;

    if (survey->status == 0 && *link) {
        int status = jt_redfish_get(survey->client, link, &resource);

        survey->status = status == -ENOENT ? 0 : status;
        if (status == -ENOENT)
            snprintf(survey->lack, sizeof survey->lack, "; %s", jtap_last_error());
        survey->is_ilo |= jt_redfish_is_ilo(resource);
        survey->bytes += resource ? json_dumpb(resource, NULL, 0, JSON_COMPACT) : 0;
        if (survey->bytes > MOST_BYTES)
            survey->status =
                jt_fail(-E2BIG, "its resources add up to over %d MiB", MOST_BYTES >> 20);
    }
    return resource;
}

static bool is_new(json_t *seen, const char *link)
{
    return !json_object_get(seen, link) && json_object_set_new(seen, link, json_true()) == 0;
}

/* An array, for the caller to release. Pages may lead in a circle, and repeat members. */
static json_t *list_members(struct redfish_survey *survey, const char *collection)
{
    json_t *members = json_array(), *page = NULL;
    json_auto_t *seen = json_object();
    char link[JT_LINK_SIZE];

    snprintf(link, sizeof link, "%s?$expand=.($levels=1)", collection);
    if (survey->expands && *collection)
        page = fetch(survey, link);
    if (!page)
        page = fetch(survey, collection);
    for (int i = 0; page; i++) {
        const char *next = jt_json_text(page, "Members@odata.nextLink");
        json_t *listed = jt_json_at(page, "Members");

        for (size_t j = 0; j < json_array_size(listed); j++) {
            const char *id = jt_json_text(json_array_get(listed, j), "@odata.id");

            if (!*id || is_new(seen, id))
                json_array_append(members, json_array_get(listed, j));
        }
        if (i == MOST_PAGES || json_array_size(members) > MOST_MEMBERS)
            survey->status = jt_fail(-E2BIG, "%.200s has no end", collection);
        snprintf(link, sizeof link, "%s", is_new(seen, next) ? next : "");
        json_decref(page);
        page = fetch(survey, link);
    }
    return members;
}

static json_t *fetch_member(struct redfish_survey *survey, json_t *member)
{
    return jt_json_at(member, "Id") ? json_incref(member)
                                    : fetch(survey, jt_json_text(member, "@odata.id"));
}

/* The last word of a link. */
static void name_of(char name[64], const char *link)
{
    size_t end = strlen(link), start;

    end -= end > 0 && link[end - 1] == '/';
    for (start = end; start > 0 && link[start - 1] != '/';)
        start--;
    snprintf(name, 64, "%.*s", (int)(end - start), link + start);
}

static struct jt_gauge *add(struct redfish_survey *survey, const char *name, const char *link,
                            const char *place)
{
    if (survey->gauges->count == JT_MOST_GAUGES)
        return NULL;

    struct jt_gauge *gauge = &survey->gauges->all[survey->gauges->count++];

    *gauge = (struct jt_gauge){.update_ns = survey->is_ilo ? JT_ILO_UPDATE_NS : 0};
    snprintf(gauge->name, sizeof gauge->name, "%s", name);
    snprintf(gauge->link, sizeof gauge->link, "%s", link);
    snprintf(gauge->place, sizeof gauge->place, "%s", place);
    return gauge;
}

static void take_timing(struct jt_gauge *gauge, json_t *sensor)
{
    gauge->update_ns = JT_MAX(gauge->update_ns, jt_redfish_update_ns(sensor));
    gauge->window_ns = jt_redfish_window_ns(sensor);
}

/* Takes a reading for the chassis unless it has one of that kind. BMCs write 0 for "unknown". */
static void offer(struct redfish_survey *survey, const char *link, json_t *resource,
                  const char *place, double joules)
{
    bool has = joules > 0 ? survey->has_joules : survey->watts > 0;
    double reading = jt_redfish_reading(resource, place);

    if (has || isnan(joules) || !(reading > 0))
        return;

    double step = jt_redfish_resolution(reading) * (joules > 0 ? joules : 1);
    struct jt_gauge *gauge =
        step <= COARSEST_JOULES ? add(survey, survey->name, link, place) : NULL;

    if (!gauge)
        return;
    gauge->joules = joules;
    gauge->step = step;
    gauge->first = reading;
    take_timing(gauge, resource);
    if (joules > 0) {
        survey->has_joules = true;
    } else {
        survey->watts = reading;
        survey->range_watts = json_number_value(jt_json_at(resource, "ReadingRangeMax"));
    }
}

static void search_power(struct redfish_survey *survey, const char *link, json_t *power)
{
    static const char *const others[] = {
        "PowerConsumedWatts", /* HPE iLO 4 */
        "Oem/ts_fujitsu/ChassisPowerConsumption/CurrentPowerConsumptionW",
        "Oem/Public/TotalPower", /* Inspur */
    };
    json_t *controls = jt_json_at(power, "PowerControl");
    int whole = jt_redfish_whole_control(power);

    for (size_t i = 0; i < JT_MIN(json_array_size(controls), JT_MOST_GAUGES); i++) {
        const char *context = jt_json_text(json_array_get(controls, i), "PhysicalContext");
        char place[64];

        snprintf(place, sizeof place, "PowerControl/%zu/PowerConsumedWatts", i);
        if ((int)i == whole)
            offer(survey, link, power, place, 0);
        else if (!*survey->name &&
                 jt_list_has("CPUSubsystem+MemorySubsystem+GPUSubsystem", context) &&
                 jt_redfish_reading(power, place) > 0)
            add(survey, context, link, place);
    }
    for (size_t i = 0; i < JT_COUNT(others); i++)
        offer(survey, link, power, others[i], 0);
}

static void search_supplies(struct redfish_survey *survey, const char *link, json_t *power)
{
    double watts;
    size_t count = jt_redfish_supplies(power, &watts);
    struct jt_gauge *gauge =
        watts > 0 && survey->watts == 0 ? add(survey, survey->name, link, "PowerSupplies") : NULL;

    if (gauge) {
        gauge->supplies = count;
        survey->watts = watts;
    }
}

static void search_metrics(struct redfish_survey *survey, const char *link, json_t *metrics)
{
    size_t count = survey->gauges->count;

    offer(survey, link, metrics, "PowerWatts/Reading", 0);
    if (survey->gauges->count > count) {
        json_auto_t *sensor = fetch(survey, jt_json_text(metrics, "PowerWatts/DataSourceUri"));

        take_timing(&survey->gauges->all[count], sensor);
    }
    offer(survey, link, metrics, "EnergyJoules/Reading", 1);
    offer(survey, link, metrics, "EnergykWh/Reading", 3.6e6);
}

/* There can be hundreds, at one request each, so those with a known name are tried first. */
static void search_sensors(struct redfish_survey *survey, const char *collection)
{
    json_auto_t *members = list_members(survey, collection);

    for (int pass = 0; pass < (*survey->name ? 1 : 2) && survey->watts == 0; pass++) {
        for (size_t i = 0; i < json_array_size(members); i++) {
            const char *link = jt_json_text(json_array_get(members, i), "@odata.id");
            char name[64];

            name_of(name, link);
            if (jt_names_the_whole(name) != (pass == 0))
                continue;

            json_auto_t *sensor = fetch_member(survey, json_array_get(members, i));

            if (pass == 0 || jt_names_the_whole(jt_json_text(sensor, "Name")) ||
                jt_equal(jt_json_text(sensor, "PhysicalContext"), "Chassis"))
                offer(survey, link, sensor, "Reading", jt_redfish_sensor_unit(sensor));
        }
    }
}

/* Rates the gauges from `first` on. One BMC gives 4 W for a machine of 2 kW, which is no rating. */
static void rate(struct redfish_survey *survey, size_t first, json_t *chassis, json_t *power)
{
    if (survey->watts == 0)
        return;

    double watts = jt_redfish_capacity(power, survey->watts);

    if (watts <= survey->watts)
        watts = json_number_value(jt_json_at(chassis, "MaxPowerWatts"));
    if (watts <= survey->watts && !*survey->name) {
        json_auto_t *supplies = fetch(survey, jt_json_text(chassis, "PowerSubsystem/@odata.id"));

        watts = json_number_value(jt_json_at(supplies, "CapacityWatts"));
    }
    if (watts <= survey->watts)
        watts = survey->range_watts;
    for (size_t i = first; i < survey->gauges->count && watts > survey->watts; i++)
        survey->gauges->all[i].rated_watts = watts;
}

/* Returns whether its reading claims to be the computer's. */
static bool search_chassis(struct redfish_survey *survey, json_t *chassis, const char *name)
{
    size_t first = survey->gauges->count;
    const char *power_link = jt_json_text(chassis, "Power/@odata.id");
    const char *metrics_link = jt_json_text(chassis, "EnvironmentMetrics/@odata.id");
    json_auto_t *power = fetch(survey, power_link);
    json_auto_t *metrics = fetch(survey, metrics_link);

    survey->name = name;
    survey->watts = survey->range_watts = 0;
    survey->has_joules = false;
    search_power(survey, power_link, power);

    bool claims = survey->watts > 0 && jt_redfish_speaks_for_system(chassis, power);

    search_metrics(survey, metrics_link, metrics);
    if (survey->watts == 0)
        search_sensors(survey, jt_json_text(chassis, "Sensors/@odata.id"));
    search_supplies(survey, power_link, power);
    rate(survey, first, chassis, power);
    return claims;
}

/* Without a reading for the whole, each part is shown under its name. */
static void search_parts(struct redfish_survey *survey, json_t *all_chassis, const json_t *whole)
{
    bool claims = false;

    for (size_t i = 0; i < json_array_size(all_chassis); i++) {
        json_t *chassis = json_array_get(all_chassis, i);
        char name[64];

        name_of(name, jt_json_text(chassis, "@odata.id"));
        if (chassis != whole && *name)
            claims |= search_chassis(survey, chassis, name);
    }
    survey->name = "";
    /* Intel keeps the machine's one reading on its baseboard. */
    survey->gauges->all[0].may_be_whole = claims && survey->gauges->count == 1;
}

/* The one that is most like a computer, or NULL if there is none or a tie. */
static json_t *choose_whole(json_t *all_chassis)
{
    json_t *whole = json_array_size(all_chassis) == 1 ? json_array_get(all_chassis, 0) : NULL;
    int best = 0;

    for (size_t i = 0; i < json_array_size(all_chassis); i++) {
        int rank = jt_redfish_chassis_rank(json_array_get(all_chassis, i));

        if (rank > 0 && rank >= best)
            whole = rank > best ? json_array_get(all_chassis, i) : NULL;
        best = JT_MAX(best, rank);
    }
    return whole;
}

static void search_service(struct redfish_survey *survey, json_t *root)
{
    survey->expands =
        json_is_true(jt_json_at(root, "ProtocolFeaturesSupported/ExpandQuery/NoLinks")) &&
        json_is_true(jt_json_at(root, "ProtocolFeaturesSupported/ExpandQuery/Levels"));

    json_auto_t *members = list_members(survey, jt_json_text(root, "Chassis/@odata.id"));
    json_auto_t *all_chassis = json_array();

    for (size_t i = 0; i < json_array_size(members); i++) {
        json_auto_t *chassis = fetch_member(survey, json_array_get(members, i));

        if (chassis)
            json_array_append(all_chassis, chassis);
    }

    json_t *whole = choose_whole(all_chassis);

    if (whole)
        search_chassis(survey, whole, "");
    if (survey->gauges->count == 0)
        search_parts(survey, all_chassis, whole);
}

int jt_redfish_survey(struct jt_gauges *gauges, struct jt_redfish_client *client, const char *path)
{
    const char *link = *path && !jt_equal(path, "/") ? path : JT_REDFISH_ROOT;
    struct redfish_survey survey = {.client = client, .gauges = gauges, .name = ""};
    json_auto_t *resource = NULL;

    gauges->count = 0;
    survey.status = jt_redfish_get(client, link, &resource);
    survey.is_ilo = jt_redfish_is_ilo(resource);
    offer(&survey, link, resource, "Reading", jt_redfish_sensor_unit(resource));
    search_power(&survey, link, resource);
    search_metrics(&survey, link, resource);
    search_supplies(&survey, link, resource);
    rate(&survey, 0, NULL, resource);
    if (gauges->count == 0 && jt_json_at(resource, "Chassis"))
        search_service(&survey, resource);
    else if (gauges->count == 0)
        search_chassis(&survey, resource, "");
    if (survey.status == 0 && gauges->count == 0)
        return jt_fail(-ENODATA,
                       "it gives no watts, and no fine count of energy, in Power, "
                       "EnvironmentMetrics or Sensors%s",
                       survey.lack);
    return survey.status;
}

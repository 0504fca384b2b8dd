#include "redfish/resource.h"

#include "common/url.h"
#include "library/base/parse.h"

#include <math.h>
#include <stdio.h>

static bool starts_in_any_case(const char *text, const char *lower, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] != lower[i] && !(text[i] >= 'A' && text[i] <= 'Z' && text[i] + 32 == lower[i]))
            return false;
    return true;
}

static bool is_visible(char letter)
{
    return letter > ' ' && letter < 0x7f;
}

void jt_redfish_header(char value[JT_LINK_SIZE], const char *name, const char *line, size_t length)
{
    size_t start = strlen(name);

    if (length < start || !starts_in_any_case(line, name, start))
        return;
    while (start < length && !is_visible(line[start]))
        start++;

    size_t end = start;

    while (end < length && is_visible(line[end]))
        end++;
    if (end - start < JT_LINK_SIZE) {
        memcpy(value, line + start, end - start);
        value[end - start] = '\0';
    }
}

const char *jt_redfish_path(const char *origin, const char *link)
{
    const char *port = strrchr(origin, ':');
    size_t length = (size_t)(port - origin);

    if (link[0] == '/')
        return link[1] == '/' ? NULL : link;
    if (!starts_in_any_case(link, origin, length))
        return NULL;

    const char *path = jt_after(link + length, port);

    if (!path && jt_equal(port, jt_after(origin, "https:") ? ":443" : ":80"))
        path = link + length;
    return path && *path == '/' ? path : NULL;
}

bool jt_redfish_is_session(const char *path)
{
    const char *collection = strstr(path, "/Sessions/");
    const char *id = collection ? collection + strlen("/Sessions/") : "";
    size_t length = strcspn(id, "/?#");

    return length > 0 && *id != '.' && (!id[length] || jt_equal(id + length, "/"));
}

json_t *jt_redfish_parse(const char *text, size_t length)
{
    json_t *value = text ? json_loadb(text, length, JSON_DECODE_INT_AS_REAL, NULL) : NULL;

    if (json_is_object(value))
        return value;
    json_decref(value);
    return NULL;
}

json_t *jt_json_at(json_t *value, const char *place)
{
    while (*place && value) {
        size_t length = strcspn(place, "/");
        uint64_t index;
        char key[64];

        snprintf(key, sizeof key, "%.*s", (int)length, place);
        value = jt_parse_u64(key, &index) ? json_array_get(value, (size_t)index)
                                          : json_object_get(value, key);
        place += length + (place[length] == '/');
    }
    return value;
}

const char *jt_json_text(json_t *value, const char *place)
{
    const char *text = json_string_value(jt_json_at(value, place));

    return text ? text : "";
}

static bool is_out_of_service(json_t *resource)
{
    return jt_list_has("Absent+Disabled+UnavailableOffline",
                       jt_json_text(resource, "Status/State"));
}

double jt_redfish_reading(json_t *resource, const char *place)
{
    json_t *reading = jt_json_at(resource, place);

    if (!json_is_number(reading) || json_number_value(reading) < 0 || is_out_of_service(resource))
        return NAN;
    return json_number_value(reading);
}

size_t jt_redfish_supplies(json_t *power, double *watts)
{
    json_t *supplies = jt_json_at(power, "PowerSupplies");
    size_t count = 0;

    *watts = 0;
    for (size_t i = 0; i < json_array_size(supplies); i++) {
        double input = jt_redfish_reading(json_array_get(supplies, i), "PowerInputWatts");

        if (!isnan(input)) {
            *watts += input;
            count++;
        }
    }
    return count;
}

int jt_redfish_whole_control(json_t *power)
{
    json_t *controls = jt_json_at(power, "PowerControl");

    for (size_t i = 0; i < json_array_size(controls); i++)
        if (jt_equal(jt_json_text(json_array_get(controls, i), "PhysicalContext"), "Chassis"))
            return (int)i;

    const char *context = jt_json_text(controls, "0/PhysicalContext");

    return !*context || jt_list_has("Intake+SystemBoard+PowerSupply", context) ? 0 : -1;
}

double jt_redfish_sensor_unit(json_t *sensor)
{
    static const struct {
        const char *units, *type;
        double joules;
    } known[] = {{"W+Watts", "Power", 0},
                 {"J+Joules", "EnergyJoules", 1},
                 {"W.h+Wh", "EnergyWh", 3600},
                 {"kW.h+kWh", "EnergykWh", 3.6e6}};
    const char *units = jt_json_text(sensor, "ReadingUnits");

    /* The unit decides if there is one: Lenovo's watts are of the type Current. */
    for (size_t i = 0; i < JT_COUNT(known); i++)
        if (*units ? jt_list_has(known[i].units, units)
                   : jt_equal(jt_json_text(sensor, "ReadingType"), known[i].type))
            return known[i].joules;
    return NAN;
}

double jt_redfish_resolution(double reading)
{
    int64_t parts = 1;

    for (; parts < 1000000000 && reading * (double)parts < 1e15; parts *= 10)
        if (round(reading * (double)parts) / (double)parts == reading)
            break;
    return 1 / (double)parts;
}

double jt_redfish_capacity(json_t *power, double watts_now)
{
    json_t *supplies = jt_json_at(power, "PowerSupplies");
    json_t *control =
        json_array_get(jt_json_at(power, "PowerControl"), (size_t)jt_redfish_whole_control(power));
    double watts = json_number_value(jt_json_at(control, "PowerCapacityWatts"));

    if (watts > watts_now)
        return watts;
    watts = 0;
    for (size_t i = 0; i < json_array_size(supplies); i++)
        watts += json_number_value(jt_json_at(json_array_get(supplies, i), "PowerCapacityWatts"));
    return watts;
}

bool jt_redfish_is_ilo(json_t *resource)
{
    return jt_json_at(resource, "Oem/Hpe") || jt_json_at(resource, "Oem/Hp") ||
           jt_json_at(resource, "PowerSupplies/0/Oem/Hpe") ||
           jt_equal(jt_json_text(resource, "Vendor"), "HPE");
}

/* Of a text such as "PT0.25S" or "P0DT1M30S"; 0 for anything else. */
static double seconds_of(const char *duration)
{
    static const char units[] = "DHMS";
    static const double seconds_in[] = {86400, 3600, 60, 1};
    const char *rest = jt_after(duration, "P");
    double seconds = 0, number;

    while (rest && *rest) {
        rest = jt_parse_double(rest + (*rest == 'T'), &number);
        if (!rest || !*rest || !strchr(units, *rest))
            return 0;
        seconds += number * seconds_in[strchr(units, *rest++) - units];
    }
    return seconds;
}

static int64_t within_a_day_ns(double seconds)
{
    return seconds > 0 ? (int64_t)(JT_MIN(seconds, 86400) * 1e9) : 0;
}

int64_t jt_redfish_update_ns(json_t *sensor)
{
    /* The older property is an interval too, in spite of its name. */
    return within_a_day_ns(jt_json_at(sensor, "SensingInterval")
                               ? seconds_of(jt_json_text(sensor, "SensingInterval"))
                               : json_number_value(jt_json_at(sensor, "SensingFrequency")));
}

/* The interval belongs to AverageReading. Where there is none, it can only be the reading's. */
int64_t jt_redfish_window_ns(json_t *sensor)
{
    return jt_json_at(sensor, "AverageReading")
               ? 0
               : within_a_day_ns(seconds_of(jt_json_text(sensor, "AveragingInterval")));
}

bool jt_redfish_speaks_for_system(json_t *chassis, json_t *power)
{
    json_t *related = jt_json_at(power, "PowerControl/0/RelatedItem");

    for (size_t i = 0; i < json_array_size(related); i++) {
        const char *id =
            jt_after(jt_json_text(json_array_get(related, i), "@odata.id"), "/redfish/v1/Systems/");

        if (id && strcspn(id, "/#") + 1 >= strlen(id))
            return true;
    }
    return jt_equal(jt_json_text(chassis, "Id"), "Baseboard");
}

int jt_redfish_chassis_rank(json_t *chassis)
{
    const char *type = jt_json_text(chassis, "ChassisType");
    bool has_system = jt_json_at(chassis, "Links/ComputerSystems/0") != NULL;

    if (jt_list_has("RackMount+Blade+Sled+StandAlone", type))
        return has_system ? 4 : 3;
    /* NVIDIA links every part to the system, so that alone says little. */
    if ((*type && !jt_list_has("Other+Enclosure", type)) ||
        jt_json_at(chassis, "Links/ContainedBy"))
        return 0;
    return has_system ? 2 : 1;
}

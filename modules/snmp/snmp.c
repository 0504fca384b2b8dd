/* Rack PDUs by SNMP: those of the usual makers, or any object with a scale. */
#include "snmp/survey.h"

#include <math.h>

struct pdu {
    struct jt_agent agent;
    struct jt_wanted wanted;
    size_t per_request;
    struct jt_objects objects;

    /* One sample: each object, followed by its `available` if it has one. */
    size_t count;
    struct jt_oid oids[2 * JT_MOST_OBJECTS];
    double values[2 * JT_MOST_OBJECTS];
};

/* Of the neighbours from `first` on that have its name. A sum with an unrated term has none. */
static double rating_of(const struct jt_objects *objects, size_t first)
{
    double watts = 0;

    for (size_t i = first;
         i < objects->count && jt_equal(objects->all[i].name, objects->all[first].name); i++) {
        if (objects->all[i].rated_watts == 0)
            return 0;
        watts += objects->all[i].rated_watts;
    }
    return watts;
}

/* Objects that nobody wants are not asked for. */
static int pdu_survey(struct jt_remote *remote)
{
    struct pdu *pdu = remote->state;
    bool given = pdu->wanted.oid.length > 0;
    int status = jt_snmp_survey(&pdu->objects, &pdu->agent, &pdu->wanted);

    for (size_t i = 0; i < pdu->objects.count && status == 0; i++) {
        struct jt_object *object = &pdu->objects.all[i];
        char oid[256];
        const struct jt_input_spec spec = {.name = object->name,
                                           .label = *object->label ? object->label : NULL,
                                           .object = given ? oid : NULL,
                                           .kind = pdu->wanted.kind,
                                           .point = given ? JTAP_POINT_UNKNOWN : JTAP_POINT_AC,
                                           .step = object->scale,
                                           .rated_watts = rating_of(&pdu->objects, i),
                                           .wraps_at = object->wraps ? 0x1p32 * object->scale : 0};

        jt_oid_print(oid, sizeof oid, &object->oid, 0);
        object->input = jt_remote_input(remote, &spec);
        if (object->input)
            pdu->oids[pdu->count++] = object->oid;
        if (object->input && object->available.length)
            pdu->oids[pdu->count++] = object->available;
    }
    return status;
}

static int pdu_configure(struct jt_remote *remote)
{
    struct pdu *pdu = remote->state;
    const char *oid = jt_url_option(&remote->url, "oid");
    const char *unit_name = jt_url_option_or(&remote->url, "unit", "");
    const struct jt_meter_unit *unit = jt_meter_unit_named(unit_name, strlen(unit_name));
    bool scaled = *unit_name || jt_url_option(&remote->url, "scale");
    double scale = 1;

    pdu->per_request = JT_PER_REQUEST;
    if (*remote->url.path && !jt_equal(remote->url.path, "/"))
        return jt_fail(-EINVAL, "the URL takes no path; an object goes in oid=");
    if (!oid && scaled)
        return jt_fail(-EINVAL, "unit= and scale= need oid=");
    if (oid && !jt_oid_parse(&pdu->wanted.oid, oid))
        return jt_fail(-EINVAL, "oid= must be in numbers, such as 1.3.6.1.4.1.318.1.1.12.1.16.0");
    if (!unit)
        return jt_fail(-EINVAL, "unit= must be " JT_UNIT_NAMES);

    int status = jt_url_number(&remote->url, "scale", 1e-9, 1e9, &scale);

    pdu->wanted.scale = scaled ? scale * unit->scale : 0;
    pdu->wanted.kind = unit->kind;
    return status < 0 ? status : jt_agent_configure(&pdu->agent, remote);
}

static int pdu_connect(struct jt_remote *remote)
{
    struct pdu *pdu = remote->state;

    return jt_agent_open(&pdu->agent);
}

static int fetch_values(struct pdu *pdu)
{
    for (size_t i = 0; i < pdu->count;) {
        const netsnmp_variable_list *variable;
        size_t count = JT_MIN(pdu->count - i, pdu->per_request);
        int status = jt_agent_get(&pdu->agent, &pdu->oids[i], count, &variable);

        if (status == -EMSGSIZE && count > 1) {
            pdu->per_request = count / 2;
            continue;
        }
        if (status < 0)
            return status;
        for (size_t end = i + count; i < end; i++, variable = variable->next_variable)
            pdu->values[i] = jt_snmp_number(variable);
    }
    return 0;
}

static int pdu_sample(struct jt_remote *remote)
{
    struct pdu *pdu = remote->state;
    const double *value = pdu->values;
    double sum = 0;
    int status = fetch_values(pdu);

    for (size_t i = 0; i < pdu->objects.count && status == 0; i++) {
        const struct jt_object *object = &pdu->objects.all[i];

        if (!object->input)
            continue;
        sum += *value++ * object->scale;
        if (object->available.length && *value++ != 1)
            sum = NAN;
        if (i + 1 == pdu->objects.count || object[1].input != object->input) {
            jt_remote_report(object->input, sum);
            sum = 0;
        }
    }
    return status;
}

static void pdu_disconnect(struct jt_remote *remote)
{
    struct pdu *pdu = remote->state;

    jt_agent_close(&pdu->agent);
}

JT_METER(snmp, "A rack PDU by SNMP", .transports = "udp",
         .options = "password-file+auth+privacy+oid+unit+scale", .example = "snmp://HOST",
         .port = 161, .state_size = sizeof(struct pdu), .period_ns = JT_SECOND,
         .shortest_period_ns = 100 * JT_MILLISECOND, .configure = pdu_configure,
         .connect = pdu_connect, .survey = pdu_survey, .sample = pdu_sample,
         .disconnect = pdu_disconnect);

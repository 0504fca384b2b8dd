/* Gives the same bytes to everything that interprets what a BMC or a PDU says. */
#include "fuzz.h"
#include "ipmi/records.h"
#include "redfish/survey.h"
#include "snmp/values.h"

#include <stdlib.h>

static const char *resources;
static size_t resources_length;
static int requests_left;

/* Stands in for the network. Each line of the input is a resource, picked by the link's last byte.
 */
int jt_redfish_get(struct jt_redfish_client *client, const char *link, json_t **resource)
{
    const char *line = resources, *end = resources + resources_length, *next;

    (void)client;
    for (int skip = link[strlen(link) - 1] - '0'; skip > 0; skip--)
        if ((next = memchr(line, '\n', (size_t)(end - line))))
            line = next + 1;
    next = memchr(line, '\n', (size_t)(end - line));
    *resource = NULL;
    if (requests_left-- <= 0)
        return -ETIMEDOUT;
    *resource = jt_redfish_parse(line, (size_t)((next ? next : end) - line));
    return *resource ? 0 : -ENOENT;
}

static void fuzz_redfish(const char *bytes, size_t size, const char *text)
{
    static struct jt_gauges gauges;
    char value[JT_LINK_SIZE];
    const char *path = jt_redfish_path("https://bmc:443", text);

    /* Anything else would let the link go on with the host's name or port. */
    if (path && *path != '/')
        abort();
    jt_redfish_is_session(text);
    jt_redfish_header(value, "location:", bytes, size);
    resources = bytes;
    resources_length = size;
    requests_left = 100;
    jt_redfish_survey(&gauges, NULL, "");
}

static void fuzz_ipmi(const uint8_t *bytes, size_t size)
{
    struct jt_ipmi_sensor sensor;

    jt_dcmi_watts(bytes, size);
    jt_dcmi_window_ns(bytes, size);
    jt_ipmi_is_ilo(bytes, size);
    if (jt_sdr_wanted(bytes, size) > JT_SDR_LONGEST)
        abort();
    if (!jt_sdr_parse(&sensor, bytes, size))
        return;
    if (jt_ipmi_sensor_watts(&sensor, bytes, size) < 0 || !(jt_ipmi_resolution(&sensor) >= 0))
        abort();
    jt_ipmi_choose_whole(&sensor, 1);
}

static void fuzz_snmp(const char *text, size_t size)
{
    netsnmp_variable_list variable = {
        .type = ASN_OCTET_STR, .val.string = (u_char *)text, .val_len = size};
    struct jt_oid name, again;
    char printed[512];

    if (jt_snmp_number(&variable) < 0)
        abort();
    if (!jt_oid_parse(&name, text))
        return;
    if (!jt_oid_match(printed, 8, &name, &name) || jt_oid_root(&name).length < 2)
        abort();
    jt_oid_print(printed, 8, &name, 1);
    jt_oid_print(printed, sizeof printed, &name, 0);
    if (!jt_oid_parse(&again, printed) ||
        snmp_oid_compare(name.arcs, name.length, again.arcs, again.length))
        abort();
}

FUZZ_TARGET(bmc)
{
    fuzz_redfish(input->text, input->size, input->text);
    fuzz_ipmi(input->bytes, input->size);
    fuzz_snmp(input->text, input->size);
}

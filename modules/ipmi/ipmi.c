/* A BMC by IPMI: DCMI's power reading, or else its sensors in watts. */
#include "common/bmc_names.h"
#include "ipmi/records.h"
#include "ipmi/session.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_SENSORS = 64,
    MOST_RECORDS = 4096,
    MOST_SETBACKS = 64,
    LAST_RECORD = 0xffff,
    ALL_AT_ONCE = 0xff,
    PIECE = 17, /* what fits through any BMC's buffers, and reaches from the header to the unit */
};

struct ipmi_bmc {
    struct jt_ipmi_session session;
    bool skips_dcmi;
    int64_t update_ns, window_ns; /* as far as the BMC tells them */
    struct jt_device_input *whole;
    size_t sensor_count; /* 0 with DCMI */
    struct jt_ipmi_sensor sensors[MOST_SENSORS];
    struct jt_device_input *inputs[MOST_SENSORS];
};

/* A walk through the repository of sensor data records. */
struct record_walk {
    struct jt_ipmi_session *session;
    uint8_t reservation[2];
    bool in_pieces;
    int setbacks;
    unsigned next;
};

/* These two return a completion code, or fail. */
static int read_dcmi(struct ipmi_bmc *bmc, double *watts)
{
    static const struct jt_ipmi_request request = {
        .network_function = IPMI_NET_FN_GROUP_EXTENSION_RQ,
        .bytes = {IPMI_CMD_DCMI_GET_POWER_READING, IPMI_NET_FN_GROUP_EXTENSION_IDENTIFICATION_DCMI,
                  IPMI_DCMI_POWER_READING_MODE_SYSTEM_POWER_STATISTICS, 0, 0},
        .length = 5};
    struct jt_ipmi_reply reply;
    int code = jt_ipmi_ask(&bmc->session, &request, &reply);

    *watts = jt_dcmi_watts(reply.data, reply.length);
    bmc->window_ns = jt_dcmi_window_ns(reply.data, reply.length);
    return code;
}

static int read_sensor(struct ipmi_bmc *bmc, const struct jt_ipmi_sensor *sensor, double *watts)
{
    const struct jt_ipmi_request request = {.owner = sensor->owner,
                                            .channel = sensor->channel,
                                            .lun = sensor->lun,
                                            .network_function = IPMI_NET_FN_SENSOR_EVENT_RQ,
                                            .bytes = {IPMI_CMD_GET_SENSOR_READING, sensor->number},
                                            .length = 2};
    struct jt_ipmi_reply reply;
    int code = jt_ipmi_ask(&bmc->session, &request, &reply);

    *watts = jt_ipmi_sensor_watts(sensor, reply.data, reply.length);
    return code;
}

static int reserve(struct record_walk *walk)
{
    static const struct jt_ipmi_request request = {.network_function = IPMI_NET_FN_STORAGE_RQ,
                                                   .bytes = {IPMI_CMD_RESERVE_SDR_REPOSITORY},
                                                   .length = 1};
    struct jt_ipmi_reply reply;
    int code = jt_ipmi_ask(walk->session, &request, &reply);

    if (reply.length >= sizeof walk->reservation)
        memcpy(walk->reservation, reply.data, sizeof walk->reservation);
    return JT_MIN(code, 0);
}

/* Reads as much of the next record as matters, and returns that length. */
static int read_record(struct record_walk *walk, uint8_t record[JT_SDR_LONGEST])
{
    unsigned id = walk->next;
    size_t length = 0;

    for (size_t wanted; (wanted = jt_sdr_wanted(record, length)) > length;) {
        size_t count = walk->in_pieces || length ? JT_MIN(wanted - length, PIECE) : ALL_AT_ONCE;
        const struct jt_ipmi_request request = {
            .network_function = IPMI_NET_FN_STORAGE_RQ,
            .bytes = {IPMI_CMD_GET_SDR, walk->reservation[0], walk->reservation[1], (uint8_t)id,
                      (uint8_t)(id >> 8), (uint8_t)length, (uint8_t)count},
            .length = 7};
        struct jt_ipmi_reply reply;
        int code = jt_ipmi_ask(walk->session, &request, &reply);

        if (reply.length > 2) {
            count = JT_MIN(reply.length - 2, JT_SDR_LONGEST - length);
            memcpy(record + length, reply.data + 2, count);
            length += count;
            walk->next = reply.data[0] | (unsigned)reply.data[1] << 8;
        } else if (code == IPMI_COMP_CODE_RESERVATION_CANCELLED &&
                   walk->setbacks++ < MOST_SETBACKS) {
            length = 0;
            code = reserve(walk);
        } else if (code >= 0 && count == ALL_AT_ONCE) {
            walk->in_pieces = true;
        } else if (code >= 0) {
            return jt_fail(-ENODATA,
                           "it has no DCMI power reading, and gives code %#x for its list "
                           "of sensors",
                           (unsigned)code);
        }
        if (code < 0)
            return code;
    }
    return (int)length;
}

static int find_sensors(struct jt_remote *remote, struct ipmi_bmc *bmc)
{
    struct record_walk walk = {.session = &bmc->session};
    int status = reserve(&walk);

    for (int i = 0; status >= 0 && walk.next != LAST_RECORD; i++) {
        uint8_t record[JT_SDR_LONGEST] = {0};
        struct jt_ipmi_sensor sensor;

        if (jt_remote_is_closing(remote))
            return jt_fail(-ECANCELED, "its list of sensors was still being read");
        if (i == MOST_RECORDS)
            return jt_fail(-EPROTO, "its list of sensors has no end");
        status = read_record(&walk, record);
        if (status >= 0)
            jt_remote_note_answer(remote);
        if (status < 0 || !jt_sdr_parse(&sensor, record, (size_t)status))
            continue;
        if (bmc->sensor_count == MOST_SENSORS)
            return jt_fail(-E2BIG, "it has over %d sensors in watts", MOST_SENSORS);

        double watts;

        /* An empty bay has a sensor too. One that merely fails stays, or a sum would lack it. */
        status = read_sensor(bmc, &sensor, &watts);
        if (!isnan(watts) ||
            (status > 0 && status != IPMI_COMP_CODE_REQUESTED_SENSOR_DATA_OR_RECORD_NOT_PRESENT))
            bmc->sensors[bmc->sensor_count++] = sensor;
    }
    if (status >= 0 && bmc->sensor_count == 0)
        return jt_fail(-ENODATA, "it has no DCMI power reading, and no sensor that gives watts");
    return JT_MIN(status, 0);
}

/* Two sensors may have one name. */
static void declare_sensor(struct jt_remote *remote, struct ipmi_bmc *bmc, size_t index,
                           struct jt_input_spec spec)
{
    char name[48];

    bmc->inputs[index] = jt_bmc_sensor(remote, bmc->sensors[index].name, spec);
    snprintf(name, sizeof name, "%s_%d", bmc->sensors[index].name, bmc->sensors[index].number);
    for (size_t i = 0; i < index; i++)
        if (bmc->inputs[i] && bmc->inputs[i] == bmc->inputs[index])
            bmc->inputs[index] = jt_bmc_sensor(remote, name, spec);
}

static void declare_sensors(struct jt_remote *remote, struct ipmi_bmc *bmc)
{
    size_t chosen = jt_ipmi_choose_whole(bmc->sensors, bmc->sensor_count);
    struct jt_input_spec whole = {.label = "Sum of the supplies' inputs",
                                  .update_ns = bmc->update_ns};

    for (size_t i = 0; i < bmc->sensor_count; i++) {
        const struct jt_ipmi_sensor *sensor = &bmc->sensors[i];
        const struct jt_input_spec spec = {.step = jt_ipmi_resolution(sensor),
                                           .rated_watts = jt_ipmi_sensor_range(sensor),
                                           .update_ns = bmc->update_ns};

        whole.step += sensor->in_whole ? spec.step : 0;
        whole.rated_watts += sensor->in_whole ? spec.rated_watts : 0;
        if (sensor->in_whole && chosen == 1)
            whole.label = sensor->name;
        else
            declare_sensor(remote, bmc, i, spec);
    }
    if (chosen)
        bmc->whole = jt_remote_input(remote, &whole);
}

static int identify(struct jt_remote *remote, struct ipmi_bmc *bmc)
{
    static const struct jt_ipmi_request request = {
        .network_function = IPMI_NET_FN_APP_RQ, .bytes = {IPMI_CMD_GET_SYSTEM_GUID}, .length = 1};
    struct jt_ipmi_reply reply;
    char guid[2 * IPMI_SYSTEM_GUID_LENGTH + 1] = "";
    int code = jt_ipmi_ask(&bmc->session, &request, &reply);

    for (size_t i = 0; i < JT_MIN(reply.length, IPMI_SYSTEM_GUID_LENGTH); i++)
        snprintf(guid + 2 * i, sizeof guid - 2 * i, "%02x", reply.data[i]);
    jt_remote_identify(remote, guid);
    return JT_MIN(code, 0);
}

static int learn_pace(struct ipmi_bmc *bmc)
{
    static const struct jt_ipmi_request request = {
        .network_function = IPMI_NET_FN_APP_RQ, .bytes = {IPMI_CMD_GET_DEVICE_ID}, .length = 1};
    struct jt_ipmi_reply reply;
    int code = jt_ipmi_ask(&bmc->session, &request, &reply);

    bmc->update_ns = jt_ipmi_is_ilo(reply.data, reply.length) ? JT_ILO_UPDATE_NS : 0;
    return JT_MIN(code, 0);
}

static int bmc_survey(struct jt_remote *remote)
{
    struct ipmi_bmc *bmc = remote->state;
    double watts = NAN;
    int status = *remote->url.host ? identify(remote, bmc) : 0;

    if (status == 0)
        status = learn_pace(bmc);
    if (status == 0 && !bmc->skips_dcmi)
        status = read_dcmi(bmc, &watts);

    while (status == IPMI_COMP_CODE_INSUFFICIENT_PRIVILEGE_LEVEL &&
           (status = jt_ipmi_promote(&bmc->session, remote)) > 0)
        status = read_dcmi(bmc, &watts);
    bmc->sensor_count = 0;
    if (status < 0)
        return status;
    if (status == IPMI_COMP_CODE_NODE_BUSY || status == IPMI_COMP_CODE_COMMAND_TIMEOUT)
        return jt_fail(JT_BUSY, "it is too busy to give its power");
    if (!isnan(watts)) {
        bmc->whole = jt_remote_input(remote, &(struct jt_input_spec){.label = "DCMI",
                                                                     .step = 1,
                                                                     .update_ns = bmc->update_ns,
                                                                     .window_ns = bmc->window_ns});
        return 0;
    }
    status = find_sensors(remote, bmc);
    if (status == 0)
        declare_sensors(remote, bmc);
    return status;
}

static int bmc_configure(struct jt_remote *remote)
{
    struct ipmi_bmc *bmc = remote->state;
    const char *dcmi = jt_url_option(&remote->url, "dcmi");

    if (dcmi && !jt_equal(dcmi, "yes") && !jt_equal(dcmi, "no"))
        return jt_fail(-EINVAL, "dcmi= must be yes or no");
    bmc->skips_dcmi = dcmi && jt_equal(dcmi, "no");
    return jt_ipmi_configure(&bmc->session, remote);
}

static int bmc_connect(struct jt_remote *remote)
{
    struct ipmi_bmc *bmc = remote->state;

    return jt_ipmi_open(&bmc->session, remote);
}

static int bmc_sample(struct jt_remote *remote)
{
    struct ipmi_bmc *bmc = remote->state;
    double whole = 0;
    int status = bmc->sensor_count ? 0 : read_dcmi(bmc, &whole);

    for (size_t i = 0; i < bmc->sensor_count && status >= 0; i++) {
        double watts;

        if (!bmc->inputs[i] && !(bmc->whole && bmc->sensors[i].in_whole))
            continue;
        status = read_sensor(bmc, &bmc->sensors[i], &watts);
        jt_remote_report(bmc->inputs[i], watts);
        whole += bmc->sensors[i].in_whole ? watts : 0;
    }
    if (status < 0)
        return status;
    jt_remote_report(bmc->whole, whole > 0 ? whole : NAN);
    return 0;
}

static void bmc_disconnect(struct jt_remote *remote)
{
    struct ipmi_bmc *bmc = remote->state;

    jt_ipmi_close(&bmc->session);
}

JT_METER(ipmi, "A BMC by IPMI: DCMI, or sensors in watts", .transports = "lanplus+lan",
         .options = "password-file+cipher+dcmi", .example = "ipmi:///dev/ipmi0", .port = 623,
         .state_size = sizeof(struct ipmi_bmc), .period_ns = JT_SECOND,
         .shortest_period_ns = 100 * JT_MILLISECOND, .is_node = true, .configure = bmc_configure,
         .connect = bmc_connect, .survey = bmc_survey, .sample = bmc_sample,
         .disconnect = bmc_disconnect);

/* RENCI's PowerMon 2: text commands, then a stream of 4-byte records, one sensor in each. */
#include "common/link.h"

#include <math.h>
#include <stdio.h>

#define TICKS_PER_SECOND 1024.0
#define FULL_SCALE_VOLTS 26.52
#define FULL_SCALE_SHUNT_VOLTS 0.10584
#define USUAL_OHMS 0.00422

enum {
    RECORD_SIZE = 4,
    SENSORS_PER_TICK = 3, /* what its bus can read */
    TIMESTAMP = 0x40,
    OVERFLOW = 0x80,
};

struct powermon {
    struct jt_numbered sensors;
    double ohms[JT_MOST_NUMBERED];
    unsigned ticks; /* between rounds */
    bool has_answered[JT_MOST_NUMBERED];
    size_t next; /* the sensor whose turn it is */
};

static int configure(struct jt_remote *remote)
{
    struct powermon *meter = remote->state;
    struct jt_input_spec spec = {.kind = JT_INPUT_FRAMES, .point = JTAP_POINT_DC};
    int status = jt_remote_numbered(remote, &meter->sensors, 0, 15, spec);

    meter->ticks = (unsigned)(meter->sensors.count + SENSORS_PER_TICK - 1) / SENSORS_PER_TICK;
    return status ? status
                  : jt_remote_each(remote, &meter->sensors, "ohms", USUAL_OHMS, meter->ohms);
}

static int start(struct jt_remote *remote)
{
    struct powermon *meter = remote->state;
    struct jt_link *link = remote->link;
    unsigned mask = 0;
    char mask_reply[32], pace_reply[32];
    int status;

    for (size_t i = 0; i < meter->sensors.count; i++)
        mask |= 1U << meter->sensors.numbers[i];
    snprintf(mask_reply, sizeof mask_reply, "M=%u\r\nOK\r\n", mask);
    snprintf(pace_reply, sizeof pace_reply, "S=%u,0\r\nOK\r\n", meter->ticks);
    meter->next = 0;
    /* It may still be running, and then hears nothing but 'd'. A count of 0 is 2^32 rounds. */
    if ((status = jt_link_print(link, "d\n")) || (status = jt_link_skip_past(link, "OK\r\n")) ||
        (status = jt_link_print(link, "m %u\n", mask)) ||
        (status = jt_link_skip_past(link, mask_reply)) ||
        (status = jt_link_print(link, "s %u 0\n", meter->ticks)) ||
        (status = jt_link_skip_past(link, pace_reply)))
        return status;
    return jt_link_print(link, "e\n");
}

static double shunt_volts_times_volts(const unsigned char *record)
{
    unsigned volts = (unsigned)(record[1] << 4 | record[3] >> 4);
    unsigned shunt = (unsigned)(record[2] << 4 | (record[3] & 15));

    return volts * (FULL_SCALE_VOLTS / 4096) * shunt * (FULL_SCALE_SHUNT_VOLTS / 4096);
}

static int sample(struct jt_remote *remote)
{
    struct powermon *meter = remote->state;
    double sums[JT_MOST_NUMBERED] = {0};
    const unsigned char *record;
    int count = jt_link_records(remote->link, RECORD_SIZE, &record);

    if (count < 0)
        return count;
    for (; count > 0; count--, record += RECORD_SIZE) {

        if ((record[0] & (OVERFLOW | TIMESTAMP)) == TIMESTAMP && meter->next == 0)
            continue;
        /* With no sync byte, the sensors' order is what shows that bytes were lost. */
        if (record[0] != meter->sensors.numbers[meter->next])
            return jt_fail(-EPROTO, record[0] & OVERFLOW ? "its buffer overflowed"
                                                         : "its records are out of step");

        /* The firmware gives 0 V and 0 A for a sensor that has stopped answering. */
        bool answers = record[1] || record[2] || record[3];

        sums[meter->next] +=
            !answers && meter->has_answered[meter->next] ? NAN : shunt_volts_times_volts(record);
        meter->has_answered[meter->next] |= answers;
        meter->next = (meter->next + 1) % meter->sensors.count;
    }
    for (size_t i = 0; i < meter->sensors.count; i++)
        jt_remote_report(meter->sensors.inputs[i],
                         sums[i] / meter->ohms[i] * meter->ticks / TICKS_PER_SECOND);
    return 0;
}

static void stop(struct jt_remote *remote)
{
    jt_link_print(remote->link, "d\n");
}

JT_METER(powermon, "PowerMon 2 DC rail monitor", .example = "powermon:///dev/ttyUSB0?outlets=0-2",
         .transports = "serial", .options = "ohms", .outlets = "0-7", .uses_link = true,
         .baud = 1000000, .stop_bits = 2, .period_ns = 20 * JT_MILLISECOND,
         .state_size = sizeof(struct powermon), .configure = configure, .connect = start,
         .sample = sample, .disconnect = stop);

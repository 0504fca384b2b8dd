/* What a BMC's replies mean. Each `reply` is what follows a completion code of success. */
#ifndef JT_IPMI_RECORDS_H
#define JT_IPMI_RECORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    JT_SDR_HEADER = 5,
    JT_SDR_LONGEST = 64
};

/* A sensor in watts, from its full sensor data record. */
struct jt_ipmi_sensor {
    char name[17];
    uint8_t owner, channel, lun, number;
    uint8_t entity;
    uint8_t format, function;
    int16_t m, b;
    int8_t r_exponent, b_exponent;
    bool in_whole; /* the machine's power is the sum of those that have this */
};

/* These give watts, or NaN. */
double jt_dcmi_watts(const uint8_t *reply, size_t length);
double jt_ipmi_sensor_watts(const struct jt_ipmi_sensor *sensor, const uint8_t *reply,
                            size_t length);
double jt_ipmi_resolution(const struct jt_ipmi_sensor *sensor);
double jt_ipmi_sensor_range(const struct jt_ipmi_sensor *sensor);

/* What DCMI's reading may be the mean of, or 0. */
int64_t jt_dcmi_window_ns(const uint8_t *reply, size_t length);

/* From the reply to Get Device ID. */
bool jt_ipmi_is_ilo(const uint8_t *reply, size_t length);

/* How much of a record is worth reading, as far as its first `length` bytes tell. */
size_t jt_sdr_wanted(const uint8_t *record, size_t length);

/* False for any other kind of record or sensor. */
bool jt_sdr_parse(struct jt_ipmi_sensor *sensor, const uint8_t *record, size_t length);

/* Sets `in_whole`, on none if there is doubt. Returns how many have it. */
size_t jt_ipmi_choose_whole(struct jt_ipmi_sensor *sensors, size_t count);

#endif

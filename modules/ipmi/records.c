#include "ipmi/records.h"

#include "common/bmc_names.h"

#include <freeipmi/freeipmi.h>
#include <math.h>
#include <stdio.h>

/* Offsets in a full sensor record. */
enum {
    TYPE = 3,
    BODY_LENGTH = 4,
    OWNER = 5,
    CHANNEL_AND_LUN = 6,
    NUMBER = 7,
    ENTITY = 8,
    FORMAT_AND_RATE = 20,
    UNIT = 21,
    FUNCTION = 23,
    FACTOR_M = 24,
    OFFSET_B = 26,
    EXPONENTS = 29,
    NAME_FORMAT = 47,
    NAME = 48,
};

enum {
    DCMI_PERIOD = 13,
    DCMI_LENGTH = 18,
    LONGEST_WINDOW_MS = 60000,
    MANUFACTURER = 6,
    ENTERPRISE_HPE = 47196,
    SCANNED = 0x40,
    UNAVAILABLE = 0x20,
    NAME_IS_BYTES = 3
};

static uint32_t little_endian(const uint8_t *bytes, size_t count)
{
    uint32_t value = 0;

    while (count > 0)
        value = value << 8 | bytes[--count];
    return value;
}

/* The bit for "measuring" is not believed: BMCs leave it clear beside true readings too. */
double jt_dcmi_watts(const uint8_t *reply, size_t length)
{
    if (length < DCMI_LENGTH || reply[0] != IPMI_NET_FN_GROUP_EXTENSION_IDENTIFICATION_DCMI)
        return NAN;

    int watts = reply[1] | reply[2] << 8;

    return watts == 0 || watts == 0xffff ? NAN : (double)watts;
}

/* A longer period is the history of the minimum and maximum: often the BMC's whole uptime. */
int64_t jt_dcmi_window_ns(const uint8_t *reply, size_t length)
{
    uint32_t period_ms = length < DCMI_LENGTH ? 0 : little_endian(reply + DCMI_PERIOD, 4);

    return period_ms <= LONGEST_WINDOW_MS ? period_ms * JT_MILLISECOND : 0;
}

bool jt_ipmi_is_ilo(const uint8_t *reply, size_t length)
{
    uint32_t maker = length < MANUFACTURER + 3 ? 0 : little_endian(reply + MANUFACTURER, 3);

    return maker == IPMI_IANA_ENTERPRISE_ID_HP || maker == ENTERPRISE_HPE;
}

static double convert(const struct jt_ipmi_sensor *sensor, uint8_t raw)
{
    double watts = NAN;

    ipmi_sensor_decode_value(sensor->r_exponent, sensor->b_exponent, sensor->m, sensor->b,
                             sensor->function, sensor->format, raw, &watts);
    return isfinite(watts) ? watts : NAN;
}

double jt_ipmi_sensor_watts(const struct jt_ipmi_sensor *sensor, const uint8_t *reply,
                            size_t length)
{
    if (length < 2 || (reply[1] & (SCANNED | UNAVAILABLE)) != SCANNED)
        return NAN;

    double watts = convert(sensor, reply[0]);

    return watts >= 0 ? watts : NAN;
}

double jt_ipmi_resolution(const struct jt_ipmi_sensor *sensor)
{
    double step = fabs(convert(sensor, 127) - convert(sensor, 126));

    return isfinite(step) ? step : 0;
}

double jt_ipmi_sensor_range(const struct jt_ipmi_sensor *sensor)
{
    double most = 0;

    for (unsigned raw = 0; raw <= UINT8_MAX; raw++) {
        double watts = convert(sensor, (uint8_t)raw);

        if (watts > most)
            most = watts;
    }
    return most;
}

size_t jt_sdr_wanted(const uint8_t *record, size_t length)
{
    if (length < JT_SDR_HEADER || record[TYPE] != IPMI_SDR_FORMAT_FULL_SENSOR_RECORD)
        return JT_SDR_HEADER;

    size_t whole = JT_MIN(JT_SDR_HEADER + record[BODY_LENGTH], JT_SDR_LONGEST);

    return length > UNIT && record[UNIT] == IPMI_SENSOR_UNIT_WATTS ? whole
                                                                   : JT_MIN(whole, UNIT + 1);
}

static int with_sign(int value, int bits)
{
    return value >= 1 << (bits - 1) ? value - (1 << bits) : value;
}

static int16_t ten_bits(const uint8_t *bytes)
{
    return (int16_t)with_sign(bytes[0] | (bytes[1] >> 6) << 8, 10);
}

bool jt_sdr_parse(struct jt_ipmi_sensor *sensor, const uint8_t *record, size_t length)
{
    /* With a rate, a second unit or a percent sign it is not watts: "watts x hours" is usual. */
    if (length < NAME || record[TYPE] != IPMI_SDR_FORMAT_FULL_SENSOR_RECORD ||
        record[UNIT] != IPMI_SENSOR_UNIT_WATTS || record[FORMAT_AND_RATE] & 0x3f)
        return false;
    *sensor = (struct jt_ipmi_sensor){
        .owner = record[OWNER],
        .channel = record[CHANNEL_AND_LUN] >> 4,
        .lun = record[CHANNEL_AND_LUN] & 3,
        .number = record[NUMBER],
        .entity = record[ENTITY],
        .format = record[FORMAT_AND_RATE] >> 6,
        .function = record[FUNCTION] & 0x7f,
        .m = ten_bits(record + FACTOR_M),
        .b = ten_bits(record + OFFSET_B),
        .r_exponent = (int8_t)with_sign(record[EXPONENTS] >> 4, 4),
        .b_exponent = (int8_t)with_sign(record[EXPONENTS] & 15, 4),
    };

    size_t stated = record[NAME_FORMAT] & 0x1f;

    if (record[NAME_FORMAT] >> 6 == NAME_IS_BYTES)
        memcpy(sensor->name, record + NAME,
               JT_MIN(JT_MIN(stated, length - NAME), sizeof sensor->name - 1));
    for (size_t end = strlen(sensor->name); end > 0 && sensor->name[end - 1] == ' '; end--)
        sensor->name[end - 1] = '\0';
    if (!*sensor->name)
        snprintf(sensor->name, sizeof sensor->name, "sensor%d", sensor->number);
    /* An odd owner is software on the host, which answers no commands. */
    return !(sensor->owner & 1) && IPMI_SDR_ANALOG_DATA_FORMAT_VALID(sensor->format) &&
           IPMI_SDR_LINEARIZATION_IS_LINEAR(sensor->function);
}

size_t jt_ipmi_choose_whole(struct jt_ipmi_sensor *sensors, size_t count)
{
    size_t chosen = 0;

    for (size_t i = 0; i < count; i++) {
        bool on_the_whole = sensors[i].entity == IPMI_ENTITY_ID_SYSTEM_BOARD ||
                            sensors[i].entity == IPMI_ENTITY_ID_SYSTEM_CHASSIS;

        /* Many BMCs put every sensor on the system board. */
        if (jt_names_the_whole(sensors[i].name) || (on_the_whole && count == 1)) {
            sensors[i].in_whole = true;
            return 1;
        }
    }
    for (size_t i = 0; i < count; i++) {
        sensors[i].in_whole =
            sensors[i].entity == IPMI_ENTITY_ID_POWER_SUPPLY && jt_names_an_input(sensors[i].name);
        chosen += sensors[i].in_whole;
    }
    return chosen;
}

/* The recorded fields of an accumulator. */
#include "library/record/layout.h"

#include <math.h>

_Static_assert(sizeof(struct jt_tally) == 96, "a tally's new field must be recorded too");

enum type {
    COUNT,
    SMALL_COUNT,
    HEALTH,
    MOMENT,
    DURATION,
    FLOAT,
    DOUBLE
};

#define FIELD(name, type)                                                                       \
    {                                                                                           \
        offsetof(struct jt_accumulator, name), sizeof(((struct jt_accumulator *)0)->name), type \
    }

/* In the order of their bits: the seven that change most share a byte. */
static const struct tally_field {
    size_t offset, size;
    enum type type;
} fields_by_bit[] = {
    FIELD(tally.recent_watts, FLOAT),
    FIELD(recent_from_ns, MOMENT),
    FIELD(tally.latest_watts, FLOAT),
    FIELD(tally.until_ns, MOMENT),
    FIELD(tally.blur_ns, DURATION),
    FIELD(moved_ns, MOMENT),
    FIELD(tally.doubt_joules, DOUBLE),
    FIELD(tally.counts, COUNT),
    FIELD(tally.health, HEALTH),
    FIELD(tally.lost_ns, DURATION),
    FIELD(tally.gaps, SMALL_COUNT),
    FIELD(tally.resets, SMALL_COUNT),
    FIELD(tally.implausibles, SMALL_COUNT),
    FIELD(tally.counts_high, COUNT),
    FIELD(tally.peak_watts, FLOAT),
    FIELD(tally.peak_second, SMALL_COUNT),
    FIELD(tally.period_us, SMALL_COUNT),
    FIELD(tally.absurd_samples, SMALL_COUNT),
    FIELD(tally.contradictions, SMALL_COUNT),
    FIELD(tally.followed, SMALL_COUNT),
};

unsigned jt_differing_fields(const struct jt_accumulator *a, const struct jt_accumulator *b)
{
    unsigned fields = 0;

    for (size_t bit = 0; bit < JT_COUNT(fields_by_bit); bit++) {
        const struct tally_field *field = &fields_by_bit[bit];

        if (memcmp((const char *)a + field->offset, (const char *)b + field->offset, field->size) !=
            0)
            fields |= 1U << bit;
    }
    return fields;
}

static void wire_field(struct jt_wire *wire, enum type type, void *value, int64_t near_ns)
{
    switch (type) {
    case COUNT:
        jt_wire_u64(wire, value);
        break;
    case SMALL_COUNT:
    case HEALTH:
        JT_WIRE_FIELD(wire, *(uint32_t *)value, type == HEALTH ? JT_CONTRADICTED : UINT32_MAX);
        break;
    case MOMENT:
        jt_wire_time_near(wire, value, near_ns);
        break;
    case DURATION:
        jt_wire_time(wire, value);
        break;
    case FLOAT:
        jt_wire_float(wire, value);
        jt_wire_require(wire, isfinite(*(float *)value));
        break;
    case DOUBLE:
        jt_wire_double(wire, value);
        jt_wire_require(wire, isfinite(*(double *)value));
        break;
    }
}

void jt_wire_fields(struct jt_wire *wire, struct jt_accumulator *accumulator, unsigned fields,
                    int64_t near_ns)
{
    JT_WIRE_FIELD(wire, fields, (1U << JT_COUNT(fields_by_bit)) - 1);
    for (const struct tally_field *field = fields_by_bit; fields; field++, fields >>= 1)
        if (fields & 1)
            wire_field(wire, field->type, (char *)accumulator + field->offset, near_ns);
}

void jt_wire_tally(struct jt_wire *wire, struct jt_tally *tally, int64_t near_ns)
{
    struct jt_accumulator zero = {0}, whole = {0};

    if (!jt_wire_reads(wire))
        whole.tally = *tally;
    jt_wire_fields(wire, &whole, jt_differing_fields(&whole, &zero), near_ns);
    if (jt_wire_reads(wire))
        *tally = whole.tally;
}

/*
 * Numbers and text as bytes. A wire either writes or reads, through the same calls, so that one
 * function gives a layout in both directions. After a failure reads give zeros: check once, at the
 * end. Writing never stores through its pointers.
 */
#ifndef JT_RECORD_WIRE_H
#define JT_RECORD_WIRE_H

#include "library/base/arena.h"

enum {
    JT_VARINT_MAX = 10
};

/* Below this, a few times can be added and subtracted without overflow. It is 36 years. */
#define JT_TIME_LIMIT (INT64_C(1) << 60)

/* Zeroed, it is an empty one for writing, which grows; free `bytes` when done. */
struct jt_wire {
    unsigned char *bytes;
    size_t at, size;
    struct jt_arena *arena; /* only for reading: where text and arrays go */
    bool failed;
};

static inline bool jt_wire_reads(const struct jt_wire *wire)
{
    return wire->arena != NULL;
}

/* Makes a wire that reads fail unless the condition holds. Returns whether all is well so far. */
static inline bool jt_wire_require(struct jt_wire *wire, bool condition)
{
    if (JT_UNLIKELY(!condition) && jt_wire_reads(wire)) {
        wire->failed = true;
        wire->at = wire->size;
    }
    return !wire->failed;
}

static inline uint64_t jt_zigzag(uint64_t twos_complement)
{
    return twos_complement << 1 ^ (0 - (twos_complement >> 63));
}

static inline uint64_t jt_unzigzag(uint64_t code)
{
    return code >> 1 ^ (0 - (code & 1));
}

bool jt_wire_grow(struct jt_wire *wire, size_t room);

static inline void jt_wire_put(struct jt_wire *wire, uint64_t value)
{
    if (JT_UNLIKELY(wire->size - wire->at < JT_VARINT_MAX) && !jt_wire_grow(wire, JT_VARINT_MAX))
        return;

    unsigned char *next = wire->bytes + wire->at;

    for (; value >= 0x80; value >>= 7)
        *next++ = (unsigned char)(value | 0x80);
    *next++ = (unsigned char)value;
    wire->at = (size_t)(next - wire->bytes);
}

static inline uint64_t jt_wire_get(struct jt_wire *wire)
{
    uint64_t value = 0;

    for (size_t at = wire->at, shift = 0; at < wire->size && shift < 64; shift += 7) {
        unsigned byte = wire->bytes[at++];

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            wire->at = at;
            return value;
        }
    }
    jt_wire_require(wire, false);
    return 0;
}

void jt_wire_bytes(struct jt_wire *wire, void *bytes, size_t size);
void jt_wire_float(struct jt_wire *wire, float *value);
void jt_wire_double(struct jt_wire *wire, double *value);
void jt_wire_doubles(struct jt_wire *wire, double *const *values, size_t count);

/* jt_wire_put() out of line. What follows is inline for reading, which sets a report's pace. */
void jt_wire_write(struct jt_wire *wire, uint64_t value);

static inline void jt_wire_u64(struct jt_wire *wire, uint64_t *value)
{
    if (jt_wire_reads(wire))
        *value = jt_wire_get(wire);
    else
        jt_wire_write(wire, *value);
}

/* Writes `value` or reads one, which must be at most `most`, and returns it. */
static inline uint64_t jt_wire_number(struct jt_wire *wire, uint64_t value, uint64_t most)
{
    jt_wire_u64(wire, &value);
    return jt_wire_require(wire, value <= most) ? value : 0;
}

/* The same for a field of any integer, enum or bool type. */
#define JT_WIRE_FIELD(wire, field, most)                                      \
    do {                                                                      \
        uint64_t number_ = jt_wire_number((wire), (uint64_t)(field), (most)); \
        if (jt_wire_reads(wire))                                              \
            (field) = (__typeof__(field))number_;                             \
    } while (0)

/* From 0 to below JT_TIME_LIMIT. */
static inline void jt_wire_time(struct jt_wire *wire, int64_t *ns)
{
    JT_WIRE_FIELD(wire, *ns, JT_TIME_LIMIT - 1);
}

/* The same, stored as its distance from `near_ns`. */
static inline void jt_wire_time_near(struct jt_wire *wire, int64_t *ns, int64_t near_ns)
{
    if (!jt_wire_reads(wire)) {
        jt_wire_write(wire, jt_zigzag((uint64_t)*ns - (uint64_t)near_ns));
        return;
    }

    uint64_t time = (uint64_t)near_ns + jt_unzigzag(jt_wire_get(wire));

    *ns = jt_wire_require(wire, time < JT_TIME_LIMIT) ? (int64_t)time : 0;
}

/* Text that is never NULL. */
void jt_wire_text(struct jt_wire *wire, const char **text);
void jt_wire_optional_text(struct jt_wire *wire, const char **text);

/*
 * The length of an array whose items follow. `items` points to the array's pointer. Reading makes
 * the array, zeroed, with one spare item.
 */
void jt_wire_array(struct jt_wire *wire, void *items, size_t *count, size_t item_size, size_t most);

#define JT_WIRE_ARRAY(wire, items, count, most) \
    jt_wire_array((wire), (void *)&(items), &(count), sizeof *(items), (most))

#endif

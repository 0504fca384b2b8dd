/* Layouts are those of Linux's drivers/gpu/drm/amd/include/kgd_pp_interface.h. */
#include "library/sources/common/gpu_metrics.h"

#include "library/base/util.h"

#include <errno.h>

enum {
    HEADER_SIZE = 4,
    LISTED_REVISION = 9, /* a count, then packed pairs of a 64-bit description and its values */
    ATTRIBUTE_POWER = 3,
    ATTRIBUTE_ENERGY = 7,
};

struct metrics_field {
    size_t offset, size; /* no size: absent */
};

struct metrics_layout {
    struct metrics_field energy, power;
};

/* Format 1, by revision. */
static const struct metrics_layout layouts[] = {
    {{36, 4}, {34, 2}}, {{24, 8}, {22, 2}}, {{24, 8}, {22, 2}},
    {{24, 8}, {22, 2}}, {{24, 8}, {10, 2}}, {{88, 8}, {10, 2}},
    {{16, 8}, {10, 2}}, {{24, 8}, {10, 2}}, {{24, 8}, {10, 2}},
};

/* The kernel writes in the machine's own byte order. */
static uint64_t number_at(const unsigned char *bytes, struct metrics_field field)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } number;

    memcpy(&number, bytes + field.offset, field.size);
    return field.size == 1   ? number.u8
           : field.size == 2 ? number.u16
           : field.size == 4 ? number.u32
                             : number.u64;
}

static bool fits(struct metrics_field field, size_t size)
{
    return field.offset + field.size <= size;
}

static bool find_listed(struct metrics_layout *layout, const unsigned char *bytes, size_t size)
{
    struct metrics_field next = {HEADER_SIZE, 4};

    if (!fits(next, size))
        return false;
    for (uint64_t left = number_at(bytes, next); left > 0; left--) {
        next = (struct metrics_field){next.offset + next.size, 8};
        if (!fits(next, size))
            return false;

        uint64_t description = number_at(bytes, next);
        unsigned type = description >> 20 & 0xf, id = description >> 10 & 0x3ff;
        size_t instances = description & 0x3ff;

        /* The types are unsigned and signed in turn, from 8 bits to 64. */
        next = (struct metrics_field){next.offset + next.size, instances << type / 2};
        if (type > 7 || !fits(next, size))
            return false;
        if (id == ATTRIBUTE_ENERGY && instances == 1)
            layout->energy = next;
        if (id == ATTRIBUTE_POWER && instances == 1)
            layout->power = next;
    }
    return true;
}

/* The driver leaves all bits set in a field that the firmware does not fill. */
static bool read_field(const unsigned char *bytes, struct metrics_field field, uint64_t *value)
{
    if (field.size == 0)
        return false;
    *value = number_at(bytes, field);
    return *value != UINT64_MAX >> (64 - 8 * field.size);
}

int jt_gpu_metrics_parse(struct jt_gpu_metrics *metrics, const unsigned char *bytes, size_t length)
{
    *metrics = (struct jt_gpu_metrics){0};
    if (length < HEADER_SIZE)
        return -EBADMSG;
    metrics->format = bytes[2];
    metrics->revision = bytes[3];
    if (metrics->format != 1 || metrics->revision > LISTED_REVISION)
        return -EPROTONOSUPPORT;

    size_t size = (size_t)number_at(bytes, (struct metrics_field){0, 2});
    struct metrics_layout layout = {0};

    if (size > length)
        return -EBADMSG;
    if (metrics->revision < JT_COUNT(layouts))
        layout = layouts[metrics->revision];
    else if (!find_listed(&layout, bytes, size))
        return -EBADMSG;
    if (!fits(layout.energy, size) || !fits(layout.power, size))
        return -EBADMSG;
    metrics->has_energy = read_field(bytes, layout.energy, &metrics->energy);
    metrics->has_power = read_field(bytes, layout.power, &metrics->watts);
    return 0;
}

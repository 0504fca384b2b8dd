#include "library/record/wire.h"

#include <stdlib.h>

bool jt_wire_grow(struct jt_wire *wire, size_t room)
{
    size_t size = JT_MAX(2 * wire->size, wire->at + room + 1024);
    unsigned char *bytes = wire->failed ? NULL : realloc(wire->bytes, size);

    wire->failed = !bytes;
    if (bytes) {
        wire->bytes = bytes;
        wire->size = size;
    }
    return !wire->failed;
}

void jt_wire_bytes(struct jt_wire *wire, void *bytes, size_t size)
{
    bool fits = size <= wire->size - wire->at;

    if (size == 0)
        return;
    if (jt_wire_reads(wire) && jt_wire_require(wire, fits)) {
        memcpy(bytes, wire->bytes + wire->at, size);
        wire->at += size;
    } else if (jt_wire_reads(wire)) {
        memset(bytes, 0, size);
    } else if (fits || jt_wire_grow(wire, size)) {
        memcpy(wire->bytes + wire->at, bytes, size);
        wire->at += size;
    }
}

void jt_wire_write(struct jt_wire *wire, uint64_t value)
{
    jt_wire_put(wire, value);
}

/* A value of the host's byte order, least significant byte first. */
static void little_endian(struct jt_wire *wire, unsigned char *value, size_t size)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    jt_wire_bytes(wire, value, size);
#else
    while (size > 0)
        jt_wire_bytes(wire, &value[--size], 1);
#endif
}

void jt_wire_float(struct jt_wire *wire, float *value)
{
    little_endian(wire, (unsigned char *)value, sizeof *value);
}

void jt_wire_double(struct jt_wire *wire, double *value)
{
    little_endian(wire, (unsigned char *)value, sizeof *value);
}

void jt_wire_doubles(struct jt_wire *wire, double *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        jt_wire_double(wire, values[i]);
}

/* Zeroed memory for what is being read, or NULL. */
static void *allocate(struct jt_wire *wire, size_t size)
{
    void *memory = wire->failed ? NULL : jt_arena_alloc(wire->arena, size);

    jt_wire_require(wire, memory);
    return memory;
}

void jt_wire_optional_text(struct jt_wire *wire, const char **text)
{
    if (!jt_wire_reads(wire)) {
        size_t length = *text ? strlen(*text) : 0;

        jt_wire_put(wire, *text ? length + 1 : 0);
        jt_wire_bytes(wire, (char *)*text, length);
        return;
    }

    size_t size = (size_t)jt_wire_number(wire, 0, wire->size - wire->at);
    char *copy = size ? allocate(wire, size) : NULL;

    if (copy)
        jt_wire_bytes(wire, copy, size - 1);
    *text = copy;
}

void jt_wire_text(struct jt_wire *wire, const char **text)
{
    jt_wire_optional_text(wire, text);
    if (jt_wire_reads(wire) && !jt_wire_require(wire, *text))
        *text = "";
}

void jt_wire_array(struct jt_wire *wire, void *items, size_t *count, size_t item_size, size_t most)
{
    /* An item takes a byte at least, so a short file cannot claim much memory. */
    JT_WIRE_FIELD(wire, *count, JT_MIN(most, wire->size - wire->at));
    if (!jt_wire_reads(wire))
        return;

    void *array = allocate(wire, (*count + 1) * item_size);

    if (!array)
        *count = 0;
    memcpy(items, &array, sizeof array);
}

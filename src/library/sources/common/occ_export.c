/* The layout is that of skiboot's include/occ.h: big-endian, packed and unaligned. */
#include "library/sources/common/occ_export.h"

#include "library/base/util.h"

#include <errno.h>

enum {
    BLOCK_SIZE = 0x25800,
    BUFFER_SIZE = 0xa000,
    HEADER_SIZE = 24,
    ENTRY_SIZE = 48,
    ENTRIES_PER_READ = 4096 / ENTRY_SIZE, /* sysfs gives a page at most */
    FULL_RECORD = 1,
    MOST_ATTEMPTS = 4,
};

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static int read_exactly(const struct jt_occ_chip *chip, void *bytes, size_t size, int64_t offset)
{
    long length = chip->probe->read_bytes(chip->file, bytes, size, offset);

    if (length < 0)
        return (int)length;
    return (size_t)length == size ? 0 : -ENODATA;
}

static const char *decode_header(struct jt_occ_chip *chip, const uint8_t *header, int64_t block)
{
    int64_t table = (int64_t)big_endian(header + 8, 4);

    if (header[0] != 1)
        return "its header is not marked valid";
    /* The versions of the header, the records and the table. */
    if (header[1] != 1 || header[4] != 1 || header[12] != 1 || header[13] != ENTRY_SIZE)
        return "its layout has an unknown version";

    chip->sensor_count = (unsigned)big_endian(header + 2, 2);
    chip->table = block + table;
    if (table < HEADER_SIZE || table + (int64_t)chip->sensor_count * ENTRY_SIZE > BLOCK_SIZE)
        return "its table of sensors lies outside its block";

    for (size_t i = 0; i < 2; i++) {
        int64_t buffer = (int64_t)big_endian(header + 16 + 4 * i, 4);

        if (buffer < HEADER_SIZE || buffer + BUFFER_SIZE > BLOCK_SIZE)
            return "its readings lie outside its block";
        chip->buffers[i] = block + buffer;
    }
    return NULL;
}

int jt_occ_chip_open(struct jt_occ_chip *chip, struct jtap_probe *probe, struct jtap_file *file,
                     unsigned index, const char **fault)
{
    static const uint8_t blank[HEADER_SIZE];
    uint8_t header[HEADER_SIZE] = {0};
    int64_t block = (int64_t)index * BLOCK_SIZE;
    long length = probe->read_bytes(file, header, sizeof header, block);

    *chip = (struct jt_occ_chip){.probe = probe, .file = file};
    if (length < 0)
        return (int)length;
    if (memcmp(header, blank, sizeof header) == 0) {
        *fault = "its block is blank";
        return -ENODATA;
    }
    *fault = length < HEADER_SIZE ? "the file ends early" : decode_header(chip, header, block);
    return *fault ? -EBADMSG : 0;
}

static struct jt_occ_number decode_number(const uint8_t *bytes)
{
    return (struct jt_occ_number){(uint32_t)big_endian(bytes, 3),
                                  bytes[3] < 128 ? bytes[3] : bytes[3] - 256};
}

static struct jt_occ_sensor decode_sensor(const uint8_t *entry)
{
    struct jt_occ_sensor sensor = {
        .id = (unsigned)big_endian(entry + 20, 2),
        .hertz = decode_number(entry + 22),
        .scale = decode_number(entry + 26),
        .type = (unsigned)big_endian(entry + 30, 2),
        .accumulates = entry[34] == FULL_RECORD,
        .offset = (uint32_t)big_endian(entry + 35, 4),
    };

    memcpy(sensor.name, entry, sizeof sensor.name - 1);
    return sensor;
}

int jt_occ_each_sensor(const struct jt_occ_chip *chip, jt_occ_visitor *visit, void *context)
{
    uint8_t entries[ENTRIES_PER_READ][ENTRY_SIZE];
    int status = 0;

    for (size_t first = 0; status == 0 && first < chip->sensor_count; first += ENTRIES_PER_READ) {
        size_t count = JT_MIN(chip->sensor_count - first, (size_t)ENTRIES_PER_READ);

        status = read_exactly(chip, entries, count * ENTRY_SIZE,
                              chip->table + (int64_t)(first * ENTRY_SIZE));
        for (size_t i = 0; status == 0 && i < count; i++) {
            struct jt_occ_sensor sensor = decode_sensor(entries[i]);

            status = visit(context, &sensor);
        }
    }
    return status;
}

struct jt_occ_record jt_occ_decode_record(const uint8_t *bytes)
{
    return (struct jt_occ_record){
        .id = (unsigned)big_endian(bytes, 2),
        .timestamp = big_endian(bytes + 2, 8),
        .sample = big_endian(bytes + 10, 2),
        .accumulator = big_endian(bytes + 28, 8),
    };
}

/*
 * The controller clears a buffer's first byte, rewrites the buffer in pieces, and sets that byte
 * again. Records never return to an old state, so if they read the same before and after the byte
 * is seen set, they are whole, however long this thread was held up in between.
 */
static int confirm(const struct jt_occ_chip *chip, int64_t buffer, uint32_t offset,
                   const uint8_t *before, uint8_t *after, size_t size)
{
    uint8_t complete;
    int status = read_exactly(chip, &complete, 1, buffer);

    if (status < 0)
        return status;
    if (!complete)
        return -EAGAIN;
    status = read_exactly(chip, after, size, buffer + offset);
    return status == 0 && memcmp(before, after, size) != 0 ? -EAGAIN : status;
}

int jt_occ_read_records(const struct jt_occ_chip *chip, uint32_t offset, uint8_t *bytes,
                        size_t size)
{
    uint8_t seen[2][JT_OCC_WINDOW_SIZE];
    int status = -EAGAIN;

    if (size > sizeof seen[0] || offset > BUFFER_SIZE - size)
        return -ERANGE;

    for (int attempt = 0; status == -EAGAIN && attempt < MOST_ATTEMPTS; attempt++) {
        for (size_t i = 0; i < 2; i++)
            if ((status = read_exactly(chip, seen[i], size, chip->buffers[i] + offset)) < 0)
                return status;

        size_t newer =
            jt_occ_decode_record(seen[1]).timestamp > jt_occ_decode_record(seen[0]).timestamp;

        status = confirm(chip, chip->buffers[newer], offset, seen[newer], bytes, size);
        if (status == -EAGAIN)
            status = confirm(chip, chip->buffers[!newer], offset, seen[!newer], bytes, size);
    }
    return status;
}

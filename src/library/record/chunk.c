#include "library/record/chunk.h"

#include "library/base/error.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* Where a reader finds its footing again after damage. */
#define SYNC UINT32_C(0x6b63f7d3)

/* The words of a chunk's head. */
enum {
    AT_SYNC = 0,
    AT_TYPE = 4,
    AT_SEQUENCE = 8,
    AT_SIZE = 12,
    AT_PAYLOAD_CRC = 16,
    AT_HEAD_CRC = 20,
};

enum {
    READ_BYTES = 128 << 10
};

static uint32_t load(const unsigned char *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static void store(unsigned char *bytes, uint32_t word)
{
    for (int i = 0; i < 4; i++)
        bytes[i] = (unsigned char)(word >> 8 * i);
}

/* ---- CRC-32 as zlib has it, sixteen bytes at a time ----------------------------------------- */

/* The CRC of a byte that is followed by as many zeros as the first index says. */
static uint32_t crc_table[16][256];

static void fill_crc_table(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;

        for (size_t zeros = 0; zeros < 16; zeros++) {
            for (int bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
            crc_table[zeros][byte] = crc;
        }
    }
}

static inline uint32_t crc_of_word(uint32_t word, size_t zeros)
{
    return crc_table[zeros + 3][word & 0xff] ^ crc_table[zeros + 2][word >> 8 & 0xff] ^
           crc_table[zeros + 1][word >> 16 & 0xff] ^ crc_table[zeros][word >> 24];
}

static uint32_t crc_of(const unsigned char *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint32_t crc = UINT32_MAX;

    pthread_once(&once, fill_crc_table);
    for (; size >= 16; size -= 16, bytes += 16)
        crc = crc_of_word(load(bytes + 12), 0) ^ crc_of_word(load(bytes + 8), 4) ^
              crc_of_word(load(bytes + 4), 8) ^ crc_of_word(load(bytes) ^ crc, 12);
    for (; size > 0; size--)
        crc = crc >> 8 ^ crc_table[0][(crc ^ *bytes++) & 0xff];
    return ~crc;
}

/* ---- Writing -------------------------------------------------------------------------------- */

void jt_preamble_fill(unsigned char preamble[JT_PREAMBLE_BYTES])
{
    memcpy(preamble, JT_SIGNATURE, sizeof JT_SIGNATURE);
    store(preamble + JT_SIGNATURE_BYTES, JT_FORMAT_VERSION);
}

void jt_chunk_append(struct jt_wire *out, const struct jt_chunk *chunk)
{
    unsigned char head[JT_CHUNK_HEAD_BYTES] = {0};

    store(head + AT_SYNC, SYNC);
    store(head + AT_TYPE, chunk->type);
    store(head + AT_SEQUENCE, chunk->sequence);
    store(head + AT_SIZE, (uint32_t)chunk->size);
    jt_wire_bytes(out, head, sizeof head);
    jt_wire_bytes(out, chunk->payload, chunk->size);
}

void jt_chunks_seal(unsigned char *bytes, size_t size)
{
    while (size >= JT_CHUNK_HEAD_BYTES && load(bytes + AT_SIZE) <= size - JT_CHUNK_HEAD_BYTES) {
        size_t payload_size = load(bytes + AT_SIZE);

        store(bytes + AT_PAYLOAD_CRC, crc_of(bytes + JT_CHUNK_HEAD_BYTES, payload_size));
        store(bytes + AT_HEAD_CRC, crc_of(bytes, AT_HEAD_CRC));
        bytes += JT_CHUNK_HEAD_BYTES + payload_size;
        size -= JT_CHUNK_HEAD_BYTES + payload_size;
    }
}

/* ---- Reading -------------------------------------------------------------------------------- */

static unsigned char *ahead(const struct jt_scanner *scanner)
{
    return scanner->buffer.bytes + scanner->buffer.at;
}

static void skip(struct jt_scanner *scanner, size_t size)
{
    scanner->buffer.at += size;
    scanner->offset += (int64_t)size;
}

/* Returns 1 once so many bytes lie ahead, 0 if the file ends first, or a failure. */
static int look_ahead(struct jt_scanner *scanner, size_t size)
{
    struct jt_wire *buffer = &scanner->buffer;

    if (scanner->filled - buffer->at >= size)
        return 1;
    scanner->filled -= buffer->at;
    if (scanner->filled)
        memmove(buffer->bytes, ahead(scanner), scanner->filled);
    buffer->at = 0;
    if (buffer->size < size && !jt_wire_grow(buffer, size + READ_BYTES))
        return jt_fail_memory();
    while (scanner->filled < size) {
        ssize_t got =
            pread(scanner->fd, buffer->bytes + scanner->filled, buffer->size - scanner->filled,
                  scanner->offset + (off_t)scanner->filled);

        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return jt_fail_reading(-errno, scanner->name);
        scanner->filled += (size_t)JT_MAX(got, 0);
    }
    return 1;
}

static int refuse_other_kind(const struct jt_scanner *scanner)
{
    const unsigned char *bytes = ahead(scanner);
    const char *hint = "";

    if (scanner->filled == 0)
        hint = ": it is empty";
    else if (bytes[0] == '{')
        hint = ": it looks like JSON, and recordings come from 'jouletap run -o FILE.jtap'";
    else if (memcmp(bytes, "\x1f\x8b", JT_MIN(scanner->filled, 2)) == 0)
        hint = ": it looks compressed, so unpack it with gunzip first";
    else if (memcmp(bytes, JT_SIGNATURE, JT_MIN(scanner->filled, JT_SIGNATURE_BYTES)) == 0)
        hint = ": it ends within its first bytes";
    else if (memmem(bytes, JT_MIN(scanner->filled, JT_PREAMBLE_BYTES), "JTAP", 4))
        hint = ": it looks like one that was copied as text, not as binary";
    return jt_fail(-EINVAL, "%.400s is not a jouletap recording%s", scanner->name, hint);
}

int jt_scanner_rewind(struct jt_scanner *scanner)
{
    scanner->offset = 0;
    scanner->filled = scanner->buffer.at = 0;

    int status = look_ahead(scanner, JT_PREAMBLE_BYTES);

    if (status < 0)
        return status;
    if (status == 0 || memcmp(ahead(scanner), JT_SIGNATURE, JT_SIGNATURE_BYTES) != 0)
        return refuse_other_kind(scanner);

    uint32_t version = load(ahead(scanner) + JT_SIGNATURE_BYTES);

    /* Each version only adds to the one before. */
    if (version < 1 || version > JT_FORMAT_VERSION)
        return jt_fail(-ENOTSUP,
                       "%.400s is in format version %u, and this jouletap reads 1 to %d%s",
                       scanner->name, (unsigned)version, JT_FORMAT_VERSION,
                       version ? ": use a newer jouletap" : "");
    skip(scanner, JT_PREAMBLE_BYTES);
    return 0;
}

static bool is_head(const unsigned char *head)
{
    return load(head + AT_SYNC) == SYNC && load(head + AT_SIZE) <= JT_CHUNK_PAYLOAD_MAX &&
           load(head + AT_HEAD_CRC) == crc_of(head, AT_HEAD_CRC);
}

int jt_scanner_next(struct jt_scanner *scanner, struct jt_chunk *chunk)
{
    int status;

    while ((status = look_ahead(scanner, JT_CHUNK_HEAD_BYTES)) > 0) {
        if (!is_head(ahead(scanner))) {
            skip(scanner, 1);
            continue;
        }

        size_t size = load(ahead(scanner) + AT_SIZE);

        status = look_ahead(scanner, JT_CHUNK_HEAD_BYTES + size);
        if (status <= 0)
            break;

        unsigned char *head = ahead(scanner);

        /* A damaged payload is skipped whole, so that no byte is ever checked twice. */
        skip(scanner, JT_CHUNK_HEAD_BYTES + size);
        *chunk = (struct jt_chunk){load(head + AT_TYPE), load(head + AT_SEQUENCE),
                                   head + JT_CHUNK_HEAD_BYTES, size};
        if (load(head + AT_PAYLOAD_CRC) == crc_of(chunk->payload, size))
            break;
    }
    return status;
}

void jt_scanner_free(struct jt_scanner *scanner)
{
    free(scanner->buffer.bytes);
}

/* The container: a signature and a version, then chunks that can each be checked and skipped. */
#ifndef JT_RECORD_CHUNK_H
#define JT_RECORD_CHUNK_H

#include "library/record/wire.h"

/* As in PNG, a transfer that changes line ends or drops the high bit breaks it. */
#define JT_SIGNATURE "\x89JTAP\r\n\x1a"
#define JT_RECORDING_SUFFIX ".jtap"

enum {
    JT_SIGNATURE_BYTES = 8,
    JT_PREAMBLE_BYTES = 12, /* with the version */
    JT_FORMAT_VERSION = 2,
    JT_CHUNK_HEAD_BYTES = 24,
    JT_CHUNK_PAYLOAD_MAX = 16 << 20,
};

#define JT_CHUNK_TYPE(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)

enum jt_chunk_type {
    JT_CHUNK_DESCRIPTION = JT_CHUNK_TYPE('D', 'E', 'S', 'C'),
    JT_CHUNK_TICKS = JT_CHUNK_TYPE('T', 'I', 'C', 'K'),
    JT_CHUNK_LEVELS = JT_CHUNK_TYPE('L', 'E', 'V', 'L'),
    JT_CHUNK_WEIGHTS = JT_CHUNK_TYPE('W', 'G', 'H', 'T'),
    JT_CHUNK_MARKS = JT_CHUNK_TYPE('M', 'A', 'R', 'K'),
    JT_CHUNK_KERNELS = JT_CHUNK_TYPE('K', 'E', 'R', 'N'),
    JT_CHUNK_CLOCKS = JT_CHUNK_TYPE('T', 'I', 'M', 'E'),
    JT_CHUNK_LIMITS = JT_CHUNK_TYPE('L', 'I', 'M', 'S'),
    JT_CHUNK_PROFILE = JT_CHUNK_TYPE('P', 'R', 'O', 'F'),
    JT_CHUNK_CLOSING = JT_CHUNK_TYPE('D', 'O', 'N', 'E'),
};

struct jt_chunk {
    uint32_t type;
    uint32_t sequence;
    unsigned char *payload;
    size_t size;
};

static inline bool jt_has_recording_suffix(const char *path)
{
    const char *dot = strrchr(path, '.');

    return dot && jt_equal(dot, JT_RECORDING_SUFFIX);
}

void jt_preamble_fill(unsigned char preamble[JT_PREAMBLE_BYTES]);

/* Appends the chunk without its checksums, which take time. */
void jt_chunk_append(struct jt_wire *out, const struct jt_chunk *chunk);

/* Fills in the checksums of all the chunks in these bytes. */
void jt_chunks_seal(unsigned char *bytes, size_t size);

/* Finds the whole chunks of a file. Set `fd` and `name`, and zero the rest. */
struct jt_scanner {
    int fd;
    const char *name;
    int64_t offset; /* in the file, of the next byte to look at */
    struct jt_wire buffer;
    size_t filled;
};

/* Checks the preamble, and goes to the first chunk. Failures have a line for jtap_last_error(). */
int jt_scanner_rewind(struct jt_scanner *scanner);

/* Returns 1 with a chunk that lasts until the next call, 0 at the end, or a failure. */
int jt_scanner_next(struct jt_scanner *scanner, struct jt_chunk *chunk);

void jt_scanner_free(struct jt_scanner *scanner);

#endif

/*
 * Sources whose channels are the numbers in text files. One scanner serves both listing and
 * reading, so whatever a kernel puts in the file becomes a channel.
 */
#ifndef JT_SOURCES_COMMON_FIELDS_H
#define JT_SOURCES_COMMON_FIELDS_H

#include "library/base/arena.h"

#include <jouletap/source.h>

enum jt_field_type {
    JT_FIELD_COUNT,
    JT_FIELD_BYTES,
    JT_FIELD_NANOSECONDS,
    JT_FIELD_TICKS,
    JT_FIELD_WAVERING_TICKS, /* may fall a little: the channel waits until it has caught up */
    JT_FIELD_LEVEL,
    JT_FIELD_LEVEL_BYTES,
    JT_FIELD_LEVEL_KIB,
    JT_FIELD_LEVEL_PAGES,
    JT_FIELD_LEVEL_TICKS,
};

struct jt_field {
    char name[64];
    uint64_t value;
    enum jt_field_type type;
    bool unknown; /* the field exists, but its value means nothing now */
};

/* What one scan of a file found. */
struct jt_fields {
    struct jt_field *items;
    size_t count;
    size_t room;
    struct jt_arena arena;
    int pid; /* for the scanner: the process that the file describes */
};

/* Adds "ROW.COLUMN", or "ROW" if `column` is NULL. Returns NULL if that does not fit. */
struct jt_field *jt_fields_add(struct jt_fields *fields, const char *row, const char *column,
                               enum jt_field_type type, uint64_t value);

/* Adds every number in `text`, which it may overwrite. */
typedef void jt_scanner(struct jt_fields *fields, char *text);

struct jt_field_file {
    const char *name;
    jt_scanner *scan;
};

/*
 * The list() of such a source, whose files are in the folder `root` + `folder`. Where the scope is
 * a thread, that path is looked up at each read; otherwise it is looked up once, now.
 */
int jt_fields_list(struct jtap_probe *probe, enum jtap_scope scope, const char *root,
                   const char *folder, const struct jt_field_file *files, size_t count);

/* Its read(), which reads each file that the batch needs once, and its close(). */
void jt_fields_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count);
void jt_fields_close(struct jtap_probe *probe);

#endif

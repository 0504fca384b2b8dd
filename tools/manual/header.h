/* A public header, read as a manual: each ruler in it begins a chapter. */
#ifndef JT_MANUAL_HEADER_H
#define JT_MANUAL_HEADER_H

#include "manual/manual.h"

enum jt_item_kind {
    JT_ITEM_FUNCTION,
    JT_ITEM_TYPE,
    JT_ITEM_MEMBER, /* of the type before it */
};

struct jt_item {
    enum jt_item_kind kind;
    const char *code;    /* on one line, without its last punctuation */
    const char *name;    /* of a function; else NULL */
    const char *comment; /* lines without their stars; "" if none */
    bool grouped;        /* it follows another function at once, and shares its comment */
    struct jt_item *next;
};

struct jt_chapter {
    const char *header;
    const char *title;
    const char *introduction; /* in the first, the rest of the header's opening comment */
    struct jt_item *items;
    struct jt_chapter *next;
};

/* `name` is such as "jouletap/mpi.h". */
struct jt_chapter *jt_header_read(struct jt_manual *manual, const char *name);

#endif

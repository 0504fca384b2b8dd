/* Writes JSON: valid UTF-8 whatever it is given, and safe to show on a terminal. */
#ifndef JT_OUTPUT_JSON_H
#define JT_OUTPUT_JSON_H

#include "library/model/amount.h"

#include <stdbool.h>
#include <stdio.h>

#define JT_JSON_NUMBER_FORMAT "%.15g"

/* One step of a document, for a taker that has no use for text. */
struct jt_json_event {
    enum jt_json_kind {
        JT_JSON_OBJECT,
        JT_JSON_ARRAY,
        JT_JSON_END, /* of either */
        JT_JSON_NULL,
        JT_JSON_BOOL,
        JT_JSON_NUMBER,
        JT_JSON_STRING, /* its bytes as they were given */
    } kind;
    const char *key;
    double number;
    const char *text;
    size_t length;
};

/* Everywhere, `key` is NULL for an element of an array. */
struct jt_json {
    FILE *stream;
    int depth;
    int line_depth; /* the depth from which all goes on one line, or 0 */
    bool after_value;
    void (*take)(void *context, const struct jt_json_event *event); /* in place of the stream */
    void *context;
};

enum jt_json_layout {
    JT_JSON_BLOCK, /* a line for each member */
    JT_JSON_LINE,
};

/* Opens the outermost object, with its schema number. jt_json_end_object() ends it. */
struct jt_json jt_json_document(FILE *stream);
/* The same, in a writer that has only its stream or its taker set. */
void jt_json_begin(struct jt_json *json, enum jt_json_layout layout);
/* The same, all on one line. */
struct jt_json jt_json_line(FILE *stream);

void jt_json_object(struct jt_json *json, const char *key, enum jt_json_layout layout);
void jt_json_end_object(struct jt_json *json);
void jt_json_array(struct jt_json *json, const char *key, enum jt_json_layout layout);
void jt_json_end_array(struct jt_json *json);

/* NULL is null. Stray bytes become U+FFFD. */
void jt_json_string(struct jt_json *json, const char *key, const char *text);
/* NaN and the infinities are null. */
void jt_json_number(struct jt_json *json, const char *key, double value);
/* The value under `key`, then "plus_minus", "low" and "high". */
void jt_json_amount(struct jt_json *json, const char *key, struct jt_amount amount);
void jt_json_bool(struct jt_json *json, const char *key, bool value);
/* A comma-separated list, or NULL, as an array of strings. */
void jt_json_list(struct jt_json *json, const char *key, const char *list);
/* Bits of enum jtap_flag, as the array "flags". */
void jt_json_flags(struct jt_json *json, unsigned flags);
/* An element of the array "warnings". Scripts match `kind`, one word; `text` is for people. */
void jt_json_warning(struct jt_json *json, const char *kind, const char *text);

#endif

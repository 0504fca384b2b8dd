/* Taking apart and making the names that sysfs uses, whatever the locale. */
#ifndef JT_SOURCES_COMMON_PATTERN_H
#define JT_SOURCES_COMMON_PATTERN_H

#include "library/base/arena.h"

#define JT_SAFE_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-.:"

/*
 * Whether all of `text` fits `pattern`, in which '#' is a decimal number, '%' a hexadecimal one
 * and a final '*' anything. The numbers go to `numbers` in order, unless that is NULL.
 */
bool jt_match(const char *text, const char *pattern, unsigned *numbers);

/* Whether it fits any of `patterns`, which end with NULL. */
bool jt_match_any(const char *text, const char *const *patterns);

/* Whether some name in the folder PARENT/NAME does. Much quicker than listing it. */
bool jt_folder_has(const char *root, const char *parent, const char *name,
                   const char *const *patterns);

/* `pattern` with `number` for each '#'. NULL stays NULL. These two give "" if memory runs out. */
const char *jt_fill(struct jt_arena *arena, const char *pattern, unsigned number);

/* A device's text as a part of a name: short, with each run of unsafe bytes as one '_'. */
const char *jt_safe_name(struct jt_arena *arena, const char *text);

#endif

/* What a capture may hold. Whatever is not named here stays on the machine. */
#ifndef JT_CAPTURE_MANIFEST_H
#define JT_CAPTURE_MANIFEST_H

#include <stdbool.h>

/* Lists are separated by '|'. */
struct jt_capture_rule {
    const char *group;
    /*
     * The folders and links to save. Each level is a list of globs, and the level "!NAME" goes on
     * only from a folder that has no such entry.
     */
    const char *folders;
    const char *files; /* globs for the files to save in them, or NULL */
    const char *keys;  /* if not NULL, only the lines that start with one of these are saved */
    bool gpu;          /* the folders are GPUs, which may be asleep */
};

/* Ends with an empty one. */
extern const struct jt_capture_rule jt_capture_rules[];

/* The files of a GPU that the kernel answers without waking it. */
extern const char jt_files_that_wake_nothing[];

/* The files that hold a device's own words, which may include its address. */
extern const char jt_files_with_names[];

#endif

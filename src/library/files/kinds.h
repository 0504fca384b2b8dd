/* The kinds of file that jouletap writes, and how each is told from a user's own by its content. */
#ifndef JT_FILES_KINDS_H
#define JT_FILES_KINDS_H

#include <stdbool.h>
#include <stddef.h>

/* A file's first megabytes, with a NUL after them. */
struct jt_file_head {
    const char *path;
    const char *bytes;
    size_t size;
};

/* A file is of a kind if it passes each of the three tests that the kind has. */
struct jt_file_kind {
    const char *name;   /* "a jouletap baseline" */
    const char *suffix; /* for a name of our choosing */
    const char *start;
    const char *contains;
    int (*matches)(const struct jt_file_head *head); /* 1, 0 or a negative errno value */
    bool needs_own_file;                             /* it cannot follow other output in a file */
};

/* The kinds of export stand with their formats. */
extern const struct jt_file_kind jt_run_kind, jt_imported_log_kind, jt_json_kind, jt_html_kind,
    jt_svg_kind, jt_markdown_kind, jt_folded_kind, jt_baseline_kind, jt_model_kind, jt_capture_kind;

bool jt_head_contains(const struct jt_file_head *head, const char *text);

/* Of the regular file at `path`, open as `fd`. Returns 1, 0 or a negative errno value. */
int jt_file_is_of_kind(int fd, const char *path, const struct jt_file_kind *kind);

/* Whether this is a regular file that starts as a recording does. */
bool jt_is_recording(const char *path);

#endif

/*
 * One-off looks at files under a root ("" for the real one), for discovery.
 * Paths are printf formats. Failures are negative errno values.
 */
#ifndef JT_BASE_SYSROOT_H
#define JT_BASE_SYSROOT_H

#include "library/base/arena.h"
#include "library/base/util.h"

#include <stddef.h>

/* The folder's absolute path, in `arena`. Leaves no message. */
int jt_resolve_folder(const char **absolute, struct jt_arena *arena, const char *folder);
/* The root that was `given`, or else JOULETAP_SYSROOT, or else the real one. Leaves a message. */
int jt_choose_sysroot(const char **root, struct jt_arena *arena, const char *given);

/* Returns a read-only, close-on-exec descriptor. */
int jt_path_open(const char *root, const char *format, ...) JT_PRINTF(2, 3);

bool jt_path_exists(const char *root, const char *format, ...) JT_PRINTF(2, 3);

/* The start of a file as a string, without its final newline. Returns the length. */
int jt_path_text(char *text, size_t size, const char *root, const char *format, ...)
    JT_PRINTF(4, 5);

/* All of a file as a string in `arena`, or NULL. Returns the length. */
int jt_path_whole(char **text, struct jt_arena *arena, const char *root, const char *format, ...)
    JT_PRINTF(4, 5);

/* A file that starts with an unsigned decimal number. */
int jt_path_u64(uint64_t *value, const char *root, const char *format, ...) JT_PRINTF(3, 4);

/* The kernel's boot id, or "". */
#define JT_BOOT_ID_SIZE 64
void jt_boot_id(char id[JT_BOOT_ID_SIZE], const char *root);

/* The last component of a symbolic link's target. */
int jt_path_link_name(char *name, size_t size, const char *root, const char *format, ...)
    JT_PRINTF(4, 5);

/*
 * The names in a folder that do not start with a dot, "hwmon2" before "hwmon10", allocated in
 * `arena`. Returns how many.
 */
int jt_path_list(char ***names, struct jt_arena *arena, const char *root, const char *format, ...)
    JT_PRINTF(4, 5);

#endif

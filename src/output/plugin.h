/*
 * What the command does through another library is a plug-in, so that it neither needs nor loads
 * that library otherwise. Plug-ins import nothing from the command, and work only with their own
 * version of it. cmake/Optional.cmake builds them.
 */
#ifndef JT_OUTPUT_PLUGIN_H
#define JT_OUTPUT_PLUGIN_H

#include "library/base/arena.h"

/* The command's own, so that an installed tree can be moved; or NULL. */
const char *jt_program_folder(struct jt_arena *arena);

/* Beside the command in a build tree, or in an installed tree that may have moved; or NULL. */
const char *jt_installed_file(struct jt_arena *arena, const char *name);

/*
 * Loads NAME.so for good, and returns its `jt_plugin`: a structure whose first member points to
 * JT_VERSION. NULL on failure, with a line that names the `feature` and the `library` it needs.
 */
const void *jt_plugin_load(struct jt_arena *arena, const char *name, const char *feature,
                           const char *library);

#endif

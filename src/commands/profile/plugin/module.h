/* What the files of the plug-in share. */
#ifndef JT_PROFILE_PLUGIN_MODULE_H
#define JT_PROFILE_PLUGIN_MODULE_H

#include "commands/profile/code.h"

#include <elfutils/libdwfl.h>

struct jt_module {
    const char *path;
    uint64_t mapped_bytes;
    uint32_t inode;
    uint32_t tried_pid; /* the latest process through which it was looked for */
    int fd;             /* kept, since the file may be deleted before its symbols are read */
    Elf *elf;           /* NULL if it cannot be read */
    struct jt_symbols *symbols;
};

/* ---- module.c ---- */

/* Finds the very file that the process has mapped, unless it is open already. */
void jt_module_open(struct jt_module *module, uint32_t pid);

/* Gives the address that the file has for an offset; false if it has none, or is not open. */
bool jt_module_address(const struct jt_module *module, uint64_t offset, uint64_t *address);

/* Tells libdw that the module is loaded `bias` above its own addresses. NULL on failure. */
Dwfl_Module *jt_module_report(const struct jt_module *module, Dwfl *session, uint64_t bias);

/* ---- unwind.c ---- */

size_t jt_unwind(struct jt_address_space *space, const struct jt_snapshot *snapshot,
                 uint64_t *addresses, size_t most, bool *whole);
void jt_unwinder_forget(struct jt_address_space *space);

/* ---- symbols.c ---- */

void jt_symbols_describe(struct jt_module *module, uint64_t offset, struct jt_place *place);
/* Accepts NULL. */
void jt_symbols_free(struct jt_symbols *symbols);

#endif

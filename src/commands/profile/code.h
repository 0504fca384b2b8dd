/* What the plug-in profile-dwarf.so defines: all that needs to read a program's files. */
#ifndef JT_PROFILE_CODE_H
#define JT_PROFILE_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A file of code, which processes share. */
struct jt_module;

struct jt_code_mapping {
    uint64_t start, end, offset;
    struct jt_module *module;
    const char *name;
};

/* A thread, as the kernel saw it. */
struct jt_snapshot {
    const uint64_t *registers; /* see registers.h */
    const unsigned char *stack;
    size_t stack_bytes;
};

/* A process's mappings. They do not overlap. */
struct jt_address_space {
    uint32_t pid;
    struct jt_code_mapping *mappings;
    size_t count, capacity;
    struct jt_unwinder *unwinder; /* made when needed; `forget` it when a mapping goes */
};

static inline const struct jt_code_mapping *jt_mapping_at(const struct jt_address_space *space,
                                                          uint64_t address)
{
    for (size_t i = 0; i < space->count; i++)
        if (address >= space->mappings[i].start && address < space->mappings[i].end)
            return &space->mappings[i];
    return NULL;
}

enum {
    JT_INLINED_MAX = 16
};

/* The text lasts as long as the module. */
struct jt_place {
    const char *functions[JT_INLINED_MAX]; /* the innermost first; none without a symbol */
    size_t function_count;
    const char *file; /* NULL without line numbers */
    uint32_t line;
    uint64_t address; /* as the file has it, which is what addr2line takes */
};

struct jt_code_plugin {
    const char *version;

    /* The file is opened when first needed. `inode` has its low bits. NULL if memory runs out. */
    struct jt_module *(*module_new)(const char *path, uint32_t inode, uint64_t mapped_bytes);
    void (*module_free)(struct jt_module *module);

    /*
     * An address within each frame's current instruction, the innermost first. Returns how many,
     * and sets `whole` unless it ran out of stack or room.
     */
    size_t (*unwind)(struct jt_address_space *space, const struct jt_snapshot *snapshot,
                     uint64_t *addresses, size_t most, bool *whole);
    void (*forget)(struct jt_address_space *space);

    void (*describe)(struct jt_module *module, uint64_t offset, struct jt_place *place);
};

#endif

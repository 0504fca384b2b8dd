/* The tree of regions, which all processes grow together without waiting for each other. */
#include "library/base/util.h"
#include "library/regions/marker.h"

#include <link.h>
#include <sys/auxv.h>

/* FNV-1a, and never 0. */
static uint64_t key_of(uint32_t parent, const char *name)
{
    const uint64_t prime = UINT64_C(0x100000001b3);
    uint64_t key = (UINT64_C(0xcbf29ce484222325) ^ (uint64_t)parent << 8) * prime;

    for (size_t i = 0; i < JT_NAME_MAX && name[i]; i++)
        key = (key ^ (unsigned char)name[i]) * prime;
    return key ? key : 1;
}

void jt_note_trouble(struct jt_tables *tables, enum jt_trouble kind, const char *example)
{
    if (atomic_fetch_add(&tables->troubles[kind], 1) == 0 && example)
        jt_label_write(&tables->examples[kind], example);
}

/* Keys are claimed in order, so a parent's number is always lower than its children's. */
static uint32_t claim(struct jt_tables *tables, uint64_t key)
{
    for (uint32_t region = 1; region < JT_REGION_COUNT; region++) {
        uint64_t found = atomic_load(&tables->keys[region]);

        if (!found && atomic_compare_exchange_strong(&tables->keys[region], &found, key))
            return region;
        if (found == key)
            return region;
    }
    return 0;
}

static uint32_t add(struct jt_marking_process *process, uint64_t key, uint32_t parent,
                    const char *name)
{
    struct jt_tables *tables = process->mapping.tables;
    uint32_t region = claim(tables, key);
    struct jt_marked_region *marked = &tables->regions[region];

    if (!region) {
        jt_note_trouble(tables, JT_TROUBLE_TOO_MANY_REGIONS, name);
        return 0;
    }
    /* The process that claimed it may have died, so whoever needs the name writes it. */
    pthread_mutex_lock(&process->naming);
    if (!atomic_load(&marked->name.written)) {
        if (strnlen(name, JT_NAME_MAX + 1) > JT_NAME_MAX)
            jt_note_trouble(tables, JT_TROUBLE_LONG_NAME, name);
        JT_POKE(marked->parent, parent);
        jt_region_name_write(&process->mapping, region, name);
    }
    pthread_mutex_unlock(&process->naming);
    return region;
}

static uint32_t find_child(struct jt_marking_process *process, uint32_t parent, const char *name)
{
    uint64_t key = key_of(parent, name);

    for (size_t tries = 0; tries < JT_PROCESS_INDEX_LENGTH; tries++) {
        _Atomic uint16_t *entry =
            &process->index[((key ^ key >> 32) + tries) % JT_PROCESS_INDEX_LENGTH];
        uint32_t region = atomic_load(entry);

        if (!region) {
            region = add(process, key, parent, name);
            /* If another thread has just taken the entry, the next call tries again. */
            atomic_compare_exchange_strong(entry, &(uint16_t){0}, (uint16_t)region);
            return region;
        }
        if (JT_PEEK(process->mapping.tables->keys[region]) == key)
            return region;
    }
    return 0;
}

bool jt_region_has_name(const struct jt_tables *tables, uint32_t region, const char *name)
{
    if (JT_PEEK(tables->regions[region].has_tail))
        return JT_PEEK(tables->keys[region]) == key_of(jt_parent_of(tables, region), name);
    return strncmp(name, tables->regions[region].name.text, JT_LABEL_MAX + 1) == 0;
}

uint32_t jt_region_find(struct jt_marking_process *process, uint32_t parent, const char *name)
{
    struct jt_tables *tables = process->mapping.tables;
    uint32_t depth = 0;

    /* Recursion comes back to the same region, and does not grow the tree. */
    for (uint32_t region = parent; region; region = jt_parent_of(tables, region), depth++)
        if (jt_region_has_name(tables, region, name))
            return region;
    if (depth < JT_DEPTH_MAX)
        return find_child(process, parent, name);
    jt_note_trouble(tables, JT_TROUBLE_TOO_DEEP, name);
    return 0;
}

uint32_t jt_region_find_for_worker(struct jt_marking_process *process, uint32_t anchor,
                                   const char *name)
{
    const struct jt_tables *tables = process->mapping.tables;
    uint32_t parent = anchor;

    for (uint32_t region = anchor; region; region = jt_parent_of(tables, region))
        if (JT_PEEK(process->teamwork[region]))
            parent = jt_parent_of(tables, region);

    uint32_t region = jt_region_find(process, parent, name);

    if (region && !JT_PEEK(process->teamwork[region]))
        JT_POKE(process->teamwork[region], true);
    return region;
}

struct jt_addresses jt_program_constants(void)
{
    uintptr_t at = getauxval(AT_PHDR);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives it
    const ElfW(Phdr) *headers = (const void *)at;
    struct jt_addresses constants = {at, at};

    /* The first header, if it is the table's own, tells where the others were loaded. */
    if (!headers || headers[0].p_type != PT_PHDR)
        return constants;
    for (size_t i = 0; i < getauxval(AT_PHNUM); i++) {
        if (headers[i].p_type != PT_LOAD)
            continue;
        if (headers[i].p_flags & PF_W)
            break;
        constants.to = at - headers[0].p_vaddr + headers[i].p_vaddr + headers[i].p_memsz;
    }
    return constants;
}

void jt_region_note_literal(struct jt_marking_process *process, uint32_t region, const char *name)
{
    if ((uintptr_t)name >= process->constants.from && (uintptr_t)name < process->constants.to &&
        region && !JT_PEEK(process->literals[region]))
        JT_POKE(process->literals[region], name);
}

bool jt_region_takes_unit(struct jt_tables *tables, uint32_t region, const char *unit)
{
    struct jt_marked_region *marked = &tables->regions[region];
    uint32_t key = (uint32_t)(key_of(0, unit) >> 8) | 1, found = JT_PEEK(marked->unit_key);

    if (found || !atomic_compare_exchange_strong(&marked->unit_key, &found, key))
        return found == key;
    jt_label_write(&marked->unit, unit);
    return true;
}

/* Walks a copy of a stack by the programs' call frame information, so needs no frame pointers. */
#include "commands/profile/events.h"
#include "commands/profile/plugin/module.h"
#include "commands/profile/registers.h"

#include <stdlib.h>
#include <string.h>

/* libdw wants one. Each sample is unwound by itself, whichever thread it is of. */
#define ANY_THREAD 1

struct jt_unwinder {
    Dwfl *session;
    bool attached;

    /* Of the walk under way. */
    const struct jt_address_space *space;
    const struct jt_snapshot *snapshot;
    uint64_t *addresses;
    size_t count, most;
    bool cut;
};

/* Separate debug files are slow to open, and the programs' own files say how to unwind. */
static int find_nothing(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                        const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)checksum;
    (void)found;
    return -1;
}

static pid_t next_thread(Dwfl *session, void *unwinder, void **thread)
{
    (void)session;
    if (*thread)
        return 0;
    *thread = unwinder;
    return ANY_THREAD;
}

static bool read_stack(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
    struct jt_unwinder *unwinder = context;
    const struct jt_snapshot *snapshot = unwinder->snapshot;
    uint64_t offset = address - snapshot->registers[JT_STACK_POINTER];

    (void)session;
    if (offset < snapshot->stack_bytes && offset + sizeof *word <= snapshot->stack_bytes) {
        memcpy(word, snapshot->stack + offset, sizeof *word);
        return true;
    }
    unwinder->cut |= snapshot->stack_bytes == JT_STACK_COPY_BYTES && (int64_t)offset > 0;
    return false;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const uint64_t *registers = ((struct jt_unwinder *)context)->snapshot->registers;

    for (int i = 0; i < JT_REGISTER_COUNT; i++)
        if (jt_dwarf_register(i) >= 0)
            dwfl_thread_state_registers(thread, jt_dwarf_register(i), 1, &registers[i]);
    dwfl_thread_state_register_pc(thread, registers[JT_PROGRAM_COUNTER]);
    return true;
}

/* Only the modules that stacks pass through are opened. False if the address is in none. */
static bool introduce(struct jt_unwinder *unwinder, uint64_t address)
{
    const struct jt_code_mapping *mapping = jt_mapping_at(unwinder->space, address);
    Dwfl_Module *known = dwfl_addrmodule(unwinder->session, address);
    Dwarf_Addr start = 0, end = 0;
    uint64_t own_address;

    if (!mapping || !mapping->module)
        return false;
    if (known && dwfl_module_info(known, NULL, &start, &end, NULL, NULL, NULL, NULL) &&
        address >= start && address < end)
        return true;
    jt_module_open(mapping->module, unwinder->space->pid);
    return jt_module_address(mapping->module, address - mapping->start + mapping->offset,
                             &own_address) &&
           jt_module_report(mapping->module, unwinder->session, address - own_address);
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
    struct jt_unwinder *unwinder = context;
    Dwarf_Addr address;
    bool current;

    /* The module first, since asking whether the frame is current unwinds it. */
    if (!dwfl_frame_pc(frame, &address, NULL) || !jt_mapping_at(unwinder->space, address))
        return DWARF_CB_ABORT;
    if (unwinder->count == unwinder->most) {
        unwinder->cut = true;
        return DWARF_CB_ABORT;
    }
    introduce(unwinder, address);
    if (!dwfl_frame_pc(frame, &address, &current))
        return DWARF_CB_ABORT;
    /* A return address may be on the next line already, or in the next function. */
    unwinder->addresses[unwinder->count++] = current ? address : address - 1;
    return DWARF_CB_OK;
}

static struct jt_unwinder *unwinder_of(struct jt_address_space *space)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_nothing};

    if (!space->unwinder && (space->unwinder = calloc(1, sizeof *space->unwinder)))
        space->unwinder->session = dwfl_begin(&callbacks);
    return space->unwinder && space->unwinder->session ? space->unwinder : NULL;
}

size_t jt_unwind(struct jt_address_space *space, const struct jt_snapshot *snapshot,
                 uint64_t *addresses, size_t most, bool *whole)
{
    static const Dwfl_Thread_Callbacks callbacks = {.next_thread = next_thread,
                                                    .memory_read = read_stack,
                                                    .set_initial_registers = set_registers};
    struct jt_unwinder *unwinder = unwinder_of(space);

    addresses[0] = snapshot->registers[JT_PROGRAM_COUNTER];
    *whole = true;
    if (!unwinder)
        return 1;
    *unwinder = (struct jt_unwinder){.session = unwinder->session,
                                     .attached = unwinder->attached,
                                     .space = space,
                                     .snapshot = snapshot,
                                     .addresses = addresses,
                                     .most = most};
    /* libdw learns the architecture from a module. */
    if (introduce(unwinder, addresses[0]) && !unwinder->attached)
        unwinder->attached =
            dwfl_attach_state(unwinder->session, NULL, ANY_THREAD, &callbacks, unwinder);
    if (unwinder->attached)
        dwfl_getthread_frames(unwinder->session, ANY_THREAD, take_frame, unwinder);
    *whole = !unwinder->cut;
    return unwinder->count ? unwinder->count : 1;
}

void jt_unwinder_forget(struct jt_address_space *space)
{
    if (space->unwinder)
        dwfl_end(space->unwinder->session);
    free(space->unwinder);
    space->unwinder = NULL;
}

/* The machine itself, and the table of named ones. */
#include "sim/internal.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_NAMED = 128
};

static struct named {
    const char *name;
    sim_builder *build;
} named[MOST_NAMED];
static size_t named_count;

void sim_die(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fputs("simulator: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

static void *checked(void *memory)
{
    if (!memory)
        sim_die("out of memory");
    return memory;
}

void *sim_alloc(struct sim_machine *machine, size_t size)
{
    return checked(jt_arena_alloc(&machine->arena, size));
}

void *sim_grow(struct sim_machine *machine, void *items, size_t count, size_t item_size)
{
    return checked(jt_arena_grow(&machine->arena, items, count, item_size));
}

const char *sim_path(struct sim_machine *machine, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *path = checked(jt_arena_vprint(&machine->arena, format, arguments));

    va_end(arguments);
    return path;
}

struct sim_machine *sim_machine_new(uint64_t seed)
{
    struct sim_machine *machine = checked(calloc(1, sizeof *machine));

    machine->random_state = seed;
    machine->clock.awake_ns = 1000 * JT_SECOND;
    return machine;
}

void sim_machine_free(struct sim_machine *machine)
{
    if (!machine)
        return;
    for (size_t i = 0; i < machine->meter_count; i++)
        jtap_meter_close(machine->meters[i]);
    sim_remove_files(machine);
    jt_arena_free(&machine->arena);
    free(machine);
}

int64_t sim_now(const struct sim_machine *machine)
{
    return jt_now(machine->live ? NULL : &machine->clock);
}

double sim_random(struct sim_machine *machine, double low, double high)
{
    /* SplitMix64, after Steele, Lea and Flood. */
    uint64_t bits = machine->random_state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return low + (high - low) * (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

double sim_normal(struct sim_machine *machine)
{
    double sum = 0;

    for (int i = 0; i < 12; i++)
        sum += sim_random(machine, -0.5, 0.5);
    return sum;
}

void sim_register(const char *name, sim_builder *build)
{
    if (named_count == MOST_NAMED)
        sim_die("too many named machines");
    named[named_count++] = (struct named){name, build};
}

void sim_build(struct sim_machine *machine, const char *name)
{
    for (size_t i = 0; i < named_count; i++) {
        if (jt_equal(named[i].name, name)) {
            named[i].build(machine);
            return;
        }
    }
    for (size_t i = 0; i < named_count; i++)
        fprintf(stderr, "%s\n", named[i].name);
    sim_die("no machine is named '%s'; the names are above", name);
}

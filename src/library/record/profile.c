#include "library/record/profile.h"

#include <math.h>

enum {
    MOST_ITEMS = 1 << 24
};

static void wire_amount(struct jt_wire *wire, double *amount)
{
    jt_wire_double(wire, amount);
    jt_wire_require(wire, *amount >= 0 && *amount < 1e30);
}

static void wire_cost(struct jt_wire *wire, struct jt_cost *cost, uint32_t hertz)
{
    JT_WIRE_FIELD(wire, cost->samples, UINT32_MAX);
    if (cost->samples == 0)
        return;
    if (jt_wire_reads(wire))
        cost->cpu_seconds = (double)cost->samples / hertz;
    wire_amount(wire, &cost->joules);
    wire_amount(wire, &cost->watt_seconds);
    wire_amount(wire, &cost->seconds);
}

static void wire_function_number(struct jt_wire *wire, const struct jt_profile *profile,
                                 uint32_t *function)
{
    JT_WIRE_FIELD(wire, *function, MOST_ITEMS);
    jt_wire_require(wire, *function < profile->function_count);
}

/* Outputs walk up from each stack, so a file must not make that long. */
static bool is_shallow(const struct jt_profile *profile, uint32_t stack)
{
    for (size_t depth = 0; stack != JT_NO_CALLER; stack = profile->stacks[stack].caller)
        if (++depth > JT_PROFILE_DEPTH_MAX)
            return false;
    return true;
}

static void wire_stack(struct jt_wire *wire, struct jt_profile *profile, uint32_t index)
{
    struct jt_stack_cost *stack = &profile->stacks[index];
    uint64_t back =
        jt_wire_number(wire, stack->caller == JT_NO_CALLER ? 0 : index - stack->caller, index);

    if (jt_wire_reads(wire)) {
        stack->caller = back ? index - (uint32_t)back : JT_NO_CALLER;
        jt_wire_require(wire, is_shallow(profile, index));
    }
    wire_function_number(wire, profile, &stack->function);
    wire_cost(wire, &stack->self, profile->hertz);
}

static void wire_bound(struct jt_wire *wire, double *bound, bool present)
{
    if (present)
        jt_wire_double(wire, bound);
    else
        *bound = NAN;
    jt_wire_require(wire, !(*bound < 0));
}

/* Release 1.0 wrote none. */
static void wire_bounds(struct jt_wire *wire, struct jt_profile *profile)
{
    bool present = !jt_wire_reads(wire) || wire->at < wire->size;

    wire_bound(wire, &profile->unsampled_plus_minus, present);
    for (size_t i = 0; i < profile->function_count && !wire->failed; i++) {
        wire_bound(wire, &profile->functions[i].self_plus_minus, present);
        wire_bound(wire, &profile->functions[i].inclusive_plus_minus, present);
    }
    for (size_t i = 0; i < profile->line_count && !wire->failed; i++)
        wire_bound(wire, &profile->lines[i].plus_minus, present);
    for (size_t i = 0; present && i < profile->function_count && !wire->failed; i++)
        JT_WIRE_FIELD(wire, profile->functions[i].flags, UINT32_MAX);
}

void jt_wire_profile(struct jt_wire *wire, struct jt_profile *profile)
{
    jt_wire_text(wire, &profile->domain);
    jt_wire_double(wire, &profile->joules);
    JT_WIRE_FIELD(wire, profile->flags, UINT32_MAX);
    JT_WIRE_FIELD(wire, profile->hertz, UINT32_MAX);
    jt_wire_require(wire, profile->hertz > 0);
    JT_WIRE_FIELD(wire, profile->lost_samples, UINT64_MAX);
    JT_WIRE_FIELD(wire, profile->user_only, 1);

    jt_wire_array(wire, &profile->functions, &profile->function_count, sizeof *profile->functions,
                  MOST_ITEMS);
    for (size_t i = 0; i < profile->function_count && !wire->failed; i++) {
        jt_wire_text(wire, &profile->functions[i].name);
        jt_wire_optional_text(wire, &profile->functions[i].module);
    }
    jt_wire_array(wire, &profile->stacks, &profile->stack_count, sizeof *profile->stacks,
                  MOST_ITEMS);
    for (uint32_t i = 0; i < profile->stack_count && !wire->failed; i++)
        wire_stack(wire, profile, i);
    jt_wire_array(wire, &profile->lines, &profile->line_count, sizeof *profile->lines, MOST_ITEMS);
    for (size_t i = 0; i < profile->line_count && !wire->failed; i++) {
        struct jt_line_cost *line = &profile->lines[i];

        wire_function_number(wire, profile, &line->function);
        jt_wire_text(wire, &line->file);
        JT_WIRE_FIELD(wire, line->line, UINT32_MAX);
        wire_cost(wire, &line->self, profile->hertz);
    }
    wire_bounds(wire, profile);
}

void jt_profile_put_piece(struct jt_wire *piece, const struct jt_wire *whole, size_t offset)
{
    piece->at = 0;
    jt_wire_put(piece, offset);
    jt_wire_put(piece, whole->at);
    jt_wire_bytes(piece, whole->bytes + offset,
                  JT_MIN(whole->at - offset, (size_t)JT_PROFILE_PIECE_BYTES));
}

const struct jt_profile *jt_profile_take_piece(struct jt_wire *gathered, struct jt_wire *piece,
                                               struct jt_arena *arena)
{
    uint64_t offset = jt_wire_get(piece), size = jt_wire_get(piece);
    size_t length = piece->size - piece->at;

    piece->at = piece->size;
    if (offset != gathered->at || length == 0)
        return NULL;
    jt_wire_bytes(gathered, piece->bytes + piece->size - length, length);
    arena->exhausted |= gathered->failed;
    if (!jt_wire_require(piece, !gathered->failed) || gathered->at != size)
        return NULL;

    struct jt_wire wire = {.bytes = gathered->bytes, .size = gathered->at, .arena = arena};
    struct jt_profile *profile = jt_arena_alloc(arena, sizeof *profile);

    if (profile)
        jt_wire_profile(&wire, profile);
    return jt_wire_require(piece, profile && !wire.failed) ? profile : NULL;
}

#include "analysis/overlay/overlay_regions.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/model/divide.h"

#include <errno.h>
#include <math.h>

struct overlay_account {
    uint32_t parent;
    bool charged;
    bool in_step;
    double last_whole;       /* in its latest step, which ended at `ends` */
    double own_ns, whole_ns; /* in the step at hand, over all threads */
    struct jt_divided *tracks;
    struct jt_cut *ends;
};

/* Accounts are by region, and the last is for all regions together. */
struct clerk {
    struct jt_overlay_charges *charges;
    struct overlay_account *accounts;
    uint32_t *touched; /* in the step at hand */
    size_t touched_count;
    struct jt_extent step;
    struct jt_cut *from, *to; /* by track: at its edges */
    float *floats;
};

static void end_stretch(const struct clerk *clerk, struct overlay_account *account)
{
    for (size_t i = 0; i < clerk->charges->track_count; i++)
        jt_divide(&account->tracks[i], &account->ends[i], &account->ends[i],
                  (struct jt_weight){.before = account->last_whole});
    account->last_whole = 0;
}

static void charge_step(const struct clerk *clerk, uint32_t region, double divisor_ns)
{
    struct overlay_account *account = &clerk->accounts[region];
    double own = account->own_ns / divisor_ns, whole = account->whole_ns / divisor_ns;

    if (account->ends->at_ns != clerk->from->at_ns)
        end_stretch(clerk, account);
    for (size_t i = 0; i < clerk->charges->track_count; i++) {
        const struct jt_cut *from = &clerk->from[i], *to = &clerk->to[i];

        jt_divide(&account->tracks[i], from, to,
                  (struct jt_weight){own, whole, account->last_whole});
        clerk->charges->measured[region] |=
            to->lost_ns - from->lost_ns < to->at_ns - from->at_ns - 1 && whole > 0.01;
        account->ends[i] = *to;
    }
    account->last_whole = whole;
    account->charged = true;
}

/* As in model/shares.h, each rank has an equal part, which its threads share by their time. */
static void end_step(struct clerk *clerk)
{
    const struct jt_overlay_charges *charges = clerk->charges;
    struct jt_extent step = clerk->step;
    int64_t from_ns = JT_MAX(step.from_ns, charges->window.from_ns);
    int64_t to_ns = JT_MIN(step.to_ns, charges->window.to_ns);
    double divisor_ns = JT_MAX((double)(step.to_ns - step.from_ns) * JT_MAX(charges->ranks, 1),
                               clerk->accounts[charges->region_limit].whole_ns);

    for (size_t i = 0; to_ns > from_ns && i < charges->track_count; i++) {
        clerk->from[i] = jt_log_cut(&charges->logs[i], from_ns);
        clerk->to[i] = jt_log_cut(&charges->logs[i], to_ns);
    }
    while (clerk->touched_count) {
        uint32_t region = clerk->touched[--clerk->touched_count];
        struct overlay_account *account = &clerk->accounts[region];

        if (to_ns > from_ns)
            charge_step(clerk, region, divisor_ns);
        account->in_step = false;
        account->own_ns = account->whole_ns = 0;
    }
}

static void take_charge(struct clerk *clerk, struct jt_charge charge, int64_t origin_ns)
{
    uint32_t all = clerk->charges->region_limit;

    charge.from_ns -= origin_ns;
    charge.to_ns -= origin_ns;
    charge.joules = charge.plus_minus = clerk->floats;
    charge.flags = 0;
    jt_ledger_charge(clerk->charges->ledger, &charge); /* for its calls and times */
    if (charge.region >= all || charge.self_ns <= 0 || charge.to_ns <= charge.from_ns)
        return;
    if (charge.from_ns != clerk->step.from_ns || charge.to_ns != clerk->step.to_ns)
        end_step(clerk);
    clerk->step = (struct jt_extent){charge.from_ns, charge.to_ns};
    clerk->accounts[charge.region].own_ns += (double)charge.self_ns;
    for (uint32_t region = charge.region;; region = clerk->accounts[region].parent) {
        struct overlay_account *account = &clerk->accounts[region];

        if (!account->in_step)
            clerk->touched[clerk->touched_count++] = region;
        account->in_step = true;
        account->whole_ns += (double)charge.self_ns;
        if (region == all)
            break;
    }
}

/* Each region's energy goes to the ledger as one charge of no length, inside the window. */
static void settle(const struct clerk *clerk, uint32_t region)
{
    const struct jt_overlay_charges *charges = clerk->charges;
    struct overlay_account *account = &clerk->accounts[region];
    float *joules = clerk->floats, *plus_minus = joules + charges->track_count;
    int64_t at_ns = (charges->window.from_ns + charges->window.to_ns) / 2;
    unsigned flags = 0;

    end_stretch(clerk, account);
    for (size_t i = 0; i < charges->track_count; i++) {
        joules[i] = (float)account->tracks[i].joules;
        plus_minus[i] = (float)account->tracks[i].plus_minus;
        flags |= account->tracks[i].flags & JTAP_FLAG_GAP;
    }
    jt_ledger_charge(
        charges->ledger,
        &(struct jt_charge){.from_ns = at_ns,
                            .to_ns = at_ns,
                            .region = region < charges->region_limit ? region : JT_NO_REGION,
                            .flags = flags,
                            .joules = joules,
                            .plus_minus = plus_minus});
}

static int read_charges(struct clerk *clerk)
{
    const struct jt_overlay_charges *charges = clerk->charges;
    struct jt_reader run;
    union jt_record record;
    int kind = jt_reader_open(&run, charges->run);

    jt_ledger_limit(charges->ledger, charges->window.from_ns, charges->window.to_ns);
    while (kind >= 0 && (kind = jt_reader_next(&run, &record)) > 0) {
        if (kind == JT_RECORD_CHARGE)
            take_charge(clerk, record.charge, run.description.begin_ns);
        if (kind != JT_RECORD_NAME || record.region >= charges->region_limit)
            continue;
        jt_ledger_name(charges->ledger, record.region, &run.regions[record.region]);
        if (run.regions[record.region].parent < record.region)
            clerk->accounts[record.region].parent = run.regions[record.region].parent;
    }
    if (kind == 0 && (!run.closed || run.lost_stretches))
        jt_ledger_note_loss(charges->ledger);
    if (kind == 0 && run.ticks.latest.asleep_ns > run.whole.begin.asleep_ns)
        kind = jt_fail(-ENOTSUP, "the machine slept during %.400s, so no log lines up with it",
                       charges->run);
    jt_reader_close(&run);
    return kind;
}

int jt_overlay_charge(struct jt_overlay_charges *charges, struct jt_arena *arena)
{
    size_t count = (size_t)charges->region_limit + 1, tracks = charges->track_count;
    struct jt_divided *balances = jt_arena_alloc(arena, count * tracks * sizeof *balances);
    struct jt_cut *ends = jt_arena_alloc(arena, count * tracks * sizeof *ends);
    struct clerk clerk = {.charges = charges,
                          .accounts = jt_arena_alloc(arena, count * sizeof *clerk.accounts),
                          .touched = jt_arena_alloc(arena, count * sizeof *clerk.touched),
                          .from = jt_arena_alloc(arena, tracks * sizeof *clerk.from),
                          .to = jt_arena_alloc(arena, tracks * sizeof *clerk.to),
                          .floats = jt_arena_alloc(arena, 2 * tracks * sizeof *clerk.floats)};

    charges->measured = jt_arena_alloc(arena, count * sizeof *charges->measured);
    if (arena->exhausted)
        return jt_fail_memory();
    for (size_t i = 0; i < count; i++)
        clerk.accounts[i] = (struct overlay_account){.parent = charges->region_limit,
                                                     .tracks = balances + i * tracks,
                                                     .ends = ends + i * tracks};

    int status = read_charges(&clerk);

    end_step(&clerk);
    for (uint32_t region = 0; region < count; region++)
        if (clerk.accounts[region].charged)
            settle(&clerk, region);
    for (size_t i = 0; status == 0 && i < tracks; i++)
        status = JT_MIN(charges->logs[i].status, 0);
    return status;
}

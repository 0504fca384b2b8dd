#include "library/result/ledger_state.h"

#include "library/base/clock.h"
#include "library/model/parts.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ACCOUNTS_MAX = 65536,
};

static struct account *new_account(struct jt_ledger *ledger)
{
    return jt_arena_alloc(&ledger->arena, sizeof(struct account) +
                                              ledger->tree->track_count * sizeof(struct balance));
}

struct jt_ledger *jt_ledger_new(const struct jt_tree *tree)
{
    struct jt_ledger *ledger = calloc(1, sizeof *ledger);

    if (!ledger)
        return NULL;
    ledger->tree = tree;
    jt_ledger_limit(ledger, INT64_MIN, INT64_MAX);
    ledger->root = new_account(ledger);
    ledger->scratch = jt_arena_alloc(&ledger->arena, tree->track_count * sizeof *ledger->scratch);
    if (!ledger->arena.exhausted)
        return ledger;
    jt_ledger_free(ledger);
    return NULL;
}

void jt_ledger_free(struct jt_ledger *ledger)
{
    if (!ledger)
        return;
    jt_arena_free(&ledger->arena);
    free(ledger->accounts);
    free(ledger);
}

void jt_ledger_limit(struct jt_ledger *ledger, int64_t from_ns, int64_t to_ns)
{
    ledger->from_ns = from_ns;
    ledger->to_ns = to_ns;
}

/* ---- Entries -------------------------------------------------------------------------------- */

static bool make_room(struct jt_ledger *ledger, uint32_t region)
{
    if (region < ledger->account_count)
        return true;

    size_t count = 2 * (size_t)region + 16;
    struct account **accounts = realloc(ledger->accounts, count * sizeof(void *));

    if (!accounts) {
        ledger->arena.exhausted = true;
        return false;
    }
    memset(accounts + ledger->account_count, 0, (count - ledger->account_count) * sizeof(void *));
    ledger->accounts = accounts;
    ledger->account_count = count;
    return true;
}

struct jt_ledger *jt_ledger_copy(const struct jt_ledger *ledger)
{
    struct jt_ledger *copy = jt_ledger_new(ledger->tree);
    size_t size = sizeof(struct account) + ledger->tree->track_count * sizeof(struct balance);

    if (!copy)
        return NULL;
    jt_ledger_limit(copy, ledger->from_ns, ledger->to_ns);
    copy->lacks_charges = ledger->lacks_charges;
    memcpy(copy->troubles, ledger->troubles, sizeof copy->troubles);
    memcpy(copy->root, ledger->root, size);
    for (uint32_t region = 0; region < ledger->account_count; region++) {
        const struct account *account = ledger->accounts[region];

        if (account && make_room(copy, region) &&
            (copy->accounts[region] = jt_arena_keep(&copy->arena, account, size)))
            copy->accounts[region]->parent =
                account->result.depth ? copy->accounts[account->parent->result.number] : copy->root;
        if (copy->arena.exhausted) {
            jt_ledger_free(copy);
            return NULL;
        }
    }
    return copy;
}

static void open_account(struct jt_ledger *ledger, uint32_t region,
                         const struct jt_region_name *name)
{
    struct account *parent = account_of(ledger, name->parent);
    bool top = parent == ledger->root;

    if (!parent || !name->name || region >= ACCOUNTS_MAX || (!top && name->parent >= region) ||
        parent->result.depth + 1 >= JT_DEPTH_MAX || !make_room(ledger, region))
        return;

    const char *above = top ? "" : parent->result.path, *slash = top ? "" : "/";
    const char *path =
        jt_arena_print(&ledger->arena, "%s%s%.*s", above, slash, JT_NAME_MAX, name->name);
    struct account *account = path ? new_account(ledger) : NULL;

    if (!account)
        return;
    account->parent = parent;
    account->result = (struct jt_region_result){.name = path + strlen(above) + strlen(slash),
                                                .path = path,
                                                .number = region,
                                                .depth = top ? 0 : parent->result.depth + 1};
    ledger->accounts[region] = account;
}

void jt_ledger_name(struct jt_ledger *ledger, uint32_t region, const struct jt_region_name *name)
{
    if (!account_of(ledger, region))
        open_account(ledger, region, name);

    struct account *account = account_of(ledger, region);

    if (account && account != ledger->root && name->unit && !account->result.unit)
        account->result.unit = jt_arena_print(&ledger->arena, "%.*s", JT_NAME_MAX, name->unit);
}

/* Of a charge that the window cuts, any amount can lie on either side, as far as power allows. */
static void widen_for_cut(struct jt_ledger *ledger, struct account *account,
                          const struct jt_charge *charge, double part, double seconds)
{
    for (size_t i = 0; i < ledger->tree->track_count; i++) {
        if (!ledger->tree->tracks[i].needed)
            continue;

        const struct jtap_channel_info *channel = ledger->tree->tracks[i].channels[0];
        double watts = jt_parts_max_watts(channel->covers ? channel->covers : channel->domain);
        double doubt = JT_MIN(sound(charge->joules[i]) * JT_MAX(part, 1 - part),
                              watts * seconds * JT_MIN(part, 1 - part));

        for (struct account *affected = account; affected; affected = affected->parent)
            affected->tracks[i].plus_minus += doubt;
    }
}

void jt_ledger_charge(struct jt_ledger *ledger, const struct jt_charge *charge)
{
    struct account *account = account_of(ledger, charge->region);
    double length = (double)charge->to_ns - (double)charge->from_ns;
    double inside = (double)JT_MIN(charge->to_ns, ledger->to_ns) -
                    (double)JT_MAX(charge->from_ns, ledger->from_ns);

    if (!account || inside < 0 || (inside == 0 && length > 0))
        return;

    double part = inside < length ? inside / length : 1;

    account->charged = true;
    account->flags |= charge->flags & PASSING_FLAGS;
    account->at_limit |= charge->from_ns <= ledger->from_ns || charge->to_ns >= ledger->to_ns;
    account->result.calls +=
        part < 1 ? (uint64_t)(part * (double)(charge->calls & INT64_MAX) + 0.5) : charge->calls;
    account->result.seconds += part * sound(jt_seconds(charge->open_ns));
    account->result.thread_seconds += part * sound(jt_seconds(charge->self_ns));
    account->result.work += part * sound(charge->work);
    for (size_t i = 0; i < ledger->tree->track_count; i++) {
        if (account != ledger->root)
            account->tracks[i].joules += part * sound(charge->joules[i]);
        account->tracks[i].plus_minus += sound(charge->plus_minus[i]);
    }
    if (part < 1)
        widen_for_cut(ledger, account, charge, part, length * 1e-9);
}

void jt_ledger_trouble(struct jt_ledger *ledger, unsigned kind, uint64_t count, const char *example)
{
    if (kind >= JT_TROUBLE_KINDS)
        return;
    ledger->troubles[kind].count = count;
    snprintf(ledger->troubles[kind].example, sizeof ledger->troubles[kind].example, "%s",
             example ? example : "");
}

void jt_ledger_note_loss(struct jt_ledger *ledger)
{
    ledger->lacks_charges = true;
}

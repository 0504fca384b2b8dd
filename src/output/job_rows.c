#include "output/job_rows.h"

#include "analysis/words.h"
#include "library/base/text.h"
#include "output/energy_table.h"
#include "output/number.h"

#include <stdlib.h>

enum {
    MOST_NODES = 16,
    MOST_STEPS = 20,
    LONGEST_COMMAND = 40,
};

static const char *counted(struct jt_arena *arena, size_t count, const char *noun)
{
    return jt_text(arena, "%zu %s%s", count, noun, jt_plural(count));
}

const char *jt_job_size_words(struct jt_arena *arena, const struct jt_merge *job)
{
    size_t nodes = 0, steps = 0, ranks = 0;

    for (size_t i = 0; i < job->node_count; i++)
        nodes += job->nodes[i].is_counted;
    for (size_t i = 0; i < job->step_count; i++) {
        steps += job->steps[i].is_counted;
        ranks += job->steps[i].ranks;
    }
    return jt_text(arena, "%s (%s)", counted(arena, nodes, "node"),
                   steps > 1 ? counted(arena, steps, "step") : counted(arena, ranks, "rank"));
}

const char *jt_imbalance_words(struct jt_arena *arena, const struct jt_merge *job)
{
    const struct jt_balance *balance = &job->largest->balance;
    const char *where =
        job->step_count > 1 ? jt_text(arena, "in step %s, ", job->largest->label) : "";
    struct jt_prefix prefix = jt_prefix_for(balance->mean_joules);
    const struct jtap_energy *total = &job->largest->total.energy;
    double mean = balance->mean_joules / prefix.factor;
    double bound = mean * jt_number_grain(jt_amount_of(total)) / total->joules;

    if (!isfinite(jt_imbalance(balance)))
        return "";
    return jt_text(arena, "%s%s is %.1f %% above the mean of %s%s %sJ, and %s %.1f %% below", where,
                   balance->most_host, 100 * JT_MAX(jt_imbalance(balance), 0),
                   total->flags & JTAP_FLAG_ESTIMATED ? "~" : "",
                   jt_number_within(arena, mean, bound, 4), prefix.symbol, balance->least_host,
                   100 * JT_MAX(1 - balance->least_joules / balance->mean_joules, 0));
}

/* ---- Rows ----------------------------------------------------------------------------------- */

static double size_of(const struct jt_energy_row *row)
{
    return isnan(row->energy->joules) ? -1 : row->energy->joules;
}

/* Energies lie in arrays, in the order in which they were listed. */
static int as_listed(const void *left, const void *right)
{
    const struct jt_energy_row *a = left, *b = right;

    return (a->energy > b->energy) - (a->energy < b->energy);
}

static int largest_first(const void *a, const void *b)
{
    return size_of(a) == size_of(b) ? as_listed(a, b) : size_of(a) < size_of(b) ? 1 : -1;
}

void jt_put_largest_first(struct jt_energy_rows *rows)
{
    if (rows->count > 1)
        qsort(rows->rows, rows->count, sizeof *rows->rows, largest_first);
}

/* Keeps the first `head` and the last `tail`. */
static void fold(struct jt_energy_rows *rows, size_t head, size_t tail, const char *which)
{
    rows->rows[head] =
        (struct jt_energy_row){.remark = jt_text(rows->arena, "%zu more %s (see --all)",
                                                 rows->count - head - tail, which)};
    memmove(rows->rows + head + 1, rows->rows + rows->count - tail, tail * sizeof *rows->rows);
    rows->count = head + 1 + tail;
}

static const char *step_words(struct jt_arena *arena, const struct jt_job_step *step,
                              size_t longest_command)
{
    const char *words =
        jt_text(arena, "%s on %s: %s", jt_number_seconds(arena, step->total.energy.seconds, 3),
                counted(arena, step->node_count, "node"),
                jt_text_command(arena, step->command, longest_command));

    return step->exit_status ? jt_text(arena, "%s (status %d)", words, step->exit_status) : words;
}

struct jt_energy_rows jt_step_rows(struct jt_arena *arena, const struct jt_merge *job, size_t most,
                                   size_t longest_command)
{
    struct jt_energy_rows rows = {.arena = arena};

    for (const struct jt_job_step *step = job->steps; step < job->steps + job->step_count; step++)
        if (step->is_counted)
            jt_energy_rows_add(
                &rows, (struct jt_energy_row){.name = step->label,
                                              .energy = &step->total.energy,
                                              .remark = step_words(arena, step, longest_command)});
    if (rows.count > most) {
        jt_put_largest_first(&rows);
        qsort(rows.rows, most - 1, sizeof *rows.rows, as_listed);
        fold(&rows, most - 1, 0, "that are smaller");
    }
    return rows;
}

static const char *node_words(struct jt_arena *arena, const struct jt_merge *job,
                              const struct jt_node *node)
{
    const char *words = jt_text(arena, "%s, %s", counted(arena, node->ranks, "rank"),
                                jt_number_seconds(arena, node->total.energy.seconds, 3));
    const char *basis = jt_basis_words(arena, &node->total.info);

    if (isnan(node->total.energy.joules) ||
        jt_equal(basis, jt_basis_words(arena, &job->summary.total.info)))
        return words;
    return jt_text(arena, "%s; %s", words, basis);
}

struct jt_energy_rows jt_node_rows(struct jt_arena *arena, const struct jt_merge *job, size_t most)
{
    struct jt_energy_rows rows = {.arena = arena};

    for (const struct jt_node *node = job->nodes; node < job->nodes + job->node_count; node++)
        if (node->is_counted)
            jt_energy_rows_add(&rows,
                               (struct jt_energy_row){.name = node->host,
                                                      .energy = &node->total.energy,
                                                      .remark = node_words(arena, job, node)});
    if (rows.count > most) {
        jt_put_largest_first(&rows);
        fold(&rows, most / 3, most / 3, "between these");
    }
    return rows;
}

unsigned jt_job_tables(const struct jt_page *page, const struct jt_merge *job, bool all)
{
    struct jt_arena *arena = page->arena;
    struct jt_energy_rows steps =
        jt_step_rows(arena, job, all ? SIZE_MAX : MOST_STEPS, LONGEST_COMMAND);
    struct jt_energy_rows nodes = jt_node_rows(arena, job, all ? SIZE_MAX : MOST_NODES);
    const char *imbalance = jt_imbalance_words(arena, job);
    unsigned flags = steps.count > 1 ? jt_energy_table(page, "steps", steps) : 0;

    flags |= nodes.count ? jt_energy_table(page, "nodes", nodes) : 0;
    if (*imbalance) {
        jt_print(page, JT_FAINT, "  imbalance");
        jt_print(page, JT_PLAIN, "  %s\n", imbalance);
    }
    return flags;
}

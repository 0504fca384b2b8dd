#include "library/result/gpu_ledger.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/model/divide.h"
#include "library/result/gpu_sum.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define SHORTEST_STRETCH_NS (10 * JT_MILLISECOND)

/* One name's part of one GPU. */
struct gpu_account {
    uint64_t launches;
    int64_t run_ns;
    double own_ns, whole_ns; /* in the open stretch */
    double own_before, whole_before;
    struct jt_divided own, whole;
};

struct gpu_book {
    struct jt_gpu_ledger *ledger;
    struct jt_energy_series series;
    struct jt_fit *fits[JT_GPU_VIEWS];
    struct jt_running running;
    struct jt_cut begin; /* of the open stretch, once a kernel has run */
    int64_t end_ns;
    double idle_ns;
    struct gpu_account *accounts[JT_GPU_VIEWS];
};

struct jt_gpu_ledger {
    const struct jt_tree *tree;
    struct jt_arena arena;
    int64_t from_ns, to_ns;
    struct jt_gpu_trouble_count troubles[JT_GPU_TROUBLES];
    struct jt_gpu_sum recorded;    /* the result, as the run itself had it */
    uint32_t counts[JT_GPU_VIEWS]; /* above every number so far */
    uint16_t parents[JT_GPU_VIEWS][JT_GPU_NAME_COUNT];
    uint8_t depths[JT_GPU_VIEWS][JT_GPU_NAME_COUNT];
    const char *names[JT_GPU_VIEWS][JT_GPU_NAME_COUNT];
    struct gpu_book *books[]; /* by track; NULL unless it is a GPU */
};

struct jt_gpu_ledger *jt_gpu_ledger_new(const struct jt_tree *tree, int64_t from_ns, int64_t to_ns)
{
    struct jt_gpu_ledger *ledger = calloc(1, sizeof *ledger + tree->track_count * sizeof(void *));

    if (!ledger)
        return NULL;
    ledger->tree = tree;
    ledger->recorded.arena = &ledger->arena;
    ledger->from_ns = from_ns;
    ledger->to_ns = to_ns;
    ledger->counts[JT_BY_KERNEL] = ledger->counts[JT_BY_RANGE] = JT_GPU_FIRST_NAME;
    for (size_t i = 0; i < tree->track_count; i++)
        if (jt_track_is_a_gpu(&tree->tracks[i]) &&
            (ledger->books[i] = jt_arena_alloc(&ledger->arena, sizeof(struct gpu_book))))
            ledger->books[i]->ledger = ledger;
    return ledger;
}

static void free_book(struct gpu_book *book)
{
    for (size_t view = 0; view < JT_GPU_VIEWS; view++) {
        jt_fit_free(book->fits[view]);
        free(book->accounts[view]);
    }
    jt_series_free(&book->series);
}

void jt_gpu_ledger_free(struct jt_gpu_ledger *ledger)
{
    if (!ledger)
        return;
    for (size_t i = 0; i < ledger->tree->track_count; i++)
        if (ledger->books[i])
            free_book(ledger->books[i]);
    jt_gpu_sum_close(&ledger->recorded);
    jt_arena_free(&ledger->arena);
    free(ledger);
}

void jt_gpu_ledger_read(struct jt_gpu_ledger *ledger, const struct jt_relay *relays)
{
    const struct jt_fit_options options = {.from_ns = ledger->from_ns, .to_ns = ledger->to_ns};

    for (size_t i = 0; i < ledger->tree->track_count; i++) {
        struct gpu_book *book = ledger->books[i];

        for (size_t view = 0; book && view < JT_GPU_VIEWS; view++) {
            if (!book->series.sensor)
                book->fits[view] = jt_fit_new(relays[i].best.sensor, &options);
            if (book->fits[view])
                jt_fit_add_reading(book->fits[view], &relays[i].best.accumulator->tally);
        }
        if (book)
            jt_series_add_relay(&book->series, &relays[i]);
    }
}

/* ---- Dividing by time ----------------------------------------------------------------------- */

static void count_time(void *context, const struct jt_kernel *kernel, int64_t from_ns,
                       int64_t to_ns, double weight)
{
    struct gpu_book *book = context;

    for (size_t view = 0; view < JT_GPU_VIEWS; view++) {
        book->accounts[view][kernel->names[view]].own_ns += weight * (double)(to_ns - from_ns);
        if (book->fits[view])
            jt_fit_add_activity(book->fits[view], kernel->names[view], from_ns, to_ns, weight);
    }
}

static void charge(struct jt_divided *part, double *before, double weight,
                   const struct jt_cut *begin, const struct jt_cut *end)
{
    weight = jt_clamp(weight, 0, 1);
    if (weight > 0 || *before > 0)
        jt_divide(part, begin, end, (struct jt_weight){weight, weight, *before});
    *before = weight;
}

static void divide_view(struct gpu_book *book, enum jt_gpu_view view, const struct jt_cut *end)
{
    struct gpu_account *accounts = book->accounts[view];
    int64_t length_ns = end->at_ns - book->begin.at_ns;

    for (uint32_t number = book->ledger->counts[view]; number-- > 0;) {
        struct gpu_account *account = &accounts[number];

        if (number == JT_GPU_ROOT)
            account->own_ns = JT_MAX((double)length_ns - account->whole_ns, 0);
        if (number == JT_GPU_ROOT && view == JT_BY_KERNEL)
            book->idle_ns += account->own_ns;

        double whole_ns = account->whole_ns + account->own_ns;

        accounts[book->ledger->parents[view][number]].whole_ns += whole_ns;
        charge(&account->own, &account->own_before, account->own_ns / (double)JT_MAX(length_ns, 1),
               &book->begin, end);
        charge(&account->whole, &account->whole_before, whole_ns / (double)JT_MAX(length_ns, 1),
               &book->begin, end);
        account->own_ns = account->whole_ns = 0;
    }
}

static void end_stretch(struct gpu_book *book, int64_t at_ns)
{
    const struct jt_cut end = jt_series_cut(&book->series, at_ns, false);

    jt_running_advance(&book->running, at_ns, count_time, book);
    for (enum jt_gpu_view view = 0; view < JT_GPU_VIEWS; view++)
        divide_view(book, view, &end);
    book->begin = end;
    book->end_ns = 0;
}

/* Stretches end at the sensor's updates, where a cut is surest. */
static void advance(struct gpu_book *book, int64_t to_ns)
{
    for (;;) {
        int64_t least_ns = book->begin.at_ns + SHORTEST_STRETCH_NS;

        if (!book->end_ns)
            book->end_ns = jt_series_next_update(&book->series, least_ns);
        /* There is none so far. */
        if (book->end_ns == least_ns)
            book->end_ns = JT_MAX(least_ns, to_ns);
        if (book->end_ns > to_ns)
            break;
        end_stretch(book, book->end_ns);
    }
    jt_running_advance(&book->running, to_ns, count_time, book);
}

static bool open_book(struct gpu_book *book)
{
    if (book->accounts[JT_GPU_VIEWS - 1])
        return true;
    for (size_t view = 0; view < JT_GPU_VIEWS && !book->ledger->arena.exhausted; view++) {
        book->accounts[view] = calloc(JT_GPU_NAME_COUNT, sizeof(struct gpu_account));
        book->ledger->arena.exhausted |= !book->accounts[view];
    }
    book->begin = jt_series_cut(&book->series, book->ledger->from_ns, false);
    book->running.at_ns = book->ledger->from_ns;
    return !book->ledger->arena.exhausted;
}

static void take_kernel(struct jt_gpu_ledger *ledger, const struct jt_kernel *kernel)
{
    struct gpu_book *book = ledger->books[kernel->track];
    int64_t from_ns = JT_MAX(kernel->from_ns, ledger->from_ns);
    int64_t to_ns = JT_MIN(kernel->to_ns, ledger->to_ns);

    if (!book || to_ns < from_ns || !open_book(book))
        return;
    advance(book, from_ns);
    jt_running_add(&book->running, kernel);
    for (size_t view = 0; view < JT_GPU_VIEWS; view++) {
        struct gpu_account *account = &book->accounts[view][kernel->names[view]];

        ledger->counts[view] = JT_MAX(ledger->counts[view], kernel->names[view] + 1U);
        account->launches++;
        account->run_ns += JT_MIN(to_ns - from_ns, INT64_MAX - account->run_ns);
    }
}

/* One that is too deep stands beside its parent. */
static void take_name(struct jt_gpu_ledger *ledger, const struct jt_gpu_name *name)
{
    uint16_t *parents = ledger->parents[name->view];
    uint8_t *depths = ledger->depths[name->view];
    uint32_t parent = ledger->names[name->view][name->parent] ? name->parent : JT_GPU_ROOT;

    if (ledger->names[name->view][name->number])
        return;
    ledger->names[name->view][name->number] = jt_arena_copy(&ledger->arena, name->text);
    parents[name->number] = depths[parent] < JT_GPU_DEPTH_MAX ? (uint16_t)parent : parents[parent];
    depths[name->number] = (uint8_t)(depths[parents[name->number]] + 1);
}

static void take_trouble(struct jt_gpu_ledger *ledger, const struct jt_gpu_trouble_count *told)
{
    struct jt_gpu_trouble_count *trouble = &ledger->troubles[told->kind];

    trouble->count = told->count;
    if (!trouble->reason)
        trouble->reason = jt_arena_copy(&ledger->arena, told->reason);
}

void jt_gpu_ledger_take(struct jt_gpu_ledger *ledger, const struct jt_gpu_record *record)
{
    if (record->tag == JT_GPU_KERNEL)
        take_kernel(ledger, &record->kernel);
    else if (record->tag == JT_GPU_NAME)
        take_name(ledger, &record->name);
    else if (record->tag == JT_GPU_TROUBLE)
        take_trouble(ledger, &record->trouble);
    else if (!ledger->recorded.work.gpu_count)
        jt_gpu_sum_add(&ledger->recorded, &record->result);
}

bool jt_gpu_ledger_is_empty(const struct jt_gpu_ledger *ledger)
{
    for (size_t kind = 0; kind < JT_GPU_TROUBLES; kind++)
        if (ledger->troubles[kind].count)
            return false;
    return ledger->counts[JT_BY_KERNEL] == JT_GPU_FIRST_NAME;
}

static const char *name_of(const struct jt_gpu_ledger *ledger, enum jt_gpu_view view,
                           uint32_t number)
{
    return ledger->names[view][number] ? ledger->names[view][number] : "[unnamed]";
}

const char *jt_gpu_ledger_name(const struct jt_gpu_ledger *ledger, uint32_t number)
{
    return name_of(ledger, JT_BY_KERNEL, number);
}

/* ---- Results -------------------------------------------------------------------------------- */

/* As for regions: a span's edges are plain readings, so it can come out a little below its parts.
 */
static struct jt_fit_figure figure_of(const struct jt_divided *part, double scale, double doubt,
                                      const struct jtap_energy *all)
{
    double joules = scale * part->joules;
    double widest = JT_MAX(joules, all->joules + all->plus_minus - joules);
    double bound = part->plus_minus + (part->joules - joules) + doubt;

    return (struct jt_fit_figure){joules, JT_MIN(bound, widest), JT_READ_APART};
}

static void share_by_time(const struct gpu_book *book, enum jt_gpu_view view,
                          const struct jtap_energy *all, struct jt_fit_part *parts)
{
    const struct gpu_account *accounts = book->accounts[view];
    double busy = JT_MAX(accounts->whole.joules - accounts->own.joules, 0);
    double scale = busy > all->joules ? all->joules / busy : 1;
    double doubt = all->flags & JTAP_FLAG_CONTRADICTED ? all->plus_minus : 0;
    const struct jt_divided idle = {all->joules - scale * busy,
                                    accounts->own.plus_minus + all->plus_minus, 0};

    for (uint32_t i = 0; i < book->ledger->counts[view]; i++)
        parts[i] = (struct jt_fit_part){.parent = book->ledger->parents[view][i],
                                        .own = figure_of(&accounts[i].own, scale, doubt, all),
                                        .whole = figure_of(&accounts[i].whole, scale, doubt, all)};
    parts->own = figure_of(&idle, 1, 0, all);
    parts->whole = (struct jt_fit_figure){all->joules, all->plus_minus, JT_READ_APART};
}

/* A group is known by its lowest number, and its bound is spread evenly over its parts. */
static void list_groups(struct jt_gpu_parts *parts, const struct jt_fit_part *fitted,
                        struct jt_arena *scratch)
{
    struct {
        uint32_t first, size;
    } *groups = jt_arena_alloc(scratch, parts->count * sizeof *groups);

    for (uint32_t i = 1; groups && i < parts->count; i++)
        if (parts->list[i].launches && groups[fitted[i].group].size++ == 0)
            groups[fitted[i].group].first = i;
    for (uint32_t i = 0; groups && i < parts->count; i++) {
        uint32_t group = i && parts->list[i].launches ? fitted[i].group : 0;

        parts->list[i].group = group ? groups[group].first : 0;
        parts->list[i].group_share =
            group ? fitted[i].group_plus_minus / groups[group].size : fitted[i].own.plus_minus;
    }
}

static struct jt_gpu_parts close_view(struct gpu_book *book, enum jt_gpu_view view,
                                      const struct jtap_energy *all, bool lacks_kernels,
                                      struct jt_arena *scratch)
{
    const struct jt_gpu_ledger *ledger = book->ledger;
    size_t count = ledger->counts[view];
    struct jt_fit_part *fitted = jt_arena_alloc(scratch, count * sizeof *fitted);
    struct jt_gpu_parts parts = {jt_arena_alloc(scratch, count * sizeof *parts.list), count};

    if (!fitted || !parts.list)
        return (struct jt_gpu_parts){0};
    share_by_time(book, view, all, fitted);
    if (book->fits[view] && !lacks_kernels && all->joules > 0 &&
        !(all->flags & JTAP_FLAG_CONTRADICTED))
        jt_fit_solve(book->fits[view], &(struct jt_fit_question){.to_ns = book->begin.at_ns,
                                                                 .parts = fitted,
                                                                 .part_count = count});
    for (size_t i = count; i-- > 0;) {
        struct jt_gpu_part *part = &parts.list[i];
        /* What seems idle may have been any kernel's. */
        double unseen = !lacks_kernels ? 0 : fitted->own.joules;

        part->name = i < JT_GPU_FIRST_NAME ? NULL : name_of(ledger, view, (uint32_t)i);
        part->parent = fitted[i].parent;
        part->launches += book->accounts[view][i].launches;
        part->seconds += jt_seconds(book->accounts[view][i].run_ns);
        part->own = fitted[i].own;
        part->whole = fitted[i].whole;
        part->own.plus_minus += unseen;
        part->whole.plus_minus += i ? unseen : 0;
        if (isnan(all->joules))
            part->own = part->whole = (struct jt_fit_figure){NAN, NAN, JT_READ_APART};
        fitted[i].own.plus_minus = part->own.plus_minus;
        parts.list[part->parent].launches += i ? part->launches : 0;
        parts.list[part->parent].seconds += i ? part->seconds : 0;
    }
    list_groups(&parts, fitted, scratch);
    return parts;
}

static void tell_troubles(const struct jt_gpu_ledger *ledger, struct jt_summary *summary,
                          struct jt_arena *arena)
{
    static const char *const sentences[JT_GPU_TROUBLES] = {
        [JT_GPU_NOT_TRACED] = "a process ran without tracing",
        [JT_GPU_CUT_SHORT] = "a process did not report its last kernels: it was killed, did not "
                             "wait for them, or another profiler took CUPTI over",
        [JT_GPU_LOST] = "a kernel's record was dropped, had no times or came too late",
        [JT_GPU_UNKNOWN_LAUNCH] = "a kernel's launch was not seen, so it is outside regions",
        [JT_GPU_UNMEASURED] = "a kernel was left out, since its GPU has no domain gpu/N here",
        [JT_GPU_TOO_MANY_NAMES] = "a name beyond the limit of 4000 kernels or ranges was dropped",
        [JT_GPU_NONE_SEEN] = "none was seen: no CUDA kernel ran, or CUDA did not load the module "
                             "that CUDA_INJECTION64_PATH names",
    };

    for (size_t kind = 0; kind < JT_GPU_TROUBLES; kind++) {
        const struct jt_gpu_trouble_count *trouble = &ledger->troubles[kind];
        const char *reason = jt_or_empty(trouble->reason);
        char times[40] = "";

        if (trouble->count > 1)
            snprintf(times, sizeof times, " (%" PRIu64 " times)", trouble->count);
        if (trouble->count)
            jt_summary_caution(summary, arena, "kernels", "%s%s%s%s", sentences[kind], times,
                               *reason ? ": " : "", reason);
    }
}

static void tell_of_unseparated(struct jt_summary *summary, struct jt_arena *arena)
{
    const struct jt_gpu_parts *kernels = &summary->gpu_work->views[JT_BY_KERNEL];

    for (size_t i = JT_GPU_NAMELESS; i < kernels->count; i++) {
        if (jt_gpu_is_unseparated(&kernels->list[i].whole)) {
            jt_summary_caution(summary, arena, "unseparated",
                               "to tell kernels apart, run longer, vary their lengths or order, or "
                               "repeat each alone for a while");
            return;
        }
    }
}

static void close_book(struct gpu_book *book, int64_t end_ns, const struct jtap_energy *all,
                       bool lacks_records, struct jt_gpu_sum *sum)
{
    const struct jt_gpu_trouble_count *troubles = book->ledger->troubles;
    bool lacks_kernels = lacks_records || troubles[JT_GPU_NOT_TRACED].count ||
                         troubles[JT_GPU_CUT_SHORT].count || troubles[JT_GPU_LOST].count;
    JT_SCRATCH(scratch);

    end_ns = JT_MAX(end_ns, book->running.at_ns);
    advance(book, end_ns);
    end_stretch(book, end_ns);
    end_stretch(book, end_ns); /* for the error of that cut */

    struct jt_gpu_work work = {1, book->idle_ns * 1e-9, .flags = all->flags};

    if (lacks_kernels || troubles[JT_GPU_UNKNOWN_LAUNCH].count)
        work.flags |= JTAP_FLAG_PARTIAL;
    for (enum jt_gpu_view view = 0; view < JT_GPU_VIEWS; view++)
        work.views[view] = close_view(book, view, all, lacks_kernels, &scratch);
    jt_gpu_sum_add(sum, &work);
    sum->arena->exhausted |= scratch.exhausted;
}

int jt_gpu_ledger_close(struct jt_gpu_ledger *ledger, const struct jt_stretch *stretch,
                        enum jt_gpu_records records, struct jt_summary *summary,
                        struct jt_arena *arena)
{
    struct jt_gpu_sum sum = {.arena = arena};

    if (!ledger)
        return 0;

    bool as_recorded = records == JT_OF_THE_RUN && ledger->recorded.work.gpu_count;

    arena->exhausted |= ledger->arena.exhausted;
    if (as_recorded && !arena->exhausted)
        jt_gpu_sum_add(&sum, &ledger->recorded.work);
    for (size_t i = 0; !as_recorded && !arena->exhausted && i < ledger->tree->track_count; i++)
        if (ledger->books[i] && ledger->books[i]->accounts[JT_GPU_VIEWS - 1])
            close_book(ledger->books[i], stretch->end.at_ns, &stretch->tracks[i],
                       records == JT_SOME_MISSING, &sum);
    summary->gpu_work = jt_gpu_sum_close(&sum);
    tell_troubles(ledger, summary, arena);
    if (summary->gpu_work)
        tell_of_unseparated(summary, arena);
    return arena->exhausted ? jt_fail_memory() : 0;
}

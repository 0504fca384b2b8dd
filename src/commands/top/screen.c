#include "analysis/words.h"
#include "commands/top/top.h"
#include "library/base/clock.h"
#include "library/base/text.h"
#include "output/number.h"
#include "output/tree.h"

#include <math.h>

enum {
    FIGURE_WIDTH = 10,
    FEWEST_DOMAIN_ROWS = 4,
};

struct canvas {
    const struct jt_top *top;
    const struct jt_terminal *terminal;
    struct jt_arena *arena;
    bool unicode;
    int rows, columns;
    int row, column; /* where the next text goes */
};

/* Cuts what does not fit. */
static void put(struct canvas *canvas, enum jt_style style, const char *text)
{
    const char *start = jt_text_printable(canvas->arena, text, canvas->unicode), *end = start;
    int column = canvas->column;

    for (const char *next = end; *next; end = next) {
        jt_text_next(&next);
        canvas->column += (int)jt_text_width(end, (size_t)(next - end));
        if (canvas->column > canvas->columns)
            break;
    }
    if (canvas->row < canvas->rows && end > start)
        canvas->terminal->put(canvas->row, column, style,
                              jt_text(canvas->arena, "%.*s", (int)(end - start), start));
}

static void put_figure(struct canvas *canvas, enum jt_style style, const char *text)
{
    put(canvas, style, jt_text(canvas->arena, "%*s", FIGURE_WIDTH, text));
}

static void end_row(struct canvas *canvas)
{
    canvas->row++;
    canvas->column = 0;
}

static const char *watts_text(struct canvas *canvas, double watts, bool modelled)
{
    if (isnan(watts))
        return "unknown";
    return jt_text(canvas->arena, "%s%.1f W", modelled ? "~" : "", watts);
}

/* ---- Domains -------------------------------------------------------------------------------- */

/* From 0 W to the highest that is shown, with the latest on the right. */
static void put_history(struct canvas *canvas, const struct jt_top_cell *history, int width)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const letters[] = {"_", ".", "-", "=", "+", "*", "#"};
    uint64_t end = canvas->top->history->count,
             room = (uint64_t)JT_MIN(JT_MAX(width, 0), JT_TOP_HISTORY);
    uint64_t first = end > room ? end - room : 1;
    char text[JT_TOP_HISTORY * sizeof "▇"] = "", *next = text;
    float highest = 0;

    for (uint64_t i = first; i < end; i++)
        if (history[i % JT_TOP_HISTORY].watts > highest)
            highest = history[i % JT_TOP_HISTORY].watts;
    for (uint64_t i = first; i < end; i++) {
        float watts = history[i % JT_TOP_HISTORY].watts;
        /* The top eighth stays empty, so that rows do not run together. */
        size_t level = watts > 0 ? (size_t)(watts / highest * 13) / 2 : 0;

        next = stpcpy(next, isnan(watts) ? " " : (canvas->unicode ? blocks : letters)[level]);
    }
    put(canvas, JT_LITERAL, text);
}

static void put_domain(struct canvas *canvas, size_t index, const char *label, int label_width)
{
    const struct jtap_energy *energy = &canvas->top->result->domains[index];
    bool total = index == canvas->top->tree->domain_count;
    bool estimated = energy->flags & JTAP_FLAG_ESTIMATED;
    /* A step is often under ten updates, and the flag would only flicker. */
    const char *flags = jt_flag_names(canvas->arena, energy->flags & ~(unsigned)JTAP_FLAG_COARSE);

    put(canvas, total ? JT_BOLD : JT_PLAIN, label);
    canvas->column = label_width;
    put_figure(canvas,
               estimated || isnan(energy->watts) ? JT_CAUTION
               : total                           ? JT_GOOD
                                                 : JT_PLAIN,
               watts_text(canvas, energy->watts, estimated));
    put(canvas, JT_CAUTION, jt_text(canvas->arena, "  %s%s", flags, *flags ? "  " : ""));
    put_history(canvas, canvas->top->history->cells[index], canvas->columns - canvas->column);
    end_row(canvas);
}

static size_t depth_of(const char *name)
{
    size_t depth = 0;

    for (; (name = strchr(name, '/')); name++)
        depth++;
    return depth;
}

/* Fills in those that are no deeper than this, and returns how many. */
static size_t choose_domains(const struct jt_tree *tree, size_t depth, const char **names)
{
    size_t count = 0;

    for (size_t i = 0; i < tree->domain_count; i++)
        if (depth_of(tree->domains[i].info.name) <= depth)
            names[count++] = tree->domains[i].info.name;
    return count;
}

/* Where rows are short, the deepest domains go first. */
static void draw_domains(struct canvas *canvas, size_t room)
{
    const struct jt_tree *tree = canvas->top->tree;
    const struct jt_page page = {.arena = canvas->arena, .unicode = canvas->unicode};
    const char **names =
        jt_arena_alloc(canvas->arena, (2 * tree->domain_count + 1) * sizeof *names);
    size_t depth = 3, count, width = strlen("total");

    if (!names)
        return;
    while ((count = choose_domains(tree, depth, names)) > room && depth > 0)
        depth--;

    const char **labels = names + count;

    for (size_t i = 0; i < count; i++) {
        labels[i] =
            jt_text(canvas->arena, "%s%s", jt_tree_branch(&page, names, count, i), names[i]);
        width = JT_MAX(width, jt_text_width(labels[i], strlen(labels[i])));
    }
    put_domain(canvas, tree->domain_count, "total", (int)width);
    for (size_t i = 0; i < count && i < room; i++)
        put_domain(canvas, (size_t)(jt_tree_find(tree, names[i]) - tree->domains), labels[i],
                   (int)width);
}

/* ---- Consumers ------------------------------------------------------------------------------ */

static size_t active_count(const struct jt_consumers *consumers)
{
    size_t count = consumers->count;

    while (count > 0 && consumers->list[count - 1].watts < 0.05 &&
           consumers->list[count - 1].busy_cpus < 0.005)
        count--;
    return count;
}

static bool has_gpu_power(const struct jt_consumers *consumers)
{
    for (size_t i = 0; i < consumers->count; i++)
        if (consumers->list[i].gpu_watts > 0)
            return true;
    return false;
}

static void put_consumer(struct canvas *canvas, const struct jt_consumer *consumer, bool gpus)
{
    struct jt_arena *arena = canvas->arena;
    struct jt_prefix prefix = jt_prefix_for(JT_MAX(consumer->joules, 1));

    put_figure(canvas, JT_PLAIN, watts_text(canvas, consumer->watts, true));
    if (gpus)
        put_figure(canvas, JT_PLAIN,
                   consumer->gpu_watts > 0 ? watts_text(canvas, consumer->gpu_watts, true) : "");
    put_figure(canvas, JT_PLAIN, jt_text(arena, "%.2f", consumer->busy_cpus));
    put_figure(canvas, JT_PLAIN,
               jt_text(arena, "~%.*f %sJ", prefix.factor > 1, consumer->joules / prefix.factor,
                       prefix.symbol));
    put(canvas, JT_PLAIN, "  ");
    if (consumer->pid)
        put(canvas, JT_FAINT, jt_text(arena, "%7d  ", consumer->pid));
    put(canvas, JT_PLAIN, jt_owner_pod_text(arena, consumer->owner, consumer->name));
    end_row(canvas);
}

/* An empty row, a heading, the consumers and a row for all else. */
enum {
    LIST_FRAME_ROWS = 3
};

static void draw_consumers(struct canvas *canvas, const struct jt_consumers *consumers,
                           const char *heading, int room)
{
    bool gpus = has_gpu_power(consumers);
    double rest_watts = consumers->others_watts;

    if (room <= LIST_FRAME_ROWS)
        return;
    end_row(canvas);
    put_figure(canvas, JT_BOLD, "POWER");
    if (gpus)
        put_figure(canvas, JT_BOLD, "ON GPUS");
    put_figure(canvas, JT_BOLD, "CPUS");
    put_figure(canvas, JT_BOLD, "SO FAR");
    put(canvas, JT_BOLD, heading);
    end_row(canvas);

    size_t shown = JT_MIN(active_count(consumers), (size_t)(room - LIST_FRAME_ROWS));

    for (size_t i = 0; i < consumers->count; i++) {
        if (i < shown)
            put_consumer(canvas, &consumers->list[i], gpus);
        else
            rest_watts += consumers->list[i].watts;
    }
    put_figure(canvas, JT_FAINT, watts_text(canvas, rest_watts, true));
    put(canvas, JT_FAINT, "  all else");
    end_row(canvas);
}

static void draw_idle(struct canvas *canvas)
{
    const struct jt_census_result *result = canvas->top->result;
    const char *line = "Shares are modelled. Not yet seen idle, so they include idle power.";

    if (result->idle_from)
        line = jt_text(canvas->arena, "Shares are modelled, above %s idle (%s%s).",
                       watts_text(canvas, result->idle_watts, false), result->idle_from,
                       result->includes_idle ? ", for some parts only" : "");
    end_row(canvas);
    put(canvas, JT_FAINT,
        result->divided ? line : "No shares: the total or the CPU time is unknown.");
    if (result->undivided_watts > 0) {
        end_row(canvas);
        put(canvas, JT_CAUTION,
            jt_text(canvas->arena, "Nothing tells who uses %s of GPU power: it is in \"all else\".",
                    watts_text(canvas, result->undivided_watts, false)));
    }
    end_row(canvas);
}

static void draw_step(struct canvas *canvas)
{
    const struct jt_top *top = canvas->top;
    const struct jt_census_result *result = top->result;
    bool processes = !top->hides_processes && result->divided;
    bool cgroups = !top->hides_cgroups && result->divided && result->cgroups.count > 0;
    int domain_rows = processes || cgroups ? canvas->rows * 2 / 5 : canvas->rows - 5;

    draw_domains(canvas, (size_t)JT_MAX(domain_rows, FEWEST_DOMAIN_ROWS));
    draw_idle(canvas);

    /* The cgroups keep their place, however many processes come and go. */
    int room = canvas->rows - canvas->row;
    int cgroup_rows = !cgroups ? 0 : !processes ? room : room * 2 / 5;

    if (cgroup_rows <= LIST_FRAME_ROWS)
        cgroup_rows = 0;
    if (processes)
        draw_consumers(canvas, &result->processes, "      PID  PROCESS", room - cgroup_rows);
    canvas->row = canvas->rows - cgroup_rows;
    draw_consumers(canvas, &result->cgroups, "  CGROUP", cgroup_rows);
}

void jt_top_draw(const struct jt_top *top, const struct jt_terminal *terminal, bool unicode)
{
    static const char keys[] = "p processes  c cgroups  q quit";
    JT_SCRATCH(arena);
    struct canvas canvas = {.top = top, .terminal = terminal, .arena = &arena, .unicode = unicode};

    terminal->begin(&canvas.rows, &canvas.columns);
    put(&canvas, JT_BOLD, "jouletap top");
    put(&canvas, JT_PLAIN,
        jt_text(&arena, "  %s, every %g s", jt_basis_words(&arena, &top->tree->total.info),
                jt_seconds(top->interval_ns)));
    if (canvas.column + (int)sizeof keys < canvas.columns) {
        canvas.column = canvas.columns - (int)strlen(keys);
        put(&canvas, JT_FAINT, keys);
    }
    end_row(&canvas);
    end_row(&canvas);
    if (top->result)
        draw_step(&canvas);
    else
        put(&canvas, JT_FAINT, "Measuring...");
}

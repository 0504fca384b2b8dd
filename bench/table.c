/* The table of results, in Markdown, and the statistics behind its figures. */
#include "bench.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static bool missed;

enum {
    COLUMNS = 7,
    CELL_SIZE = 200
};

static const int widths[COLUMNS] = {13, 42, 10, 24, 20, 14, 17};
static const char *const yardsticks[] = {[UNITS] = "", [FLOOR] = " floor", [PEER] = " peer"};

/* Padded, so that it reads as a table in a terminal too. */
static void print_cells(const char *const cells[COLUMNS])
{
    for (size_t i = 0; i < COLUMNS; i++) {
        int bytes = widths[i];

        for (const char *byte = cells[i]; *byte; byte++)
            bytes += (*byte & 0xc0) == 0x80;
        printf("| %-*s ", bytes, cells[i]);
    }
    puts("|");
}

void print_heading(void)
{
    print_cells((const char *const[]){"Benchmark", "What", "jouletap", "Floor", "Peer", "Target",
                                      "Result"});
    for (size_t i = 0; i < COLUMNS; i++)
        printf("|%.*s", widths[i] + 2, "------------------------------------------------");
    puts("|");
}

JT_PRINTF(2, 3) static const char *fill(char cell[CELL_SIZE], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cell, CELL_SIZE, format, arguments);
    va_end(arguments);
    return cell;
}

/* Text that lasts as long as the enclosing block. */
#define CELL(...) fill((char[CELL_SIZE]){""}, __VA_ARGS__)

static const char *benchmark_name(void)
{
    const char *name = getenv(BENCHMARK_VARIABLE);

    return name ? name : "";
}

/* For three digits, unless it is whole. */
static int decimals(double value)
{
    return value >= 100 || value == (int)value ? 0 : value >= 10 ? 1 : 2;
}

static const char *beside(char cell[CELL_SIZE], struct reference reference)
{
    if (!reference.name)
        return "";
    return fill(cell, "%.*f (%s)", decimals(reference.value), reference.value, reference.name);
}

static const char *multiple(char cell[CELL_SIZE], double ratio, const char *words)
{
    if (ratio <= 0.1)
        return fill(cell, "1/%.0f%s", 1 / ratio, words);
    return fill(cell, "%.*g×%s", ratio < 1 ? 3 : 4, ratio, words);
}

static const char *aim(char cell[CELL_SIZE], struct target target, const char *unit)
{
    const char *relation = target.sign > 0 ? "≤" : "≥";
    char limit[CELL_SIZE];

    if (!target.sign)
        return "";
    if (target.yardstick == UNITS)
        return fill(cell, "%s %g %s", relation, target.limit, unit);
    return fill(cell, "%s %s", relation,
                multiple(limit, target.limit, yardsticks[target.yardstick]));
}

void print_row(const struct row *row)
{
    struct target target = row->target;
    char cells[4][CELL_SIZE];

    if (!target.sign)
        target.yardstick = row->floor.name ? FLOOR : row->peer.name ? PEER : UNITS;

    double ratio = row->ours / (target.yardstick == FLOOR  ? row->floor.value
                                : target.yardstick == PEER ? row->peer.value
                                                           : 1);
    bool met = target.sign * (target.limit - ratio) >= 0;
    const char *verdict = !target.sign ? yardsticks[target.yardstick] : met ? " ok" : " **missed**";

    missed |= !met;
    print_cells((const char *const[]){
        CELL("`%s`", benchmark_name()), row->what,
        CELL("%.*f %s", decimals(row->ours), row->ours, row->unit), beside(cells[0], row->floor),
        beside(cells[1], row->peer), aim(cells[2], target, row->unit),
        target.yardstick == UNITS ? verdict + strspn(verdict, " ")
                                  : multiple(cells[3], ratio, verdict)});
}

void print_remark(const char *format, ...)
{
    char remark[2 * CELL_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(remark, sizeof remark, format, arguments);
    va_end(arguments);
    print_cells((const char *const[]){CELL("`%s`", benchmark_name()), remark, "", "", "", "", ""});
}

bool any_missed(void)
{
    return missed;
}

void skip(const char *why)
{
    print_remark("Skipped: %s", why);
    exit(missed);
}

void die(const char *what, const char *why)
{
    print_remark("**Failed**: %s: %s", what, why);
    exit(EXIT_FAILURE);
}

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;

    return (x > y) - (x < y);
}

double quantile(double *values, size_t count, double fraction)
{
    qsort(values, count, sizeof *values, compare);
    return values[(size_t)(fraction * (double)(count - 1))];
}

void paired_medians(double *samples, size_t count, size_t rounds, double *medians)
{
    for (size_t i = 1; i < count; i++)
        for (size_t round = 0; round < rounds; round++)
            samples[i * rounds + round] /= samples[round];
    for (size_t i = 0; i < count; i++)
        medians[i] = quantile(&samples[i * rounds], rounds, 0.5) * (i ? medians[0] : 1);
}

void interleave(sampler *const *samplers, size_t count, void *context, size_t rounds,
                double *medians)
{
    double *samples = calloc(count * rounds, sizeof *samples);

    if (!samples)
        die("samples", "out of memory");
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            size_t i = (round + turn) % count;

            samples[i * rounds + round] = samplers[i](context);
        }
    }
    paired_medians(samples, count, rounds, medians);
    free(samples);
}

double microseconds_since(int64_t start_ns)
{
    return (double)(jt_now(NULL) - start_ns) / JT_MICROSECOND;
}

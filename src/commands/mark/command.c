/* jouletap mark: markers for shell scripts. They live in the run's segment, not in this process. */
#include "commands/common/command.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/regions/marker.h"
#include "library/shm/segment.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum verb {
    BEGIN,
    END,
    WORK,
    PHASE
};

static const struct {
    const char *word, *usage;
    size_t operand_count;
} forms[] = {
    [BEGIN] = {"begin", "begin NAME", 2},
    [END] = {"end", "end NAME", 2},
    [WORK] = {"work", "work AMOUNT UNIT", 3},
    [PHASE] = {NULL, "PHASE, or begin NAME, end NAME or work AMOUNT UNIT", 1},
};

static enum verb verb_of(const char *word)
{
    enum verb verb = BEGIN;

    while (verb < PHASE && !(word && jt_equal(word, forms[verb].word)))
        verb++;
    return verb;
}

static int parse_amount(const char *text, double *amount)
{
    char *rest;

    *amount = strtod(text, &rest);
    if (rest == text || *rest || !isfinite(*amount) || *amount < 0)
        return jt_fail(-EINVAL, "'%.100s' is not an amount of work, such as 512 or 1.5e9", text);
    return 0;
}

static int mark_main(struct jt_call *call)
{
    enum verb verb = verb_of(call->operand_count ? call->operands[0] : NULL);
    double amount = 0;
    int status = 0;

    if (call->operand_count != forms[verb].operand_count)
        status = jt_fail(-EINVAL, "usage: jouletap mark %s", forms[verb].usage);
    else if (verb == WORK)
        status = parse_amount(call->operands[1], &amount);
    if (status < 0)
        return jt_call_misused(call, status);

    const char *name = call->operands[call->operand_count - 1];
    char found[JT_SEGMENT_PATH_MAX];
    const char *path = jt_segment_of_run(found);
    /* A script's shell has what it starts with '&' ignore interrupts. */
    const struct jt_script_shell shell = {getppid(), signal(SIGINT, SIG_IGN) == SIG_IGN};
    struct jt_marker *marker = path ? jt_script_borrow(path, shell, jt_now(NULL)) : NULL;

    /* A script runs the same whether or not it is measured. */
    if (!marker)
        return 0;
    if (verb == BEGIN)
        jt_marker_begin(marker, name, jt_now(NULL));
    else if (verb == END)
        jt_marker_end(marker, name, jt_now(NULL));
    else if (verb == WORK)
        jt_marker_work(marker, amount, name);
    else
        jt_marker_phase(marker, name, jt_now(NULL));
    jt_script_put_back(marker);
    return 0;
}

static const struct jt_option *const options[] = {NULL};

static const struct jt_example examples[] = {
    {"jouletap mark configure; ./configure; jouletap mark build; make",
     "Each phase lasts until the next"},
    {"jouletap mark begin tests; make check; jouletap mark end tests", "Regions can nest"},
    {"jouletap mark work 250 file", "Gives the open region's joules per file"},
    {0},
};

const struct jt_command jt_mark_command = {
    .name = "mark",
    .summary = "Mark a phase of a script that runs under 'jouletap run'",
    .operands = "PHASE | begin NAME | end NAME | work AMOUNT UNIT",
    .options = options,
    .examples = examples,
    .main = mark_main,
};

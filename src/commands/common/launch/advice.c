#include "commands/common/launch/advice.h"

#include "commands/common/launch/reach.h"
#include "library/base/path.h"
#include "library/base/text.h"

#include <stdio.h>
#include <unistd.h>

#define WRAPPER "jouletap run -o job --"
#define SHELLS "sh bash dash zsh ksh csh tcsh "
/* These take a script, or a module. Flux starts its commands through the last. */
#define INTERPRETERS SHELLS "python python3 py-runner.py "
/* These take options and operands of their own, and then a command. */
#define PREFIXES                                                                                   \
    "env time timeout nice nohup stdbuf setsid ionice chrt taskset numactl hwloc-bind likwid-pin " \
    "perf strace sudo jouletap exec export if then elif else while until do { ! "

enum {
    LONGEST_PART = 2000,
    DEEPEST_SHELL = 4,
};

/* ---- A launcher's own words ----------------------------------------------------------------- */

/* How many words name one of the programs: 0, 1, or 2 with a subcommand. */
static size_t match(char *const *words, const char *programs)
{
    char phrase[64];

    if (jt_is_program(words[0], programs))
        return 1;
    if (!words[1])
        return 0;

    int length = snprintf(phrase, sizeof phrase, "%s/%s", jt_file_name(words[0]), words[1]);

    return length < (int)sizeof phrase && jt_is_listed(phrase, (size_t)length, programs) ? 2 : 0;
}

static bool submits(char *const *words)
{
    for (const struct jt_batch_system *system = jt_batch_systems; system->id; system++)
        if (match(words, system->programs))
            return true;
    return false;
}

static bool launches(char *const *words)
{
    for (const struct jt_launcher *launcher = jt_launchers; launcher->name; launcher++)
        if (match(words, launcher->programs))
            return true;
    return submits(words);
}

static const char *quoted(struct jt_arena *arena, char *const *first, char *const *end)
{
    char **words = NULL;
    size_t count = 0;

    while (first < end)
        jt_words_add(&words, &count, arena, *first++);
    return words ? jt_text_command(arena, words, LONGEST_PART) : "";
}

static const char *with_wrapper(struct jt_arena *arena, const struct jt_launcher *launcher,
                                char *const *words, char *const *program)
{
    const char *option = launcher->runs_python ? "--no-python " : "";

    if (!*program)
        return jt_text(arena, "%s ... %s" WRAPPER " PROGRAM", words[0], option);
    if (jt_is_program(*program, "jouletap "))
        return jt_text_command(arena, words, LONGEST_PART);

    bool script = launcher->runs_python && jt_text_ends_with(*program, ".py");

    return jt_text(arena, "%s%s %s" WRAPPER " %s%s",
                   jt_after(words[0], "torch.") ? "python -m " : "", quoted(arena, words, program),
                   script ? option : "", script ? "python " : "",
                   jt_text_command(arena, program, LONGEST_PART));
}

const char *jt_launcher_for_all_nodes(struct jt_arena *arena, const struct jt_invocation *call,
                                      bool leaves)
{
    const struct jt_launcher *chosen = NULL;
    char *const *program = NULL;

    if (submits(call->words))
        return "LAUNCHER " WRAPPER " PROGRAM, inside the job";
    /* Of those that share a name, the one that knows most of the options is likeliest. */
    for (const struct jt_launcher *launcher = jt_launchers; launcher->name; launcher++) {
        struct jt_invocation options = *call;

        options.words += match(call->words, launcher->programs);
        if (options.words == call->words)
            continue;

        struct jt_launch_line line = jt_read_launch_line(launcher, &options, arena);

        leaves |= line.may_leave;
        if (!chosen || line.program > program) {
            chosen = launcher;
            program = line.program;
        }
    }
    return chosen && leaves ? with_wrapper(arena, chosen, call->words, program) : NULL;
}

/* As in "bash -ec LINE" and "python -c CODE". */
static bool is_followed_by_code(const char *option)
{
    return option[1] != '-' && strchr(option, 'c');
}

char *const *jt_launcher_in(char *const *words)
{
    while (*words && !launches(words)) {
        if (!jt_is_program(*words, INTERPRETERS))
            return NULL;
        while (*++words && **words == '-')
            if (is_followed_by_code(*words))
                return NULL;
    }
    return *words ? words : NULL;
}

/* ---- A command that is yet to run ----------------------------------------------------------- */

struct launcher_search {
    struct jt_arena *arena;
    char **environment; /* ours, and all that the command has assigned so far */
    size_t variable_count;
    int depth;
};

static const char *search_line(struct launcher_search *search, const char *line);

/* The line in "bash -ec LINE", or NULL. */
static const char *line_for_shell(char *const *words)
{
    if (!jt_is_program(*words, SHELLS))
        return NULL;
    while (*++words && **words == '-')
        if (is_followed_by_code(*words))
            return words[1];
    return NULL;
}

static bool is_assignment(const char *word)
{
    return *word != '-' && word[strcspn(word, "=/")] == '=';
}

static void assign(struct launcher_search *search, char *assignment)
{
    size_t length = strcspn(assignment, "=") + 1;

    for (size_t i = 0; i < search->variable_count; i++) {
        if (strncmp(search->environment[i], assignment, length) == 0) {
            search->environment[i] = assignment;
            return;
        }
    }
    jt_words_add(&search->environment, &search->variable_count, search->arena, assignment);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_SHELL
static const char *search_command(struct launcher_search *search, char *const *words)
{
    for (bool prefixed = false; *words; words++) {
        char *word = *words;
        const char *line = line_for_shell(words);
        struct jt_invocation call = {jt_launcher_in(words), search->environment, "."};

        if (line)
            return search_line(search, line);
        if (is_assignment(word))
            assign(search, word);
        else if (call.words)
            return jt_launcher_for_all_nodes(search->arena, &call, false);
        else if (jt_is_program(word, PREFIXES))
            prefixed = true;
        else if (!prefixed || jt_invocation_can_run(&call, search->arena, word))
            break;
    }
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion)
static const char *search_line(struct launcher_search *search, const char *line)
{
    const char *instead = NULL;

    if (search->depth == DEEPEST_SHELL)
        return NULL;
    search->depth++;
    for (char **words; !instead && (words = jt_next_shell_command(&line, search->arena));)
        instead = search_command(search, words);
    search->depth--;
    return instead;
}

const char *jt_command_for_all_nodes(struct jt_arena *arena, char *const *words)
{
    struct launcher_search search = {.arena = arena};

    jt_words_add(&search.environment, &search.variable_count, arena, (char *)""); /* never none */
    for (char **entry = environ; *entry; entry++)
        jt_words_add(&search.environment, &search.variable_count, arena, *entry);
    return search.environment ? search_command(&search, words) : NULL;
}

const char *jt_line_for_all_nodes(struct jt_arena *arena, const char *shell_line)
{
    const char *const words[] = {"sh", "-c", shell_line, NULL};

    return jt_command_for_all_nodes(arena, (char *const *)words);
}

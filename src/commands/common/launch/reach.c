#include "commands/common/launch/reach.h"

#include "library/base/sysroot.h"
#include "library/base/text.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define DIGITS "0123456789"
#define HOST_ENDS ":, \t\r\n#"

enum {
    LARGEST_HOST_FILE = 1 << 20 /* far more than one node's lines */
};

/* ---- Hosts ---------------------------------------------------------------------------------- */

/* With or without its domain, and whatever follows the name. */
static bool is_this_host(const char *host)
{
    struct utsname machine = {0};
    size_t length = strcspn(host, "." HOST_ENDS);

    uname(&machine);
    return jt_is_listed(host, length, "localhost 127 ") ||
           (length == strcspn(machine.nodename, ".") && !strncmp(host, machine.nodename, length));
}

/* "localhost:4,n2", or LSF's "n1 4 n2 4". */
static bool lists_another_host(const char *list)
{
    for (size_t length; *list; list += length + (list[length] != '\0')) {
        length = strcspn(list, ", ");
        if (strspn(list, DIGITS) < length && !is_this_host(list))
            return true;
    }
    return false;
}

/* A pipe is left for the launcher to read. */
static bool file_may_list_another_host(const char *path)
{
    JT_SCRATCH(arena);
    struct stat facts;
    char *text = NULL;
    bool another = stat(path, &facts) < 0 || !S_ISREG(facts.st_mode) ||
                   facts.st_size > LARGEST_HOST_FILE ||
                   jt_path_whole(&text, &arena, "", "%s", path) < 0;

    for (const char *line = text; !another && *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\r\n");
        another = *line && *line != '#' && !is_this_host(line);
    }
    return another;
}

/* ---- Settings ------------------------------------------------------------------------------- */

/* `name` ends at any "=". */
static bool is_named(const char *name, const char *list)
{
    return jt_is_listed(name, strcspn(name, "="), list);
}

static bool setting_may_leave(const struct jt_invocation *call, struct jt_arena *arena,
                              const struct jt_host_settings *hosts, const char *name,
                              const char *value)
{
    if (!*value || jt_equal(value, "none"))
        return false;
    if (is_named(name, hosts->lists))
        return lists_another_host(value);
    if (is_named(name, hosts->files))
        return file_may_list_another_host(jt_invocation_path(call, arena, value));
    if (is_named(name, hosts->counts))
        return !jt_is_listed(value, strlen(value), "1 1:1 ");
    if (is_named(name, hosts->mappings))
        return strcasestr(value, "file=");
    return is_named(name, hosts->others);
}

static bool environment_may_leave(const struct jt_invocation *call, struct jt_arena *arena,
                                  const struct jt_host_settings *hosts)
{
    for (char *const *entry = call->environment; *entry; entry++) {
        const char *name = *entry, *equals = strchr(name, '=');

        if (jt_after(name, "OMPI_MCA_") || jt_after(name, "PRTE_MCA_"))
            name += strlen("OMPI_MCA_");
        if (equals && setting_may_leave(call, arena, hosts, name, equals + 1))
            return true;
    }
    return false;
}

static const char *variable(const struct jt_invocation *call, const char *name)
{
    return jt_or_empty(jt_invocation_variable(call, name));
}

static bool is_in_slurm_job_of_this_node(const struct jt_invocation *call)
{
    return jt_equal(variable(call, "SLURM_JOB_NUM_NODES"), "1") &&
           (*variable(call, "SLURMD_NODENAME") ||
            is_this_host(variable(call, "SLURM_JOB_NODELIST")));
}

static bool allocation_may_leave(const struct jt_invocation *call, struct jt_arena *arena)
{
    for (const struct jt_batch_system *system = jt_batch_systems; system->id; system++)
        if (environment_may_leave(call, arena, &system->hosts))
            return true;
    return *variable(call, "SLURM_JOB_ID") && !is_in_slurm_job_of_this_node(call);
}

static bool may_leave_unasked(const struct jt_invocation *call, struct jt_arena *arena,
                              const struct jt_launcher *launcher)
{
    return launcher->reach == JT_REACH_ANY_NODE ||
           (launcher->reach == JT_REACH_SLURM && !is_in_slurm_job_of_this_node(call)) ||
           (launcher->reach == JT_REACH_ALLOCATION && allocation_may_leave(call, arena)) ||
           environment_may_leave(call, arena, &launcher->hosts);
}

/* ---- Options -------------------------------------------------------------------------------- */

/* For a word that follows an option, of which it is not known whether it takes a value. */
static bool is_a_program(const struct jt_invocation *call, struct jt_arena *arena, const char *word)
{
    return jt_text_ends_with(word, ".py") || jt_invocation_can_run(call, arena, word);
}

/* Reads up to the program, and returns that. */
static char *const *read_options(const struct jt_invocation *call, struct jt_arena *arena,
                                 const struct jt_launcher *launcher, char *const *word,
                                 bool *may_leave)
{
    while (*word && **word == '-') {
        const char *name = *word + (jt_after(*word, "--") && (*word)[2]);
        const char *equals = strchr(name, '='), *value = equals ? equals + 1 : "";

        word++;
        if (jt_equal(name, "--"))
            break;
        if (is_named(name, launcher->pairs) && word[0] && word[1]) {
            name = *word++;
            value = *word++;
        } else if (!equals && *word && **word != '-') {
            value = *word;
            word += is_named(name, launcher->valued) || !is_a_program(call, arena, value);
        }
        *may_leave |= setting_may_leave(call, arena, &launcher->hosts, name, value);
    }
    return word;
}

struct jt_launch_line jt_read_launch_line(const struct jt_launcher *launcher,
                                          const struct jt_invocation *invocation,
                                          struct jt_arena *arena)
{
    char *const *words = invocation->words;
    struct jt_launch_line line = {.may_leave = may_leave_unasked(invocation, arena, launcher)};

    line.program = read_options(invocation, arena, launcher, words, &line.may_leave);
    /* "-n 1 ./ocean : -host n2 ./ice" */
    for (char *const *word = line.program; *word; word++)
        if (jt_equal(*word, ":"))
            read_options(invocation, arena, launcher, word + 1, &line.may_leave);
    line.may_leave &= !*words || !jt_is_listed(*words, strlen(*words), "--version -V --help ");
    return line;
}

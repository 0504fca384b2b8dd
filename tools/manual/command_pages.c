/* Section 1: jouletap, and a page for each command. */
#include "manual/manual.h"

static void write_option(struct jt_manual *manual, const struct jt_option *option)
{
    struct jt_arena *arena = manual->arena;
    const char *tag = jt_text(arena, "\\fB%s\\fR", jt_roff_literal(manual, option->name));

    if (option->alias)
        tag = jt_text(arena, "\\fB%s\\fR, %s", jt_roff_literal(manual, option->alias), tag);
    if (option->value)
        tag = jt_text(arena, "%s \\fI%s\\fR", tag, jt_roff_literal(manual, option->value));
    jt_manual_line(manual, ".TP\n%s\n%s.", tag, jt_roff_literal(manual, option->help));
}

static void write_example(struct jt_manual *manual, const struct jt_example *example)
{
    jt_manual_line(manual, ".TP\n%s\n.B %s", jt_roff_literal(manual, example->purpose),
                   jt_roff_literal(manual, example->line));
}

static void write_exit_status(struct jt_manual *manual, const struct jt_command *command)
{
    jt_manual_line(manual, ".SH EXIT STATUS");
    if (command->wraps)
        jt_manual_line(manual,
                       "That of the command; %d if jouletap failed, %d if the command could not\n"
                       "be executed, and %d if it was not found.",
                       JT_EXIT_WRAPPER_FAILED, JT_EXIT_CANNOT_EXECUTE, JT_EXIT_NOT_FOUND);
    else
        jt_manual_line(manual, "0; %d after a failure, and %d after a mistake in the arguments.",
                       JT_EXIT_FAILED, JT_EXIT_USAGE);
}

static void write_references(struct jt_manual *manual, int section)
{
    jt_manual_line(manual, ".SH SEE ALSO\n.BR jouletap (%d)\n.PP", section);
    jt_manual_line(manual, "The whole manual is installed with jouletap, and begins at\n"
                           ".IR share/doc/jouletap/README.md .");
}

static void write_command(struct jt_manual *manual, const struct jt_command *command)
{
    const char *name = jt_text(manual->arena, "jouletap-%s", command->name);

    jt_roff_begin(manual, name, 1, name, command->summary);
    jt_manual_line(manual, ".SH SYNOPSIS\n.B jouletap %s\n%s", command->name,
                   jt_roff_literal(manual, jt_help_arguments(manual->arena, command)));
    jt_manual_line(manual, ".SH OPTIONS");
    for (size_t i = 0; command->options[i]; i++)
        write_option(manual, command->options[i]);
    write_option(manual, &jt_help_option);
    write_exit_status(manual, command);
    jt_manual_line(manual, ".SH EXAMPLES");
    for (const struct jt_example *example = command->examples; example->line; example++)
        write_example(manual, example);
    write_references(manual, 1);
}

/* The rows "| `NAME` | Meaning |" under the heading of docs/command.md. */
static void write_variables(struct jt_manual *manual)
{
    static const char path[] = "docs/command.md";
    char **line = jt_manual_read(manual, path);

    while (*line && !jt_equal(*line, "## Variables"))
        line++;
    if (!*line)
        jt_manual_fail(path, "has no heading '## Variables'");
    jt_manual_line(manual, ".SH ENVIRONMENT");
    while (*++line && **line != '#') {
        char *border = jt_after(*line, "| `") ? strstr(*line, " | ") : NULL;

        if (!border || !jt_text_ends_with(border + strlen(" | "), " |"))
            continue;
        border[strlen(border) - strlen(" |")] = '\0';
        *border = '\0';
        jt_manual_line(manual, ".TP\n%s\n%s.", jt_roff_prose(manual, *line + strlen("| ")),
                       jt_roff_prose(manual, border + strlen(" | ")));
    }
}

static void write_overview(struct jt_manual *manual)
{
    jt_roff_begin(manual, "jouletap", 1, "jouletap", JT_DESCRIPTION);
    jt_manual_line(manual, ".SH SYNOPSIS\n.B jouletap\nCOMMAND [OPTION...]");
    jt_manual_line(manual, ".SH DESCRIPTION\n" JT_MOTTO);
    for (size_t i = 0; jt_commands[i]; i++)
        jt_manual_line(manual, ".TP\n.BR jouletap\\-%s (1)\n%s.", jt_commands[i]->name,
                       jt_roff_literal(manual, jt_commands[i]->summary));
    jt_manual_line(manual, ".SH OPTIONS");
    write_option(manual, &jt_help_option);
    write_option(manual, &jt_version_option);
    write_variables(manual);
    jt_manual_line(manual, ".SH EXAMPLES");
    for (size_t i = 0; jt_commands[i]; i++)
        write_example(manual, &jt_commands[i]->examples[0]);
    write_references(manual, 3);
}

void jt_manual_write_commands(struct jt_manual *manual)
{
    write_overview(manual);
    for (size_t i = 0; jt_commands[i]; i++)
        write_command(manual, jt_commands[i]);
}

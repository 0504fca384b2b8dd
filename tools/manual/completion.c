/* Completion for bash and zsh: each shell's script, with the commands' tables filled in. */
#include "manual/manual.h"

/* What a value can be is told by the word that stands for it in the help. */
static const struct completer {
    const char *word, *bash, *zsh;
} completers[] = {
    {"RECORDING", "-f", "_files"}, {"FILE", "-f", "_files"},      {"OUT", "-f", "_files"},
    {"PATH", "-f", "_files"},      {"FOLDER", "-d", "_files -/"}, {"USER", "-u", "_users"},
    {"GROUP", "-g", "_groups"},
};

static const struct completer *find_completer(const char *words)
{
    static const struct completer none = {"", "-W ''", " "};

    for (size_t i = 0; i < JT_COUNT(completers); i++) {
        const char *found = strstr(words, completers[i].word);

        if (found && (found == words || strchr(" [|", found[-1])))
            return &completers[i];
    }
    return &none;
}

/* Those in lower case, which stand for themselves. */
static const char *keywords_of(struct jt_arena *arena, const char *operands)
{
    const char *keywords = "";

    for (size_t length; *operands; operands += length + strspn(operands + length, " |")) {
        length = strcspn(operands, " |");
        if (*operands >= 'a' && *operands <= 'z')
            keywords =
                jt_text_join(arena, keywords, " ", jt_text(arena, "%.*s", (int)length, operands));
    }
    return keywords;
}

static const struct completer *operand_completer(struct jt_arena *arena,
                                                 const struct jt_command *command)
{
    const char *operands = jt_or_empty(command->operands);
    const char *keywords = keywords_of(arena, operands);
    struct completer *made = *keywords ? jt_arena_alloc(arena, sizeof *made) : NULL;

    if (!made)
        return find_completer(operands);
    made->bash = jt_text(arena, "-W '%s'", keywords);
    made->zsh = jt_text(arena, "(%s)", keywords);
    return made;
}

/* A copy with a backslash before each of the characters `special`. */
static const char *escaped(struct jt_arena *arena, const char *text, const char *special)
{
    const char *copy = "";

    for (; *text; text++)
        copy = jt_text(arena, "%s%s%c", copy, strchr(special, *text) ? "\\" : "", *text);
    return copy;
}

/* As one word, for either shell. */
static const char *quoted(struct jt_arena *arena, const char *text)
{
    return jt_text(arena, "\"%s\"", escaped(arena, text, "\"\\$`"));
}

static void write_bash_option(struct jt_manual *manual, const struct jt_option *option)
{
    const char *values = option->value ? find_completer(option->value)->bash : "";

    if (option->alias)
        jt_manual_line(manual, "        values[%s]=\"%s\"", option->alias, values);
    jt_manual_line(manual, "        values[%s]=\"%s\"", option->name, values);
}

static void write_bash(struct jt_manual *manual)
{
    const char *names = "";

    for (size_t i = 0; jt_commands[i]; i++) {
        const struct jt_command *command = jt_commands[i];

        names = jt_text_join(manual->arena, names, " ", command->name);
        jt_manual_line(manual, "    %s)\n        values=()", command->name);
        jt_manual_line(manual, "        operands=\"%s\"",
                       command->wraps ? "wrapped"
                                      : operand_completer(manual->arena, command)->bash);
        for (size_t j = 0; command->options[j]; j++)
            write_bash_option(manual, command->options[j]);
        write_bash_option(manual, &jt_help_option);
        jt_manual_line(manual, "        ;;");
    }
    jt_manual_line(manual, "    '' | help)\n        operands=\"-W '%s'\"", names);
    write_bash_option(manual, &jt_help_option);
    write_bash_option(manual, &jt_version_option);
    jt_manual_line(manual, "        ;;");
}

/* `name` is the option's own or its alias, and `joint` what _arguments has after it for a value. */
static void write_zsh_spelling(struct jt_manual *manual, const struct jt_option *option,
                               const char *name, const char *joint)
{
    struct jt_arena *arena = manual->arena;
    const char *spec = jt_text(arena, "*%s%s[%s]", name, option->value ? joint : "",
                               escaped(arena, option->help, "[]\\"));

    for (const char *rest = jt_or_empty(option->value); *rest; rest += strspn(rest, " ")) {
        const char *word = jt_text(arena, "%.*s", (int)strcspn(rest, " "), rest);

        spec =
            jt_text(arena, "%s:%s:%s", spec, escaped(arena, word, ":"), find_completer(word)->zsh);
        rest += strcspn(rest, " ");
    }
    jt_manual_line(manual, "        %s", quoted(arena, spec));
}

static void write_zsh_option(struct jt_manual *manual, const struct jt_option *option)
{
    if (option->alias)
        write_zsh_spelling(manual, option, option->alias, "+");
    write_zsh_spelling(manual, option, option->name, "=");
}

static void write_zsh(struct jt_manual *manual)
{
    struct jt_arena *arena = manual->arena;

    for (size_t i = 0; jt_commands[i]; i++) {
        const struct jt_command *command = jt_commands[i];

        jt_manual_line(manual, "summaries+=(%s)",
                       quoted(arena, jt_text(arena, "%s:%s", command->name, command->summary)));
        jt_manual_line(manual, "if [[ $words[2] == %s ]]; then\n    specs=(", command->name);
        if (command->wraps)
            jt_manual_line(manual, "        -A '-*' '*:::command:_normal'");
        else if (command->operands)
            jt_manual_line(manual, "        '*:operand:%s'",
                           operand_completer(arena, command)->zsh);
        for (size_t j = 0; command->options[j]; j++)
            write_zsh_option(manual, command->options[j]);
        write_zsh_option(manual, &jt_help_option);
        jt_manual_line(manual, "    )\nfi");
    }
    jt_manual_line(manual, "universal=(");
    write_zsh_option(manual, &jt_help_option);
    write_zsh_option(manual, &jt_version_option);
    jt_manual_line(manual, ")");
}

static void fill(struct jt_manual *manual, const char *script, const char *output,
                 void (*write_tables)(struct jt_manual *))
{
    jt_manual_begin(manual, output);
    for (char **line = jt_manual_read(manual, script); *line; line++) {
        if (jt_text_ends_with(*line, "# The build puts the commands here."))
            write_tables(manual);
        else
            jt_manual_line(manual, "%s", *line);
    }
}

void jt_manual_write_completion(struct jt_manual *manual)
{
    fill(manual, "tools/manual/completion.bash", "jouletap.bash", write_bash);
    fill(manual, "tools/manual/completion.zsh", "_jouletap", write_zsh);
}

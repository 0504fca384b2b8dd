#include "commands/common/command.h"

#include "library/base/error.h"
#include "library/base/suggest.h"
#include "library/base/text.h"

#include <errno.h>

struct jt_given_option {
    const struct jt_option *option;
    const char *value;
};

const struct jt_option jt_help_option = {"--help", "-h", NULL, "Show this help"};
const struct jt_option jt_version_option = {"--version", "-V", NULL, "Show the version"};

static const struct jt_option *const universal[] = {&jt_help_option, &jt_version_option, NULL};

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0';
}

/* Whether `word` is "--name", "--name=VALUE", "-a" or "-aVALUE". Sets `attached` to that value. */
static bool spells(const char *word, const struct jt_option *option, const char **attached)
{
    const char *rest = jt_after(word, option->name);

    if (rest && (*rest == '\0' || *rest == '=')) {
        *attached = *rest ? rest + 1 : NULL;
        return true;
    }
    rest = option->alias ? jt_after(word, option->alias) : NULL;
    *attached = rest && *rest ? rest : NULL;
    return rest && (*rest == '\0' || option->value);
}

static const struct jt_option *find_in(const struct jt_option *const *options, const char *word,
                                       const char **attached)
{
    while (*options && !spells(word, *options, attached))
        options++;
    return *options;
}

/* Among the options of all of `commands`. */
static const struct jt_option *find_option(const struct jt_command *const *commands,
                                           const char *word, const char **attached)
{
    const struct jt_option *option = find_in(universal, word, attached);

    for (; !option && *commands; commands++)
        option = find_in((*commands)->options, word, attached);
    return option;
}

/* Single letters say too little for a distance, so they stand for the name that they begin. */
static void offer_options(struct jt_suggestion *suggestion, const struct jt_option *const *options)
{
    const char *typed = suggestion->typed;

    for (; *options; options++)
        if (strlen(typed) > 2 || (*options)->name[2] == typed[1])
            jt_suggestion_offer(suggestion, (*options)->name);
}

static int refuse_option(struct jt_call *call, const struct jt_command *const *commands,
                         const char *word)
{
    struct jt_suggestion suggestion = {
        .typed = jt_text(&call->arena, "%.*s", (int)strcspn(word, "="), word)};

    for (; *commands; commands++)
        offer_options(&suggestion, (*commands)->options);
    offer_options(&suggestion, universal);
    if (!suggestion.nearest)
        return jt_fail(-ENOENT, "no option named '%s'; '--help' lists them", suggestion.typed);
    return jt_suggestion_fail(&suggestion, "option");
}

/* How many words the option's value has, as in "NAME VALUES". */
static size_t value_words(const struct jt_option *option)
{
    if (!option->value)
        return 0;
    return strchr(option->value, ' ') ? 2 : 1;
}

/* Takes the option at `*next`, with its value. */
static int take_option(struct jt_call *call, const struct jt_command *const *commands, char ***next)
{
    const char *word = *(*next)++, *value = NULL;
    const struct jt_option *option = find_option(commands, word, &value);

    if (!option)
        return refuse_option(call, commands, word);
    if (!option->value && value)
        return jt_fail(-EINVAL, "%s takes no value", option->name);
    for (size_t taken = value != NULL; taken < value_words(option); taken++, ++*next) {
        if (!**next || jt_after(**next, "--"))
            return jt_fail(-EINVAL, "%s needs a value: %s %s", word, word, option->value);
        value = value ? jt_text(&call->arena, "%s %s", value, **next) : **next;
    }
    if (value && !*value)
        return jt_fail(-EINVAL, "the %s of %s is empty", option->value, option->name);
    call->given[call->given_count++] = (struct jt_given_option){option, jt_or_empty(value)};
    return 0;
}

static const struct jt_command *find_command(const struct jt_command *const *commands,
                                             const char *name)
{
    while (*commands && !jt_equal((*commands)->name, name))
        commands++;
    return *commands;
}

/* The word that should name the command: the first that is not an option or its value. */
static char **find_command_word(const struct jt_command *const *commands, char **word)
{
    for (; *word && is_option(*word) && !jt_equal(*word, "--"); word++) {
        const char *attached = NULL;
        const struct jt_option *option = find_option(commands, *word, &attached);

        /* An unknown option is about to be refused. The word after it may be its value. */
        size_t words = option ? value_words(option) : word[1] && !find_command(commands, word[1]);

        for (size_t i = attached != NULL; i < words && word[1] && !jt_after(word[1], "--"); i++)
            word++;
    }
    return word;
}

static int refuse_command(struct jt_call *call, const struct jt_command *const *commands,
                          char **word)
{
    struct jt_suggestion suggestion = {.typed = *word};

    for (; *commands; commands++)
        jt_suggestion_offer(&suggestion, (*commands)->name);
    if (!jt_equal(*word, "--") && suggestion.distance <= 2)
        return jt_suggestion_fail(&suggestion, "command");
    return jt_fail(-ENOENT, "no command named '%.100s'; did you mean 'jouletap run %s'?", *word,
                   jt_text_command(&call->arena, word, 100));
}

/* The options before a word that names no command, which may yet ask for help. */
static int parse_without_command(struct jt_call *call, const struct jt_command *const *commands,
                                 char **next, char **command_word)
{
    while (next < command_word) {
        int status = take_option(call, commands, &next);

        if (status < 0)
            return status;
    }
    if (*command_word && jt_equal(*command_word, "help")) {
        call->command = command_word[1] ? find_command(commands, command_word[1]) : NULL;
        call->given[call->given_count++] = (struct jt_given_option){&jt_help_option, ""};
        return 0;
    }
    return *command_word ? refuse_command(call, commands, command_word) : 0;
}

int jt_call_parse(struct jt_call *call, const struct jt_command *const *commands, char **arguments)
{
    size_t count = 0;

    while (arguments[count])
        count++;
    call->given = jt_arena_alloc(&call->arena, (count + 1) * sizeof *call->given);
    call->operands = jt_arena_alloc(&call->arena, (count + 1) * sizeof *call->operands);
    if (!call->given || !call->operands)
        return jt_fail_memory();

    char **command_word = find_command_word(commands, arguments);

    call->command = *command_word ? find_command(commands, *command_word) : NULL;
    if (!call->command)
        return parse_without_command(call, commands, arguments, command_word);

    const struct jt_command *const chosen[] = {call->command, NULL};
    bool options_ended = false;
    int status = 0;

    for (char **next = arguments; *next && status == 0;) {
        if (next == command_word) {
            next++;
        } else if (options_ended || !is_option(*next)) {
            options_ended |= call->command->wraps;
            call->operands[call->operand_count++] = *next++;
        } else if (jt_equal(*next, "--")) {
            options_ended = true;
            next++;
        } else {
            status = take_option(call, chosen, &next);
        }
    }
    if (status == 0 && call->operand_count > 0 && !call->command->operands)
        return jt_fail(-EINVAL, "%s takes only options, not '%.100s'", call->command->name,
                       call->operands[0]);
    return status;
}

const char *jt_call_option(const struct jt_call *call, const struct jt_option *option)
{
    for (size_t i = call->given_count; i-- > 0;)
        if (call->given[i].option == option)
            return call->given[i].value;
    return NULL;
}

const char **jt_call_options(struct jt_call *call, const struct jt_option *option, size_t *count)
{
    const char **values = jt_arena_alloc(&call->arena, call->given_count * sizeof *values);

    *count = 0;
    for (size_t i = 0; values && i < call->given_count; i++)
        if (call->given[i].option == option)
            values[(*count)++] = call->given[i].value;
    return values;
}

int jt_call_misused(struct jt_call *call, int status)
{
    call->misused = status != -ENOMEM;
    return status;
}

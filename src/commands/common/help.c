#include "commands/common/command.h"

#include "library/base/text.h"
#include "output/table.h"

static void add_option(struct jt_table *table, const struct jt_option *option)
{
    struct jt_arena *arena = table->page->arena;
    const char *names = option->alias ? jt_text(arena, "%s, %s", option->alias, option->name)
                                      : jt_text(arena, "    %s", option->name);

    jt_table_row(table);
    jt_table_cell(table, JT_LITERAL, "%s",
                  jt_text_join(arena, names, " ", jt_or_empty(option->value)));
    jt_table_cell(table, JT_PLAIN, "%s", option->help);
}

static void print_example(const struct jt_page *page, const struct jt_example *example)
{
    jt_print(page, JT_FAINT, "  # %s\n", example->purpose);
    jt_print(page, JT_LITERAL, "  %s\n", example->line);
}

const char *jt_help_arguments(struct jt_arena *arena, const struct jt_command *command)
{
    return jt_text_join(arena, command->options[0] ? "[OPTION...]" : "", " ",
                        jt_or_empty(command->operands));
}

void jt_help_overview(const struct jt_page *page, const struct jt_command *const *commands)
{
    struct jt_table table = {.page = page, .layout = "  <  <"};

    jt_print(page, JT_PLAIN, JT_MOTTO "\n");
    jt_print_heading(page, "Usage");
    jt_print(page, JT_PLAIN, "  jouletap COMMAND [OPTION...]\n");
    jt_print(page, JT_PLAIN, "  jouletap [COMMAND] --help\n");
    jt_print(page, JT_PLAIN, "  jouletap --version\n");
    jt_print_heading(page, "Commands");
    for (size_t i = 0; commands[i]; i++) {
        jt_table_pair(&table, JT_LITERAL, commands[i]->name, commands[i]->summary);
    }
    jt_table_print(&table);
    jt_print_heading(page, "Examples");
    for (size_t i = 0; commands[i]; i++)
        print_example(page, &commands[i]->examples[0]);
}

void jt_help_command(const struct jt_page *page, const struct jt_command *command)
{
    struct jt_table table = {.page = page, .layout = "  <  <"};

    jt_print(page, JT_PLAIN, "%s.\n", command->summary);
    jt_print_heading(page, "Usage");
    jt_print(page, JT_PLAIN, "  jouletap %s %s\n", command->name,
             jt_help_arguments(page->arena, command));
    jt_print_heading(page, "Options");
    for (size_t i = 0; command->options[i]; i++)
        add_option(&table, command->options[i]);
    add_option(&table, &jt_help_option);
    jt_table_print(&table);
    jt_print_heading(page, "Examples");
    for (const struct jt_example *example = command->examples; example->line; example++)
        print_example(page, example);
}

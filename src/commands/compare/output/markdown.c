/* For a pull request or a CI summary: CommonMark, with GitHub's tables. */
#include "commands/compare/output/compare.h"
#include "library/base/text.h"

static const char *escaped(struct jt_arena *arena, const char *text)
{
    text = jt_text_printable(arena, text, true);

    char *copy = jt_arena_alloc(arena, 2 * strlen(text) + 1), *end = copy;

    if (!copy)
        return "";
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|&~$#!@", *text))
            *end++ = '\\';
        *end++ = *text;
    }
    return copy;
}

static void print_row(const struct jt_table *table, size_t row, const char *command)
{
    struct jt_arena *arena = table->page->arena;
    FILE *stream = table->page->stream;
    size_t cell = 1;

    fprintf(stream, "| %s | %s |", escaped(arena, jt_table_text(table, row, 0, NULL)),
            escaped(arena, command));
    for (size_t i = 0; i < JT_COMPARISON_FIGURES; i++, cell += 2)
        if (*jt_table_text(table, 0, cell, NULL))
            fprintf(stream, " %s |",
                    escaped(arena, jt_text_join(arena, jt_table_text(table, row, cell, NULL), " ",
                                                jt_table_text(table, row, cell + 1, NULL))));
    fprintf(stream, " %s |\n", jt_table_text(table, row, cell, NULL));
}

void jt_comparison_markdown(const struct jt_page *page, const struct jt_comparison *comparison)
{
    struct jt_arena *arena = page->arena;
    struct jt_table figures = jt_comparison_table(page, comparison);
    struct jt_table costs = jt_comparison_costs(page, comparison);
    struct jt_table verdicts = jt_comparison_verdicts(page, comparison);

    if (arena->exhausted)
        return;
    for (size_t i = 0; i < verdicts.row_count; i++)
        fprintf(page->stream, "**%s**\n\n", escaped(arena, jt_table_text(&verdicts, i, 0, NULL)));
    fprintf(page->stream, "%s:\n\n", escaped(arena, jt_comparison_scope(page, comparison)));
    print_row(&figures, 0, "command");
    fputs("|:--|:--|", page->stream);
    for (size_t i = 0; i < JT_COMPARISON_FIGURES; i++)
        fputs(*jt_table_text(&figures, 0, 1 + 2 * i, NULL) ? "--:|" : "", page->stream);
    fputs("--:|\n", page->stream);
    for (size_t i = 0; i < comparison->count; i++)
        print_row(&figures, i + 1, jt_candidate_line(arena, &comparison->candidates[i]));
    fprintf(page->stream, "\n%s.\n", escaped(arena, jt_comparison_extent(page, comparison)));
    for (size_t i = 0; i < costs.row_count; i++)
        fprintf(page->stream, "%s- %s\n", i ? "" : "\n",
                escaped(arena, jt_text_join(arena, jt_table_text(&costs, i, 0, NULL), ": ",
                                            jt_table_text(&costs, i, 1, NULL))));
    for (size_t i = 0; i < comparison->warning_count; i++)
        fprintf(page->stream, "%s- **%s**: %s\n", i ? "" : "\n", comparison->warnings[i].kind,
                escaped(arena, comparison->warnings[i].text));
}

#include "commands/common/bar.h"

#include "library/base/text.h"
#include "output/page.h"

#include <unistd.h>

#define ERASE_REST "\033[K"
/* A line that wrapped could not be drawn over. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

enum {
    CELLS = 24
};

static struct {
    int cells;
    char words[256]; /* "" while there is no bar */
} shown;

static void draw(void)
{
    JT_SCRATCH(arena);
    char line[2048] = ""; /* holds the words even if each byte becomes \xNN */
    FILE *stream = fmemopen(line, sizeof line - 1, "w"); /* to be drawn in one piece */
    struct jt_page page = jt_page_for(STDERR_FILENO, stream, &arena);
    const char *cells[2] = {"", ""};

    if (!stream)
        return;
    for (int i = 0; i < CELLS; i++) {
        bool filled = i < shown.cells;

        cells[filled] = jt_text(&arena, "%s%s", cells[filled],
                                page.unicode ? (filled ? "━" : "─") : (filled ? "#" : "-"));
    }
    jt_print(&page, JT_LITERAL, "%s", cells[true]);
    jt_print(&page, JT_FAINT, "%s", cells[false]);
    jt_print(&page, JT_PLAIN, "  %s", shown.words);
    fclose(stream);
    fprintf(stderr, "\r" WRAP_OFF "%s" ERASE_REST WRAP_ON, line);
}

void jt_bar_draw(double done, const char *format, ...)
{
    char words[sizeof shown.words];
    int cells = (int)(done * CELLS);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    if ((cells == shown.cells && jt_equal(words, shown.words)) || !jt_is_screen(STDERR_FILENO))
        return;
    shown.cells = cells;
    memcpy(shown.words, words, sizeof words);
    draw();
}

void jt_bar_clear(void)
{
    if (*shown.words)
        fputs("\r" ERASE_REST, stderr);
    *shown.words = '\0';
}

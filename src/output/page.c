#include "output/page.h"

#include "library/base/text.h"

#include <stdlib.h>
#include <unistd.h>

/* NULL if the variable is unset or empty. */
static const char *setting(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

/* Judged by name. The command never calls setlocale(), so numbers are the same everywhere. */
static bool locale_is_utf8(void)
{
    static const char *const by_precedence[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < JT_COUNT(by_precedence); i++) {
        const char *locale = setting(by_precedence[i]);

        if (locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

struct jt_page jt_page_for(int fd, FILE *stream, struct jt_arena *arena)
{
    const char *terminal = setting("TERM");
    bool colour = !setting("NO_COLOR") && terminal && !jt_equal(terminal, "dumb") && isatty(fd);

    return (struct jt_page){
        .stream = stream, .arena = arena, .colour = colour, .unicode = locale_is_utf8()};
}

void jt_print(const struct jt_page *page, enum jt_style style, const char *format, ...)
{
    static const char *const codes[] = {
        [JT_BOLD] = "1",     [JT_FAINT] = "2",  [JT_GOOD] = "1;32",
        [JT_CAUTION] = "33", [JT_BAD] = "1;31", [JT_LITERAL] = "36"};
    va_list arguments;

    va_start(arguments, format);

    char *text = jt_arena_vprint(page->arena, format, arguments);

    va_end(arguments);
    if (!text || !*text)
        return;

    bool ends_line = format[strlen(format) - 1] == '\n';

    if (ends_line)
        text[strlen(text) - 1] = '\0';

    const char *printable = jt_text_printable(page->arena, text, page->unicode);

    if (page->colour && style != JT_PLAIN && *printable)
        fprintf(page->stream, "\033[%sm%s\033[0m", codes[style], printable);
    else
        fputs(printable, page->stream);
    if (ends_line)
        fputc('\n', page->stream);
}

void jt_print_heading(const struct jt_page *page, const char *title)
{
    jt_print(page, JT_PLAIN, "\n");
    jt_print(page, JT_BOLD, "%s\n", title);
}

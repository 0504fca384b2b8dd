#include "output/page.h"

#include "library/base/text.h"

#include <langinfo.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

/* The process's own locale is left alone, so that numbers are the same everywhere. */
static bool locale_is_utf8(void)
{
    locale_t users = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    bool utf8 = users && jt_equal(nl_langinfo_l(CODESET, users), "UTF-8");

    if (users)
        freelocale(users);
    return utf8;
}

bool jt_is_screen(int fd)
{
    return isatty(fd) && !jt_equal(jt_or_empty(getenv("TERM")), "dumb");
}

struct jt_page jt_page_for(int fd, FILE *stream, struct jt_arena *arena)
{
    bool colour =
        !*jt_or_empty(getenv("NO_COLOR")) && *jt_or_empty(getenv("TERM")) && jt_is_screen(fd);
    struct winsize size;

    return (struct jt_page){.stream = stream,
                            .arena = arena,
                            .colour = colour,
                            .unicode = locale_is_utf8(),
                            .columns = ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0};
}

/* Text is UTF-8 whatever the user's locale. Where this one is missing, characters are narrow. */
static locale_t utf8_locale;

static void load_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static size_t character_width(uint32_t character)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_utf8_locale);

    locale_t callers = uselocale(utf8_locale);
    int width = wcwidth((wchar_t)character);

    uselocale(callers);
    return width < 0 ? 1 : (size_t)width;
}

size_t jt_text_width(const char *text, size_t length)
{
    size_t width = 0;

    for (const char *end = text + length; text < end;) {
        uint32_t character = jt_text_next(&text);

        width += character < 0x300 ? 1 : character_width(character); /* Latin needs no locale */
    }
    return width;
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

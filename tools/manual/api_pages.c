/* Section 3: a page for each chapter of the headers, found by the name of each of its functions. */
#include "manual/header.h"

/* Indented lines are code, and a word with a gap after it heads an entry of a list. */
static void write_comment(struct jt_manual *manual, const char *text)
{
    bool started = false, parted = false, in_code = false;

    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");

        const char *line = jt_text(manual->arena, "%.*s", (int)length, text);
        size_t word = strcspn(line, " ");

        if (!*line) {
            if (in_code)
                jt_manual_line(manual, ".EE");
            in_code = false;
            parted = true;
            continue;
        }
        if (word > 0 && jt_after(line + word, "  ")) {
            jt_manual_line(manual, ".TP 4\n.B %.*s", (int)word, line);
            line += word;
        } else if (parted) {
            in_code = *line == ' ';
            fprintf(manual->file, "%s%s", started ? ".PP\n" : "", in_code ? ".EX\n" : "");
        }
        jt_manual_line(manual, "%s",
                       in_code ? jt_roff_literal(manual, line)
                               : jt_roff_prose(manual, line + strspn(line, " ")));
        started = true;
        parted = false;
    }
    if (in_code)
        jt_manual_line(manual, ".EE");
}

static void write_items(struct jt_manual *manual, const struct jt_item *item)
{
    for (; item; item = item->next) {
        const char *comment = item->comment;

        if (item->kind == JT_ITEM_FUNCTION) {
            const char *names = jt_text(manual->arena, "%s()", item->name);

            for (; item->next && item->next->grouped; item = item->next)
                names = jt_text(manual->arena, "%s, %s()", names, item->next->name);
            jt_manual_line(manual, ".SS %s", names);
        } else {
            jt_manual_line(manual, "%s %s", item->kind == JT_ITEM_TYPE ? ".SS" : ".TP\n.B",
                           jt_roff_literal(manual, item->code));
        }
        write_comment(manual, comment);
    }
}

/* The first is jouletap(3). "Spans: ..." is jouletap-spans(3). Others go by their first function.
 */
static const char *page_name(struct jt_manual *manual, const struct jt_chapter *chapter,
                             const struct jt_chapter *first)
{
    const char *title = chapter->title, *colon = strchr(title, ':');

    if (chapter == first)
        return "jouletap";
    if (colon && colon < title + strcspn(title, " ") && *title >= 'A' && *title <= 'Z')
        return jt_text(manual->arena, "jouletap-%c%.*s", *title - 'A' + 'a',
                       (int)(colon - title - 1), title + 1);
    for (const struct jt_item *item = chapter->items; item; item = item->next)
        if (item->name)
            return item->name;
    jt_manual_fail(title, "is a chapter without a name or a function");
}

static void write_references(struct jt_manual *manual, const struct jt_chapter *chapter,
                             const struct jt_chapter *first)
{
    jt_manual_line(manual, ".SH SEE ALSO");
    for (const struct jt_chapter *other = first; other; other = other->next)
        if (other != chapter)
            jt_manual_line(manual, ".TP\n.BR %s (3)\n%s.", page_name(manual, other, first),
                           other == first ? "The rules for errors, ownership and threads"
                                          : jt_roff_literal(manual, other->title));
    jt_manual_line(manual, ".TP\n.BR jouletap (1)\nThe command.");
}

static void write_chapter(struct jt_manual *manual, const struct jt_chapter *chapter,
                          const struct jt_chapter *first)
{
    const char *page = page_name(manual, chapter, first), *names = page;

    for (const struct jt_item *item = chapter->items; item; item = item->next) {
        if (item->name && !jt_equal(item->name, page)) {
            names = jt_text_join(manual->arena, names, ", ", item->name);
            jt_manual_begin(manual, jt_text(manual->arena, "man/man3/%s.3", item->name));
            jt_manual_line(manual, ".so man3/%s.3", page);
        }
    }
    jt_roff_begin(manual, page, 3, names, chapter->title);
    jt_manual_line(manual, ".SH LIBRARY\n.B pkg\\-config \\-\\-cflags \\-\\-libs jouletap");
    jt_manual_line(manual, ".SH SYNOPSIS\n.B #include <%s>", chapter->header);
    for (const struct jt_item *item = chapter->items; item; item = item->next)
        if (item->name)
            jt_manual_line(manual, ".HP 4\n.B %s;", jt_roff_literal(manual, item->code));
    jt_manual_line(manual, ".SH DESCRIPTION");
    write_comment(manual, chapter->introduction);
    write_items(manual, chapter->items);
    write_references(manual, chapter, first);
}

void jt_manual_write_api(struct jt_manual *manual)
{
    struct jt_chapter *first = jt_header_read(manual, "jouletap/jouletap.h"), *last = first;

    while (last->next)
        last = last->next;
    last->next = jt_header_read(manual, "jouletap/mpi.h");
    for (const struct jt_chapter *chapter = first; chapter; chapter = chapter->next)
        write_chapter(manual, chapter, first);
}

#include "manual/header.h"

struct reader {
    struct jt_arena *arena;
    const char *header;
    char **line;
    struct jt_chapter **next_chapter;
    struct jt_item **next_item;
};

static void *make(struct reader *reader, size_t size)
{
    void *made = jt_arena_alloc(reader->arena, size);

    if (!made)
        jt_manual_fail(reader->header, "out of memory");
    return made;
}

static const char *unindented(const char *line)
{
    return line + strspn(line, " ");
}

static const char *next_line(struct reader *reader)
{
    if (!*++reader->line)
        jt_manual_fail(reader->header, "ends in a comment or a declaration");
    return *reader->line;
}

/* The text from `start` to `end`, without any of the characters `rest` at its end. */
static const char *trimmed(struct reader *reader, const char *start, const char *end,
                           const char *rest)
{
    while (end > start && strchr(rest, end[-1]))
        end--;
    return jt_text(reader->arena, "%.*s", (int)(end - start), start);
}

/* Reads the comment that opens at `start`, up to its last line. */
static const char *read_comment(struct reader *reader, const char *start)
{
    const char *comment = "";

    for (const char *text = start + 1;; text = unindented(next_line(reader))) {
        const char *end = strstr(text, "*/");

        text += jt_after(text, "* ") ? 2 : text != end && *text == '*';
        if (*comment)
            comment = jt_text(reader->arena, "%s\n", comment);
        comment = jt_text_join(reader->arena, comment, "",
                               trimmed(reader, text, end ? end : strchr(text, '\0'), " "));
        if (end)
            return comment;
    }
}

static void add_chapter(struct reader *reader, const char *start, const char *end)
{
    struct jt_chapter *chapter = make(reader, sizeof *chapter);

    *chapter = (struct jt_chapter){.header = reader->header,
                                   .title = trimmed(reader, start, end, " -.\n"),
                                   .introduction = end};
    *reader->next_chapter = chapter;
    reader->next_chapter = &chapter->next;
    reader->next_item = &chapter->items;
}

static struct jt_item *add_item(struct reader *reader, enum jt_item_kind kind, const char *code,
                                const char *comment)
{
    struct jt_item *item = make(reader, sizeof *item);
    const char *remark = strstr(code, "/*");

    item->kind = kind;
    item->code = trimmed(reader, code, remark ? remark : strchr(code, '\0'), " ;,{");
    item->comment =
        remark ? jt_text_join(reader->arena, comment, "\n", read_comment(reader, remark)) : comment;
    *reader->next_item = item;
    reader->next_item = &item->next;
    return item;
}

static void add_function(struct reader *reader, const char *code, const char *comment)
{
    bool grouped = strchr(reader->line[-1], ';') && !*comment;

    while (!strstr(code, ");"))
        code = jt_text_join(reader->arena, code, " ", unindented(next_line(reader)));

    struct jt_item *item = add_item(reader, JT_ITEM_FUNCTION, code, comment);
    const char *end = code + strcspn(code, "("), *start = end;

    while (start > code && !strchr(" *", start[-1]))
        start--;
    item->name = trimmed(reader, start, end, " ");
    item->grouped = grouped;
}

static void read_items(struct reader *reader)
{
    const char *comment = "";
    bool in_type = false;

    while (*++reader->line) {
        const char *line = unindented(*reader->line);

        if (jt_after(line, "/*")) {
            comment = read_comment(reader, line);
            if (jt_after(comment, "--"))
                add_chapter(reader, comment + strspn(comment, "- "), strchr(comment, '\0'));
            continue;
        }
        if (jt_after(line, "JTAP_API ")) {
            add_function(reader, line + strlen("JTAP_API "), comment);
        } else if (in_type) {
            in_type = !jt_after(line, "}");
            if (in_type && *line)
                add_item(reader, JT_ITEM_MEMBER, line, comment);
        } else if ((jt_after(line, "struct ") || jt_after(line, "enum ")) && strchr(line, '{')) {
            add_item(reader, JT_ITEM_TYPE, line, comment);
            in_type = true;
        }
        comment = "";
    }
}

struct jt_chapter *jt_header_read(struct jt_manual *manual, const char *name)
{
    struct jt_chapter *first = NULL;
    struct reader reader = {.arena = manual->arena,
                            .header = name,
                            .line =
                                jt_manual_read(manual, jt_text(manual->arena, "include/%s", name)),
                            .next_chapter = &first};

    if (!*reader.line || !jt_after(*reader.line, "/*"))
        jt_manual_fail(name, "does not begin with a comment");

    const char *opening = read_comment(&reader, *reader.line);
    const char *title = jt_after(opening, "jouletap: ");

    add_chapter(&reader, title ? title : opening, opening + strcspn(opening, "\n"));
    read_items(&reader);
    return first;
}

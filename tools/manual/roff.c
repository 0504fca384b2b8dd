#include "manual/manual.h"

#include "config.h"

/* A typesetter would make these into something that cannot be pasted into a shell. */
static const char *const escapes[128] = {
    ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
    ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
};

/* Returns the character at `*text` for roff, and steps past it. */
static const char *next_glyph(struct jt_arena *arena, const char **text)
{
    uint32_t character = jt_text_next(text);

    if (character >= JT_COUNT(escapes))
        return jt_text(arena, "\\[u%04X]", (unsigned)character);
    return escapes[character] ? escapes[character] : jt_text(arena, "%c", (char)character);
}

static const char *convert(struct jt_arena *arena, const char *text, bool prose)
{
    const char *roff = *text == '.' ? "\\&" : "";
    bool bold = false;

    while (*text) {
        const char *target = prose && !bold && strchr("[]", *text) ? strstr(text, "](") : NULL;

        if (target && strchr(target, ')')) {
            text = text == target ? strchr(target, ')') + 1 : text + 1;
        } else if (prose && *text == '`') {
            bold = !bold;
            roff = jt_text_join(arena, roff, "", bold ? "\\fB" : "\\fR");
            text++;
        } else {
            roff = jt_text_join(arena, roff, "", next_glyph(arena, &text));
        }
    }
    return roff;
}

const char *jt_roff_literal(struct jt_manual *manual, const char *text)
{
    return convert(manual->arena, text, false);
}

const char *jt_roff_prose(struct jt_manual *manual, const char *text)
{
    return convert(manual->arena, text, true);
}

void jt_roff_begin(struct jt_manual *manual, const char *name, int section, const char *names,
                   const char *summary)
{
    jt_manual_begin(manual, jt_text(manual->arena, "man/man%d/%s.%d", section, name, section));
    jt_manual_line(manual, ".TH %s %d %s \"jouletap " JT_VERSION "\"", name, section, manual->date);
    jt_manual_line(manual, ".nr HY 0\n.nh\n.ad l");
    jt_manual_line(manual, ".SH NAME\n%s \\- %s", names, jt_roff_literal(manual, summary));
}

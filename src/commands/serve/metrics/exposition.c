#include "commands/serve/metrics/exposition.h"

#include "library/base/text.h"

#include <math.h>

static void introduce(FILE *stream, const struct jt_metric *metric)
{
    const char *ending = strrchr(metric->name, '_');

    fprintf(stream, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
            ending && jt_equal(ending, "_total") ? "counter" : "gauge");
}

size_t jt_label_character(const char **text, char *label)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *byte = (const unsigned char *)*text;
    uint32_t character = jt_text_next(text);
    bool drawn = character != JT_NOT_UTF8 && !jt_text_is_control(character);
    char *end = label;

    for (; byte < (const unsigned char *)*text; byte++) {
        if (drawn)
            *end++ = (char)*byte;
        else
            end = mempcpy(end, (char[]){'\\', 'x', digits[*byte >> 4], digits[*byte & 15]}, 4);
    }
    return (size_t)(end - label);
}

static void write_label_value(FILE *stream, const char *text)
{
    while (*text) {
        char label[JT_LONGEST_LABEL_CHARACTER];
        size_t length = jt_label_character(&text, label);

        for (size_t i = 0; i < length; i++) {
            if (label[i] == '"' || label[i] == '\\')
                putc_unlocked('\\', stream);
            putc_unlocked(label[i], stream);
        }
    }
}

void jt_expose(struct jt_exposition *exposition, const struct jt_metric *metric, double value,
               const char *const *labels)
{
    FILE *stream = exposition->stream;
    bool labelled = false;

    if (!isfinite(value))
        return;
    if (exposition->latest != metric)
        introduce(stream, metric);
    exposition->latest = metric;
    fputs(metric->name, stream);
    for (; labels && labels[0]; labels += 2) {
        if (!labels[1])
            continue;
        putc_unlocked(labelled ? ',' : '{', stream);
        fputs(labels[0], stream);
        fputs("=\"", stream);
        write_label_value(stream, labels[1]);
        putc_unlocked('"', stream);
        labelled = true;
    }
    fprintf(stream, "%s %.*f\n", labelled ? "}" : "", value == 0 || value == 1 ? 0 : 3, value);
}

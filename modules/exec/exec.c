/* Any program that prints lines of "[NAME] NUMBER [UNIT]": once and exits, or for ever. */
#include "common/link.h"
#include "library/base/parse.h"

#include <stdio.h>

#define BLANKS " \t"
#define DIGITS "0123456789"

struct output_line {
    struct jt_input_spec spec;
    double value;
};

struct program {
    bool has_printed; /* since it was started */
    struct jt_device_input *first;
};

static bool take_unit(struct output_line *line, const char *text)
{
    size_t length = strcspn(text, BLANKS);
    const struct jt_meter_unit *unit = jt_meter_unit_named(text, length);

    if (!unit)
        return false;
    line->spec.kind = unit->kind;
    line->spec.step *= unit->scale;
    line->value *= unit->scale;
    return !text[length + strspn(text + length, BLANKS)];
}

/*
 * "1.25 kWh" is known to 0.01 kWh, which is 36 kJ, and awk's "1.23457e+08" to 1000: the bound must
 * say so.
 */
static double last_digit(const char *number, const char *end)
{
    const char *whole_end = number + strspn(number, BLANKS "+-" DIGITS);
    size_t decimals = *whole_end == '.' ? strspn(whole_end + 1, DIGITS) : 0;
    const char *exponent = whole_end + (*whole_end == '.') + decimals;
    char one[32];
    double step = 1;

    snprintf(one, sizeof one, "1%.*s", exponent < end ? (int)(end - exponent) : 0, exponent);
    jt_parse_double(one, &step);
    while (decimals-- > 0)
        step /= 10;
    return step;
}

static bool take_value(struct output_line *line, const char *text)
{
    const char *rest = jt_parse_double(text, &line->value);

    if (!rest)
        return false;
    line->spec.step = last_digit(text, rest);
    return take_unit(line, rest + strspn(rest, BLANKS));
}

static int parse(struct output_line *line, char *text)
{
    char *after_name = text + strcspn(text, BLANKS);

    *line = (struct output_line){0};
    if (take_value(line, text))
        return 0;
    /* Not quoted: a program that fails may repeat its arguments. */
    if (!take_value(line, after_name))
        return jt_fail(-EPROTO, "the program printed a line that is not [NAME] NUMBER [UNIT]");
    *after_name = '\0';
    line->spec.name = text;
    return 0;
}

static int start(struct jt_remote *remote)
{
    *(struct program *)remote->state = (struct program){0};
    return 0;
}

/* Reads a round. It ends with a line that has no name, an empty line, or the first name again. */
static int sample(struct jt_remote *remote)
{
    struct program *program = remote->state;

    while (!jt_remote_is_closing(remote)) {
        struct output_line line;
        char *text;
        int status = jt_link_line(remote->link, '\n', &text);

        if (status == JT_FINISHED && !program->has_printed)
            return jt_fail(-ENODATA, "the program printed no reading");
        if (status)
            return status;
        text += strspn(text, BLANKS);
        if (!*text && program->has_printed)
            break;
        if (!*text || *text == '#')
            continue;
        if ((status = parse(&line, text)))
            return status;

        struct jt_device_input *input = jt_remote_input(remote, &line.spec);

        jt_remote_report(input, line.value);
        program->has_printed = true;
        if (!line.spec.name || (input && input == program->first))
            break;
        if (!program->first)
            program->first = input;
    }
    return 0;
}

JT_METER(exec, "A program that prints readings", .example = "'exec:PROGRAM ARGUMENT...'",
         .transports = "pipe", .options = "password-file", .uses_link = true, .streams = true,
         .shortest_period_ns = 10 * JT_MILLISECOND, .state_size = sizeof(struct program),
         .connect = start, .sample = sample);

#include "output/json.h"

#include "library/base/text.h"

#include <jouletap/jouletap.h>

#include <math.h>

enum {
    SCHEMA = 1
};

static void write_string(FILE *stream, const char *text, size_t length)
{
    fputc('"', stream);
    for (const char *end = text + length; text < end;) {
        const char *start = text;
        uint32_t character = jt_text_next(&text);

        if (character == JT_NOT_UTF8)
            fputs("\\ufffd", stream);
        else if (character == '"' || character == '\\')
            fprintf(stream, "\\%c", *start);
        else if (jt_text_is_control(character))
            fprintf(stream, "\\u%04x", (unsigned)character);
        else
            fwrite(start, 1, (size_t)(text - start), stream);
    }
    fputc('"', stream);
}

static void break_line(const struct jt_json *json)
{
    fprintf(json->stream, "\n%*s", 2 * json->depth, "");
}

static void begin_value(struct jt_json *json, const char *key)
{
    if (json->after_value)
        fputs(json->line_depth ? ", " : ",", json->stream);
    if (json->depth > 0 && !json->line_depth)
        break_line(json);
    if (key) {
        write_string(json->stream, key, strlen(key));
        fputs(": ", json->stream);
    }
    json->after_value = true;
}

/* Returns whether a taker has had it, so that there is nothing to write. */
static bool hand_over(const struct jt_json *json, struct jt_json_event event)
{
    if (json->take)
        json->take(json->context, &event);
    return json->take;
}

static void write_word(struct jt_json *json, struct jt_json_event event, const char *word)
{
    if (hand_over(json, event))
        return;
    begin_value(json, event.key);
    fputs(word, json->stream);
}

static void write_text(struct jt_json *json, const char *key, const char *text, size_t length)
{
    if (hand_over(json, (struct jt_json_event){JT_JSON_STRING, key, 0, text, length}))
        return;
    begin_value(json, key);
    write_string(json->stream, text, length);
}

static void open_bracket(struct jt_json *json, const char *key, enum jt_json_layout layout,
                         char bracket)
{
    if (hand_over(json, (struct jt_json_event){bracket == '{' ? JT_JSON_OBJECT : JT_JSON_ARRAY,
                                               .key = key}))
        return;
    begin_value(json, key);
    fputc(bracket, json->stream);
    json->depth++;
    json->after_value = false;
    if (layout == JT_JSON_LINE && !json->line_depth)
        json->line_depth = json->depth;
}

static void close_bracket(struct jt_json *json, char bracket)
{
    if (hand_over(json, (struct jt_json_event){.kind = JT_JSON_END}))
        return;
    json->depth--;
    if (json->after_value && !json->line_depth)
        break_line(json);
    if (json->depth < json->line_depth)
        json->line_depth = 0;
    fputc(bracket, json->stream);
    if (json->depth == 0)
        fputc('\n', json->stream);
    json->after_value = true;
}

void jt_json_begin(struct jt_json *json, enum jt_json_layout layout)
{
    jt_json_object(json, NULL, layout);
    jt_json_number(json, "schema", SCHEMA);
}

static struct jt_json begin_document(FILE *stream, enum jt_json_layout layout)
{
    struct jt_json json = {.stream = stream};

    jt_json_begin(&json, layout);
    return json;
}

struct jt_json jt_json_document(FILE *stream)
{
    return begin_document(stream, JT_JSON_BLOCK);
}

struct jt_json jt_json_line(FILE *stream)
{
    return begin_document(stream, JT_JSON_LINE);
}

void jt_json_object(struct jt_json *json, const char *key, enum jt_json_layout layout)
{
    open_bracket(json, key, layout, '{');
}

void jt_json_end_object(struct jt_json *json)
{
    close_bracket(json, '}');
}

void jt_json_array(struct jt_json *json, const char *key, enum jt_json_layout layout)
{
    open_bracket(json, key, layout, '[');
}

void jt_json_end_array(struct jt_json *json)
{
    close_bracket(json, ']');
}

void jt_json_string(struct jt_json *json, const char *key, const char *text)
{
    if (text)
        write_text(json, key, text, strlen(text));
    else
        write_word(json, (struct jt_json_event){JT_JSON_NULL, .key = key}, "null");
}

void jt_json_number(struct jt_json *json, const char *key, double value)
{
    if (!isfinite(value)) {
        jt_json_string(json, key, NULL);
    } else if (!hand_over(json, (struct jt_json_event){JT_JSON_NUMBER, key, .number = value})) {
        begin_value(json, key);
        fprintf(json->stream, JT_JSON_NUMBER_FORMAT, value);
    }
}

void jt_json_amount(struct jt_json *json, const char *key, struct jt_amount amount)
{
    jt_json_number(json, key, amount.value);
    jt_json_number(json, "plus_minus", amount.plus_minus);
    jt_json_number(json, "low", jt_amount_low(amount));
    jt_json_number(json, "high", jt_amount_high(amount));
}

void jt_json_bool(struct jt_json *json, const char *key, bool value)
{
    write_word(json, (struct jt_json_event){JT_JSON_BOOL, key, .number = value},
               value ? "true" : "false");
}

void jt_json_list(struct jt_json *json, const char *key, const char *list)
{
    jt_json_array(json, key, JT_JSON_LINE);
    while (list && *list) {
        size_t length = strcspn(list, ",");

        write_text(json, NULL, list, length);
        list += length + (list[length] == ',');
    }
    jt_json_end_array(json);
}

void jt_json_flags(struct jt_json *json, unsigned flags)
{
    jt_json_array(json, "flags", JT_JSON_LINE);
    for (unsigned flag = 1; jtap_flag_name(flag); flag <<= 1)
        if (flags & flag)
            jt_json_string(json, NULL, jtap_flag_name(flag));
    jt_json_end_array(json);
}

void jt_json_warning(struct jt_json *json, const char *kind, const char *text)
{
    jt_json_object(json, NULL, JT_JSON_LINE);
    jt_json_string(json, "kind", kind);
    jt_json_string(json, "text", text);
    jt_json_end_object(json);
}

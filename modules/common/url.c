#include "common/url.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/parse.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

int jt_url_decode(char *text)
{
    for (const char *from = text; (*text = *from); text++) {
        uint64_t byte = 0;

        if (*from++ != '%')
            continue;
        if (strspn(from, "0123456789abcdefABCDEF") >= 2)
            jt_parse_hex((char[]){from[0], from[1], '\0'}, &byte);
        if (byte == 0)
            return jt_fail(-EINVAL, "a '%%' must have two hex digits after it; '%%25' is itself");
        *text = (char)byte;
        from += 2;
    }
    return 0;
}

/* Ends `text` at the first `separator`, and returns what followed: if nothing did, its end. */
static char *cut(char *text, char separator)
{
    char *end = strchrnul(text, separator);

    if (*end)
        *end++ = '\0';
    return end;
}

static int parse_authority(struct jt_url *url, char *text)
{
    char *at = strrchr(text, '@'), *host = at ? at + 1 : text, *port;
    uint64_t number = 0;

    if (at) {
        *at = '\0';
        url->user = text;
    }
    if (*host == '[' && strchr(host, ']')) {
        port = cut(++host, ']');
        port += *port == ':';
    } else {
        port = cut(host, ':');
    }

    const char *end = jt_parse_u64(port, &number);

    if (*port && (!end || *end || number == 0 || number > UINT16_MAX))
        return jt_fail(-EINVAL, "the port must be from 1 to 65535, and an IPv6 address in [ ]");
    url->port = (unsigned)number;
    url->host = host;
    for (char *c = host; *c && *c != '%'; c++)
        *c = *c >= 'A' && *c <= 'Z' ? (char)(*c | 0x20) : *c;
    return at && jt_url_decode(text) ? -EINVAL : jt_url_decode(host);
}

static int parse_options(struct jt_url *url, struct jt_arena *arena, char *text)
{
    while (*text) {
        char *key = text;

        text = cut(key, '&');

        char *value = cut(key, '=');

        if (!*value)
            return jt_fail(-EINVAL, "each option is KEY=VALUE; '%%3F' is a plain question mark");
        if (jt_url_option(url, key))
            return jt_fail(-EINVAL, "the option '%.40s' is given twice", key);
        if (jt_url_decode(value))
            return -EINVAL;
        if (!JT_APPEND(arena, url->options, url->option_count, {key, value}))
            return jt_fail_memory();
    }
    return 0;
}

int jt_url_parse(struct jt_url *url, struct jt_arena *arena, const char *text)
{
    char *scheme = jt_arena_copy(arena, text);

    if (!scheme)
        return jt_fail_memory();

    char *rest = cut(scheme, ':');
    bool has_authority = jt_after(rest, "//");

    if (has_authority) {
        rest += 2;

        const char *at = memrchr(rest, '@', strcspn(rest, "/"));
        size_t host_end = strcspn(rest, "/?");
        bool at_in_path = rest[host_end + strcspn(rest + host_end, "@?")] == '@';

        /* "me:12/34@bmc" would pass for a host, a port and a path. */
        if ((at && memchr(rest, ':', (size_t)(at - rest))) ||
            (!at && at_in_path && memchr(rest, ':', host_end)))
            return jt_fail(-EINVAL, "a URL must not hold a password, as others can see it");
    }

    char *options = cut(rest, '?');
    char *raw_path = has_authority ? strchrnul(rest, '/') : rest;
    char *path = jt_arena_copy(arena, raw_path);

    *url = (struct jt_url){.scheme = scheme,
                           .transport = cut(scheme, '+'),
                           .user = "",
                           .host = "",
                           .path = path,
                           .raw_path = jt_arena_copy(arena, raw_path)};
    if (!path || !url->raw_path)
        return jt_fail_memory();
    *raw_path = '\0';
    if (jt_url_decode(path) || parse_authority(url, rest))
        return -EINVAL;
    return parse_options(url, arena, options);
}

const char *jt_url_option_or(const struct jt_url *url, const char *key, const char *usual)
{
    for (size_t i = 0; i < url->option_count; i++)
        if (jt_equal(url->options[i].key, key))
            return url->options[i].value;
    return usual;
}

const char *jt_url_option(const struct jt_url *url, const char *key)
{
    return jt_url_option_or(url, key, NULL);
}

int jt_url_numbers(const struct jt_url *url, const char *key, double least, double most,
                   double *numbers, int most_count)
{
    const char *text = jt_url_option(url, key), *rest = text;
    int count = 0;

    while (rest) {
        if (count == most_count)
            return jt_fail(-EINVAL, "%s=%.60s has too many values: the most is %d", key, text,
                           most_count);
        rest = jt_parse_double(rest, &numbers[count]);
        if (!rest || (*rest && *rest != '+'))
            return jt_fail(-EINVAL, "%s=%.60s is not a number", key, text);
        if (numbers[count] < least || numbers[count] > most)
            return jt_fail(-EINVAL, "%s=%.60s is too %s", key, text,
                           numbers[count] < least ? "small" : "large");
        count++;
        rest = *rest ? rest + 1 : NULL;
    }
    return count;
}

int jt_url_number(const struct jt_url *url, const char *key, double least, double most,
                  double *number)
{
    int count = jt_url_numbers(url, key, least, most, number, 1);

    return JT_MIN(count, 0);
}

int jt_url_time(const struct jt_url *url, const char *key, int64_t least_ns, int64_t most_ns,
                int64_t *time_ns)
{
    const char *text = jt_url_option(url, key);
    double seconds;

    if (!text)
        return 0;
    if (!jt_parse_time(text, false, &seconds))
        return jt_fail(-EINVAL, "%s=%.60s is not a time, such as '500ms' or '2s'", key, text);

    double ns = round(seconds * 1e9);

    if (ns < (double)least_ns || ns > (double)most_ns + 1)
        return jt_fail(-EINVAL, "%s must be from %lldms to %llds", key,
                       (long long)(least_ns / JT_MILLISECOND), (long long)(most_ns / JT_SECOND));
    *time_ns = (int64_t)ns;
    return 0;
}

/* Whether the list starts with an item such as "3-8". */
static bool starts_with_range(const char *list, uint64_t *first, uint64_t *last)
{
    const char *dash = jt_parse_u64(list, first);

    return dash && *dash == '-' && jt_parse_u64(dash + 1, last) == strchrnul(list, '+') &&
           *first <= *last && *last < UINT32_MAX;
}

static const char *next_item(const char *list)
{
    const char *plus = strchr(list, '+');

    return plus ? plus + 1 : NULL;
}

bool jt_list_has(const char *list, const char *item)
{
    uint64_t first = 0, last = 0, number = 0;
    const char *rest = jt_parse_u64(item, &number);

    for (; list && *item; list = next_item(list))
        if (jt_after(list, item) == strchrnul(list, '+') ||
            (rest && !*rest && starts_with_range(list, &first, &last) && number >= first &&
             number <= last))
            return true;
    return false;
}

bool jt_list_item(const char *list, uint64_t index, char *item, size_t size)
{
    for (uint64_t first = 0, last = 0; list; list = next_item(list)) {
        bool is_range = starts_with_range(list, &first, &last);

        if (is_range && index <= last - first)
            return snprintf(item, size, "%u", (unsigned)(first + index)) > 0;
        if (!is_range && index == 0)
            return snprintf(item, size, "%.*s", (int)strcspn(list, "+"), list) >= 0;
        index -= is_range ? last - first + 1 : 1;
    }
    return false;
}

uint64_t jt_list_count(const char *list)
{
    uint64_t first = 0, last = 0, count = 0;

    for (; list; list = next_item(list))
        count += starts_with_range(list, &first, &last) ? last - first + 1 : 1;
    return count;
}

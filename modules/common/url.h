/* SCHEME[+TRANSPORT]:[//[USER@]HOST[:PORT]]PATH[?KEY=VALUE&...], with %XX for any byte. */
#ifndef JT_COMMON_URL_H
#define JT_COMMON_URL_H

#include "library/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

struct jt_url_option {
    const char *key, *value;
};

/* A part that is left out is "", never NULL. */
struct jt_url {
    const char *scheme;
    const char *transport;
    const char *user;
    const char *host; /* in lower case; an IPv6 address without its brackets */
    unsigned port;    /* or 0 */
    const char *path;
    const char *raw_path; /* with its %XX */
    struct jt_url_option *options;
    size_t option_count;
};

/* No message repeats a URL that may hold a password. */
int jt_url_parse(struct jt_url *url, struct jt_arena *arena, const char *text);

/* Undoes %XX in place. */
int jt_url_decode(char *text);

/* The option's value, or NULL. */
const char *jt_url_option(const struct jt_url *url, const char *key);
const char *jt_url_option_or(const struct jt_url *url, const char *key, const char *usual);

/* These leave the result as it is if the option is not given, and fail if it is out of range. */
int jt_url_number(const struct jt_url *url, const char *key, double least, double most,
                  double *number);
int jt_url_time(const struct jt_url *url, const char *key, int64_t least_ns, int64_t most_ns,
                int64_t *time_ns);

/* The same for "1+2+3", with room for `most_count`. Returns how many there are. */
int jt_url_numbers(const struct jt_url *url, const char *key, double least, double most,
                   double *numbers, int most_count);

/* Whether a list such as "a+b+3-8" has this item. */
bool jt_list_has(const char *list, const char *item);

/* Writes out the item at this index, with ranges counted one by one. False if there is none. */
bool jt_list_item(const char *list, uint64_t index, char *item, size_t size);

/* How many items it stands for. */
uint64_t jt_list_count(const char *list);

#endif

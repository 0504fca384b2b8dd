#include "analysis/table/sheet.h"

#include "library/base/text.h"

#include <fnmatch.h>
#include <stdio.h>

#define LONGEST_NAME 40
#define QUANTITY_WORDS "power pwr p energy e active real draw consumption reading value in k"
#define OTHER_UNITS "*[[(]*Hz[])]|*[[(]%[])]|*[[(]*C[])]"
/* "x10" may have been done or be yet to do, and "(1000 W)" may be a rating. */
#define MULTIPLIERS                                                                                 \
    "x10*|*[!a-z]x10*|*[!a-z]x0[.,]*|*[!a-z]x [01]*|*Wx10*|*[*][01]*|*[*] [01]*|*×*|*10x*|*100x*|" \
    "*1000x*|*10^*|*[])1]/10*|* / 10*|*[[(]10*[WJ]*|*[[(]1e*|*tenths*|*hundred*|*thousand*"

struct jt_unit jt_unit_named(const char *written, size_t written_length)
{
    static const struct {
        const char *names;
        struct jt_unit unit;
    } units[] = {
        {"w watt watts", {JT_WATTS, 1}},
        {"mw mwatts milliwatt milliwatts", {JT_WATTS, 1e-3}},
        {"uw µw μw microwatts", {JT_WATTS, 1e-6}},
        {"kw kilowatt kilowatts", {JT_WATTS, 1e3}},
        {"megawatt megawatts", {JT_WATTS, 1e6}},
        {"j joule joules ws", {JT_JOULES, 1}},
        {"mj millijoules", {JT_JOULES, 1e-3}},
        {"uj µj μj microjoules", {JT_JOULES, 1e-6}},
        {"kj kilojoules", {JT_JOULES, 1e3}},
        {"megajoules", {JT_JOULES, 1e6}},
        {"wh watthrs watthour watthours", {JT_JOULES, 3600}},
        {"mwh milliwatthours", {JT_JOULES, 3.6}},
        {"kwh kilowatthour kilowatthours", {JT_JOULES, 3.6e6}},
        {"megawatthours", {JT_JOULES, 3.6e9}},
        {"v volt volts vrms", {JT_VOLTS, 1}},
        {"mv millivolts", {JT_VOLTS, 1e-3}},
        {"a amp amps ampere amperes arms", {JT_AMPERES, 1}},
        {"ma milliamps", {JT_AMPERES, 1e-3}},
        {"ua µa μa", {JT_AMPERES, 1e-6}},
    };
    char text[LONGEST_NAME] = "";
    size_t length = 0;

    /* As in "kW h" and "kW·h". */
    for (size_t i = 0; i < written_length && length < sizeof text; i++)
        if (jt_after(written + i, "·"))
            i++;
        else if (!strchr(" _-*", written[i]))
            text[length++] = written[i];
    for (size_t i = 0; i < JT_COUNT(units); i++) {
        struct jt_unit unit = units[i].unit;

        if (!jt_is_among(text, length, units[i].names))
            continue;
        if (*text == 'M' && unit.quantity <= JT_JOULES && length <= 3)
            unit.scale = 0;
        return unit;
    }
    return (struct jt_unit){0};
}

struct jt_unit jt_unit_given(const char *text)
{
    struct jt_numeral numeral;
    double multiple = jt_text_number(text, &numeral) ? jt_numeral_value(&numeral) : 1;

    text = *numeral.rest ? numeral.rest : text;

    struct jt_unit unit = jt_unit_named(text, strcspn(text, ")]"));

    unit.scale *= JT_MAX(multiple, 0);
    return unit;
}

/* The brackets of East Asian keyboards are not. */
static bool is_in_word(const char *at)
{
    return jt_is_letter(*at) || jt_is_digit(*at) ||
           (*at & 0x80 && !jt_after(at, "（") && !jt_after(at, "）"));
}

/* Steps to the next word, and returns its length. "powerW" is two. */
static size_t next_word(const char **at, size_t previous_length)
{
    size_t length = 0;

    for (*at += previous_length; **at && !is_in_word(*at);)
        jt_text_next(at);
    for (const char *word = *at; is_in_word(word + length); length++)
        if (length > 2 && word[length - 1] >= 'a' && word[length] >= 'A' && word[length] <= 'Z')
            break;
    return length;
}

bool jt_title_has(const char *title, const char *words)
{
    for (size_t length = 0; (length = next_word(&title, length));)
        if (jt_is_among(title, length, words))
            return true;
    return false;
}

bool jt_title_matches(const char *title, const char *patterns)
{
    char pattern[100];

    for (size_t length; *patterns; patterns += length + (patterns[length] == '|')) {
        length = strcspn(patterns, "|");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, patterns);
        if (fnmatch(pattern, title, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

bool jt_are_alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (*a == ' ' || *a == '\xc2' || *a == '\xa0')
            a++;
        while (*b == ' ' || *b == '\xc2' || *b == '\xa0')
            b++;
        if (!*a || (*a != *b && !(jt_is_letter(*a) && (*a ^ *b) == 0x20)))
            return *a == *b;
    }
}

bool jt_are_siblings(const char *a, const char *b)
{
    size_t same = 0;

    while (a[same] && a[same] == b[same])
        same++;
    while (same && jt_is_digit(a[same - 1]))
        same--;
    a += same;
    b += same;
    if (*a && *b && strchr("abcd", *a) && strchr("abcd", *b) && (!same || a[-1] == '-'))
        return jt_equal(a + 1, b + 1) && strchr("-", a[1]);

    const char *rest = a + strspn(a, JT_DIGITS), *word = rest + (*rest == '-');

    /* "1min" and "5min" are means of one thing. */
    return rest > a && jt_is_digit(*b) && jt_equal(rest, b + strspn(b, JT_DIGITS)) &&
           !jt_time_unit_ns(word, strcspn(word, "-"));
}

static enum jt_quantity quantity_named(const char *title)
{
    if (jt_title_has(title, "pf factor lambda"))
        return JT_POWER_FACTOR;
    if (jt_title_has(title, "energy consumption"))
        return JT_JOULES;
    if (jt_title_has(title, "power pwr wattage p p1 p2 p3"))
        return JT_WATTS;
    if (jt_title_has(title, "voltage urms"))
        return JT_VOLTS;
    return jt_title_has(title, "current irms") ? JT_AMPERES : JT_NO_QUANTITY;
}

/* Of one word or two, as "K Wh" and "watt hours". That in the first brackets wins, or else the
 * last. */
static struct jt_unit unit_among_words(const char *word, enum jt_quantity named)
{
    const char *previous = NULL, *bracket = strpbrk(word, "([");
    struct jt_unit unit = {0};

    for (size_t length = 0; (length = next_word(&word, length)); previous = word) {
        struct jt_unit own =
            jt_unit_named(previous, previous ? (size_t)(word - previous) + length : 0);
        bool last = !next_word(&(const char *){word}, length),
             bracketed = bracket && word > bracket;

        own = own.quantity ? own : jt_unit_named(word, length);
        own.scale *= word[length] != '/'; /* as in "kW/h" and "W/10" */
        /* The A of "Power A" is a phase, and the W of "Room W door" a name. */
        if (own.quantity >= JT_VOLTS
                ? (length > 1 || last) && named != JT_WATTS && named != JT_JOULES && !unit.quantity
                : own.quantity && (length > 1 || last || named || bracketed))
            unit = own;
        if (unit.quantity && bracketed && strchr(")]", word[length]))
            break;
    }
    return unit;
}

struct jt_unit jt_title_unit(const char *title)
{
    enum jt_quantity named = quantity_named(title);
    struct jt_unit unit = unit_among_words(title, named);
    const char *bracket = strpbrk(title, "([");

    if (named == JT_POWER_FACTOR || (!unit.quantity && jt_title_matches(title, OTHER_UNITS)))
        return (struct jt_unit){named == JT_POWER_FACTOR ? named : JT_NO_QUANTITY, 1};
    if (bracket && bracket[1] == '0' && jt_unit_given(bracket + 1).scale > 0)
        return jt_unit_given(bracket + 1); /* a register that counts in "0.1 kWh" */
    if (!unit.quantity || jt_title_matches(title, MULTIPLIERS))
        return (struct jt_unit){named ? named : unit.quantity, 0};
    return unit;
}

int64_t jt_title_time_unit(const char *title)
{
    bool named = jt_title_has(title, "time timestamp elapsed uptime t");
    int64_t unit_ns = 0;

    if (!named && strchr(title, '/'))
        return 0; /* a rate, as "MB/s" */
    if (jt_title_matches(title, "*m:s*|*min:s*") && !strcasestr(title, "h:m"))
        return JT_SECOND;
    /* Before the end, only words that mean nothing else: "US" and "min" may. */
    for (size_t length = 0; (length = next_word(&title, length));) {
        unit_ns = jt_time_unit_ns(title, length);
        if (unit_ns && named &&
            (strchr(")]", title[length]) ||
             (unit_ns <= JT_MILLISECOND && !jt_is_among(title, length, "us"))))
            break;
    }
    return unit_ns;
}

const char *jt_title_name(struct jt_arena *arena, const char *title, bool whole)
{
    char name[LONGEST_NAME + 1];
    size_t used = 0;

    for (size_t length = 0;
         (length = next_word(&title, length)) && used + 1 + length <= LONGEST_NAME;) {
        enum jt_quantity unit = jt_unit_named(title, length).quantity;

        if (!whole && jt_after(title, "0.") && jt_unit_given(title).quantity)
            break;
        if (!whole &&
            (unit == JT_WATTS || unit == JT_JOULES || jt_is_among(title, length, QUANTITY_WORDS)))
            continue;
        if (used)
            name[used++] = '-';
        for (size_t i = 0; i < length; i++)
            name[used++] = (char)(jt_is_letter(title[i]) ? title[i] | 0x20 : title[i]);
    }
    return jt_text(arena, "%.*s", (int)used, name);
}

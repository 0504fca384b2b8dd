/* A price, an intensity and a PUE, from the user's words. */
#include "analysis/cost/cost.h"

#include "analysis/table/sheet.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/text.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#define NUMERALS "0123456789+-.,"

static const char *trimmed(struct jt_arena *arena, const char *text, size_t length)
{
    for (; length > 0 && *text == ' '; length--)
        text++;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return jt_text(arena, "%.*s", (int)length, text);
}

/* "0.25", "0.25 EUR", "$0.12/kWh", "80 EUR/MWh". The currency is only a label. */
static int take_price(struct jt_arena *arena, const char *text, struct jt_tariff *price)
{
    size_t before = strcspn(text, NUMERALS);
    const char *rest = jt_parse_double(text + before, &price->per_kwh);
    const char *per = rest ? strchrnul(rest, '/') : NULL;

    if (rest) {
        const char *prefix = trimmed(arena, text, before);
        const char *suffix = trimmed(arena, rest, (size_t)(per - rest));
        bool per_mwh = strcasecmp(per, "/MWh") == 0;
        /* "Rs.8" may be 8 or 0.8. */
        bool abbreviated = before > 0 && text[before] == '.' && jt_is_letter(text[before - 1]);

        price->currency = *prefix ? prefix : *suffix ? suffix : NULL;
        price->per_kwh /= per_mwh ? 1e3 : 1;
        if (!abbreviated && !(*prefix && *suffix) && !strpbrk(suffix, NUMERALS) &&
            !strcasestr(jt_or_empty(price->currency), "Wh") && fabs(price->per_kwh) < 1e12 &&
            (!*per || per_mwh || strcasecmp(per, "/kWh") == 0))
            return 0;
    }
    return jt_fail(-EINVAL, "--price '%.50s' is no file, and not like '0.25EUR' or '80EUR/MWh'%s",
                   text, strchr(text, ',') ? "; write a point, and no comma" : "");
}

static int take_pue(const char *text, double *pue)
{
    const char *rest = jt_parse_double(text, pue);

    if (rest && !*rest && *pue >= 1 && *pue <= 10)
        return 0;
    return jt_fail(-EINVAL, "--pue '%.50s' is not a factor from 1 to 10, such as '1.3'", text);
}

/* Returns whether it is meant as a number: "2024.csv" is a file, even if it is not there. */
static int take_intensity(const char *text, double *grams_per_kwh)
{
    double value = 0;
    const char *rest = jt_parse_double(text, &value);

    if (!rest || (*rest && *rest != ',' && !strcasestr(rest, "Wh")) ||
        (*rest && stat(text, &(struct stat){0}) == 0))
        return false;
    *grams_per_kwh = value * jt_grid_unit(rest);
    if (*rest != ',' && *grams_per_kwh >= 0 && *grams_per_kwh <= JT_MOST_GRAMS_PER_KWH)
        return true;
    return jt_fail(-EINVAL,
                   "--grid '%.50s' is not an intensity from 0 to %d gCO2e/kWh, such as '350' or "
                   "'0.35kg/kWh'",
                   text, JT_MOST_GRAMS_PER_KWH);
}

/* "2024.csv" would pass for a price. */
static bool names_file(const char *text)
{
    struct stat file;

    return jt_title_matches(text, "*.csv|*.tsv|*.txt") ||
           (text[strspn(text, NUMERALS)] && stat(text, &file) == 0 && !S_ISDIR(file.st_mode));
}

int jt_rates_parse(struct jt_rates **rates, const struct jt_rate_words *words,
                   struct jt_arena *arena)
{
    const char *price = words->price, *grid = words->grid;
    struct jt_rates given = {{NAN, .column = words->price_column, .unit = words->price_unit},
                             {NAN, .column = words->grid_column},
                             NAN};

    *rates = NULL;
    if (!price && !grid && !words->pue && !given.price.unit && !given.price.column &&
        !given.intensity.column)
        return 0;

    int constant = grid ? take_intensity(grid, &given.intensity.per_kwh) : true;

    given.intensity.path = constant ? NULL : grid;
    given.price.path = price && names_file(price) ? price : NULL;
    if (constant < 0 || (words->pue && take_pue(words->pue, &given.pue) < 0) ||
        (price && !given.price.path && take_price(arena, price, &given.price) < 0))
        return -EINVAL;
    if (constant && given.intensity.column)
        return jt_fail(-EINVAL, "--grid-column needs a series: --grid FILE");
    if (!given.price.path && (given.price.column || given.price.unit))
        return jt_fail(-EINVAL, "--price-%s needs a series: --price FILE",
                       given.price.unit ? "unit" : "column");
    *rates = jt_arena_keep(arena, &given, sizeof given);
    return *rates ? 0 : jt_fail_memory();
}

int jt_rates_read_series(struct jt_rates *rates, struct jt_arena *arena)
{
    int status = 0;

    if (rates && rates->price.path)
        status = jt_tariff_read(&rates->price, JT_PRICE, rates->price.unit, arena);
    if (rates && status == 0 && rates->intensity.path)
        status = jt_tariff_read(&rates->intensity, JT_INTENSITY, NULL, arena);
    return status;
}

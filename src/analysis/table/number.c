/* Numbers with either decimal mark, groups of thousands and exponents. */
#include "analysis/table/notation.h"

#include <stdlib.h>

#define WIDEST_EXPONENT 99
#define MOST_DIGITS (INT64_MAX / 10 - 1)
#define LINES_FOR_A_POINT 20000

static inline const char *take_digits(const char *at, struct jt_numeral *numeral, bool fraction)
{
    const char *start = at;
    int64_t digits = numeral->digits;

    for (; jt_is_digit(*at) && digits <= MOST_DIGITS; at++)
        digits = digits * 10 + (*at - '0');
    numeral->digits = digits;
    numeral->exponent -= fraction ? (int)JT_MIN(at - start, WIDEST_EXPONENT) : 0;
    /* Digits that do not fit only have their place. */
    for (; jt_is_digit(*at); at++)
        numeral->exponent += !fraction && numeral->exponent < WIDEST_EXPONENT;
    return at;
}

static inline size_t space_length(const char *at)
{
    return !(*at & 0x80) ? *at == ' ' : jt_after(at, "\u00a0") ? 2 : jt_after(at, "\u202f") ? 3 : 0;
}

static inline bool is_mark(char c)
{
    return c == '.' || c == ',';
}

/* After one to three digits. A mark before the only group may as well be the decimal one. */
static inline const char *take_groups(const char *at, struct jt_numeral *numeral)
{
    for (bool first = true;; first = false) {
        const char *group = at + (is_mark(*at) || *at == '\'' ? 1 : space_length(at));

        if (group == at || !jt_is_digit(group[0]) || !jt_is_digit(group[1]) ||
            !jt_is_digit(group[2]) || jt_is_digit(group[3]))
            return at;
        numeral->doubtful = is_mark(*at) && first && !(is_mark(at[4]) && jt_is_digit(at[5]));
        if (numeral->doubtful ||
            (is_mark(*at) && !first && (!numeral->decimal || numeral->decimal == *at)))
            return at;
        if (is_mark(*at))
            numeral->decimal = *at == '.' ? ',' : '.';
        at = take_digits(group, numeral, false);
    }
}

bool jt_text_number(const char *text, struct jt_numeral *numeral)
{
    bool long_minus = *text == '\xe2' && jt_after(text, "−"), negative = *text == '-' || long_minus;
    /* A spreadsheet's apostrophe keeps a number as text. */
    const char *start = text + (long_minus ? 3 : negative || *text == '+' || *text == '\'');

    *numeral = (struct jt_numeral){.rest = ""};
    if (!jt_is_digit(start[is_mark(*start)]))
        return false;

    const char *at = take_digits(start, numeral, false);

    if (*at && at > start && at - start <= 3 && *start != '0')
        at = take_groups(at, numeral);
    if (is_mark(*at) && (jt_is_digit(at[1]) || !at[1])) {
        numeral->decimal = *at;
        at = take_digits(at + 1, numeral, true);
    }
    if ((*at | 0x20) == 'e' && jt_is_digit(at[1 + (at[1] == '+' || at[1] == '-')])) {
        long exponent = strtol(at + 1, (char **)&at, 10);

        numeral->exponent += (int)JT_MAX(JT_MIN(exponent, WIDEST_EXPONENT), -WIDEST_EXPONENT);
        numeral->doubtful = false;
    }
    for (size_t length; (length = space_length(at));)
        at += length;
    numeral->digits = negative ? -numeral->digits : numeral->digits;
    numeral->rest = at;
    return true;
}

/* By a cell of the column that can be read in only one way, or else by one of another column. */
static int settle(const struct jt_csv *csv, struct jt_number_column *column, char mark)
{
    /* A point is the decimal mark, unless semicolons or whole hundreds speak against that. */
    bool usual = mark == '.' && csv->separator != ';', settled = false;
    struct jt_numeral numeral;
    struct jt_csv all;
    int status = jt_csv_branch(&all, csv);

    while (!settled && status >= 0 && !(usual && all.line > csv->line + LINES_FOR_A_POINT) &&
           (status = jt_csv_next(&all)) > 0) {
        for (size_t i = 0; i < all.count && !settled; i++) {
            bool own = i == column->column;

            if ((column->decimal && !own) || !jt_text_number(all.cells[i], &numeral) ||
                numeral.doubtful || strpbrk(numeral.rest, JT_DIGITS) ||
                (!own && jt_text_time_kind(all.cells[i], NULL) > JT_STAMP_NUMBER))
                continue;
            usual &= !own || numeral.exponent || numeral.digits < 100 || numeral.digits > 999;
            settled = own && numeral.decimal;
            if (numeral.decimal)
                column->decimal = numeral.decimal;
        }
    }
    jt_csv_close(&all);
    if (usual && !settled && (!column->decimal || csv->separator == ','))
        column->decimal = '.';
    if (status < 0 || column->decimal)
        return status;
    return jt_csv_fail(csv, "the '%c' in '%.40s' may mark decimals or thousands; %s", mark,
                       jt_csv_cell(csv, column->column),
                       csv->has_options ? "give --decimal point or --decimal comma"
                                        : "write no thousands, or other than three decimals");
}

int jt_cell_number(const struct jt_csv *csv, struct jt_number_column *column,
                   struct jt_numeral *numeral)
{
    const char *cell = jt_csv_cell(csv, column->column), *at = cell, *mark = NULL;
    uint64_t digits = 0;

    /* Most cells are only digits, and the mark that their column is known to have. */
    for (; jt_is_digit(*at); at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    if (*at && *at == column->decimal && at > cell)
        for (mark = ++at; jt_is_digit(*at); at++)
            digits = digits * 10 + (uint64_t)(*at - '0');
    *numeral = (struct jt_numeral){(int64_t)digits, mark ? (int)(mark - at) : 0, .rest = ""};
    if (!*at && at > cell && at - cell <= 18)
        return 1;
    if (!jt_text_number(cell, numeral))
        return 0;

    int status = numeral->doubtful && !column->decimal ? settle(csv, column, numeral->decimal) : 0;

    if (!column->decimal && !strpbrk(numeral->rest, JT_DIGITS))
        column->decimal = numeral->decimal;
    if (numeral->doubtful && column->decimal != numeral->decimal)
        numeral->exponent = 0;
    return status < 0 ? status : 1;
}

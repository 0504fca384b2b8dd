#include "commands/common/cost_options.h"

const struct jt_option jt_price_option = {"--price", NULL, "PRICE",
                                          "Add the cost of a kWh at 0.25EUR, or a series"};
const struct jt_option jt_price_column_option = {"--price-column", NULL, "NAME",
                                                 "The column of that series, if it has several"};
const struct jt_option jt_price_unit_option = {"--price-unit", NULL, "UNIT",
                                               "Of that series, if it has none: EUR/MWh"};
const struct jt_option jt_grid_option = {"--grid", NULL, "FILE",
                                         "Add carbon: a series of gCO2e/kWh, or one number"};
const struct jt_option jt_grid_column_option = {"--grid-column", NULL, "NAME",
                                                "The column of that series, if it has several"};
const struct jt_option jt_pue_option = {"--pue", NULL, "FACTOR",
                                        "Multiply by the facility's PUE, such as 1.3"};

int jt_call_rates(struct jt_call *call, const struct jt_rates **rates)
{
    const struct jt_rate_words words = {
        jt_call_option(call, &jt_price_option),       jt_call_option(call, &jt_price_column_option),
        jt_call_option(call, &jt_price_unit_option),  jt_call_option(call, &jt_grid_option),
        jt_call_option(call, &jt_grid_column_option), jt_call_option(call, &jt_pue_option)};
    struct jt_rates *given;
    int status = jt_rates_parse(&given, &words, &call->arena);

    *rates = given;
    return status < 0 ? jt_call_misused(call, status) : jt_rates_read_series(given, &call->arena);
}

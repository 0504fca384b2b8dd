/* The files that turn readings into answers: a calibrated model, and a series of intensities or
 * prices. */
#include "analysis/cost/cost.h"
#include "commands/calibrate/calibration.h"
#include "fuzz.h"
#include "library/base/clock.h"

#include <math.h>

/* What is accepted is a usable curve, and is accepted again once it is written. */
FUZZ_TARGET(model)
{
    char trouble[JT_MODEL_TEXT] = "", text[2048] = "";
    struct jt_model model, again;

    if (!jt_model_parse(&model, input->text, trouble)) {
        fuzz_require(*trouble);
        return;
    }
    fuzz_require(model.threads > 0 && model.curve.bound > 0 && model.curve.watts[0] > 0);
    for (size_t i = 1; i < JT_CURVE_POINTS; i++)
        fuzz_require(isfinite(model.curve.watts[i]) &&
                     model.curve.watts[i] >= model.curve.watts[i - 1]);

    FILE *stream = fmemopen(text, sizeof text, "w");

    fuzz_require(stream);
    jt_model_write(stream, &model);
    fclose(stream);
    fuzz_require(jt_model_parse(&again, text, trouble) && again.threads == model.threads);
}

FUZZ_TARGET(grid)
{
    struct jt_rates rates = {{.per_kwh = NAN}, {.per_kwh = NAN}, NAN};
    bool prices = strcasestr(input->text, "price");
    struct jt_tariff *rate = prices ? &rates.price : &rates.intensity;

    rate->path = fuzz_file(input);
    if (jt_tariff_read(rate, prices ? JT_PRICE : JT_INTENSITY, NULL, input->arena) < 0) {
        fuzz_require(*jtap_last_error());
        return;
    }

    const struct jt_tariff_period *periods = rate->periods;
    const struct jt_bill *bill = jt_bill_for(
        input->arena, &rates, &(struct jtap_energy){.joules = 3.6e6},
        (struct jt_consumption){periods->from_ns, {0, 3600 * JT_SECOND}, .power = NULL});

    for (size_t i = 0; i < rate->count; i++)
        fuzz_require(periods[i].from_ns < periods[i].to_ns &&
                     (i == 0 || periods[i - 1].to_ns <= periods[i].from_ns));
    fuzz_require(bill && !(bill->grams.amount.value < 0));

    double coverage = prices ? bill->money.coverage : bill->grams.coverage;

    fuzz_require(coverage >= 0 && coverage <= 1);
}

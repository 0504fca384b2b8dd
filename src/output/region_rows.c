#include "output/region_rows.h"

#include "library/base/text.h"
#include "output/number.h"

#include <math.h>

static double size_of(const struct jt_region_result *region)
{
    return isnan(region->total.energy.joules) ? region->thread_seconds
                                              : region->total.energy.joules;
}

bool jt_region_is_kept(const struct jt_regions *regions, size_t index, size_t most)
{
    double size = size_of(&regions->list[index]);
    size_t ahead = 0;

    for (size_t i = 0; regions->count > most && i < regions->count && ahead < most; i++)
        ahead += i < index ? size_of(&regions->list[i]) >= size : size_of(&regions->list[i]) > size;
    return ahead < most;
}

static const char *per_unit(struct jt_arena *arena, const struct jt_region_result *region,
                            const struct jtap_energy *energy, bool bounded, bool unicode)
{
    const char *const prefixes[] = {"M", "k", "", "m", unicode ? "µ" : "u", "n", "p", "f"};
    double joules = energy->joules / region->work, factor = 1e6;
    size_t prefix = 0;

    if (!region->unit || !isfinite(joules))
        return "";
    for (; prefix + 1 < JT_COUNT(prefixes) && (joules > 0 ? joules : 1) < factor; prefix++)
        factor /= 1e3;

    struct jt_amount amount = jt_amount_times(jt_amount_of(energy), 1 / region->work / factor);
    const char *figure = jt_number_ceiling(arena, amount);

    if (!figure)
        figure =
            jt_text(arena, "%s%s", energy->flags & JTAP_FLAG_ESTIMATED ? "~" : "",
                    bounded ? jt_number_amount(arena, amount, 4, unicode ? "±" : "+/-")
                            : jt_number_within(arena, amount.value, jt_number_grain(amount), 4));
    return jt_text(arena, "%s %sJ/%s", figure, prefixes[prefix], region->unit);
}

const char *jt_per_unit_words(struct jt_arena *arena, const struct jt_region_result *region,
                              const struct jtap_energy *energy, bool unicode)
{
    return per_unit(arena, region, energy, true, unicode);
}

const char *jt_per_unit_figure(struct jt_arena *arena, const struct jt_region_result *region,
                               const struct jtap_energy *energy, bool unicode)
{
    return per_unit(arena, region, energy, false, unicode);
}

#include "library/meter/source_health.h"

#include "library/meter/lock.h"

bool jt_meter_source_answers(struct jtap_meter *meter, const char *name)
{
    bool answers = false;

    if (jt_meter_enter(meter))
        return false;
    for (size_t i = 0; i < meter->source_count; i++) {
        const struct jt_source *source = meter->sources[i];
        int64_t busy_ns = source->busy_since_ns ? jt_now(meter->clock) - source->busy_since_ns : 0;

        if (jt_equal(source->definition.name, name) && source->ready && !source->failed)
            answers = !source->abandoned && busy_ns < JT_SECOND;
    }
    jt_meter_leave(meter);
    return answers;
}

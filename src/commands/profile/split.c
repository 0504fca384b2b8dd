#include "commands/profile/split.h"

#include "library/base/clock.h"
#include "library/base/grow.h"

/* A sensor that stands still must not make samples pile up. Older ones get no energy. */
#define LONGEST_WAIT_NS (30 * JT_SECOND)

struct jt_waiting_sample {
    int64_t from_ns;
    uint32_t stack;
};

bool jt_split_add_sample(struct jt_split *split, uint32_t stack, int64_t at_ns)
{
    if (!jt_grow(&split->waiting, &split->capacity, split->count + 1, sizeof *split->waiting))
        return false;
    split->waiting[split->count++] =
        (struct jt_waiting_sample){at_ns - split->period_ns / 2, stack};
    split->charge(split->context, stack, &(struct jt_cost){.samples = 1});
    return true;
}

static int64_t time_in_tick(const struct jt_split *split, size_t sample, int64_t to_ns)
{
    int64_t from_ns = split->waiting[sample].from_ns;

    return JT_MAX(0, JT_MIN(from_ns + split->period_ns, to_ns) - JT_MAX(from_ns, split->from_ns));
}

static void close_tick(struct jt_split *split, int64_t to_ns, double joules)
{
    int64_t tick_ns = to_ns - split->from_ns, sampled_ns = 0;

    for (size_t i = 0; i < split->count; i++)
        sampled_ns += time_in_tick(split, i, to_ns);

    double watts = joules / jt_seconds(tick_ns);
    double watts_each = joules / jt_seconds(JT_MAX(tick_ns, sampled_ns));

    for (size_t i = 0; i < split->count; i++) {
        double seconds = jt_seconds(time_in_tick(split, i, to_ns));

        split->charge(split->context, split->waiting[i].stack,
                      &(struct jt_cost){0, 0, watts_each * seconds, watts * seconds, seconds});
    }
}

static void drop_until(struct jt_split *split, int64_t until_ns)
{
    size_t done = 0;

    /* They come in order of time, or so nearly that a late one can wait for the next turn. */
    while (done < split->count && split->waiting[done].from_ns + split->period_ns <= until_ns)
        done++;
    split->count -= done;
    if (done > 0)
        memmove(split->waiting, split->waiting + done, split->count * sizeof *split->waiting);
}

void jt_split_add_reading(struct jt_split *split, int64_t at_ns, double joules)
{
    if (joules > split->joules && at_ns > split->from_ns) {
        close_tick(split, at_ns, joules - split->joules);
        split->from_ns = at_ns;
        split->joules = joules;
    }
    drop_until(split, JT_MAX(split->from_ns, at_ns - LONGEST_WAIT_NS));
}

void jt_split_free(struct jt_split *split)
{
    free(split->waiting);
}

#include "commands/profile/profiler.h"

#include "analysis/profile.h"
#include "commands/profile/queue.h"
#include "commands/profile/split.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/event.h"
#include "library/base/grow.h"
#include "library/base/thread.h"

#include <fcntl.h>
#include <unistd.h>

/* Ten updates of RAPL, so that the one that a reading may miss matters little. */
#define SHORTEST_TICK_NS (10 * JT_MILLISECOND)
/* For the samples of a rank that is stopped or has been killed. Later ones get no energy. */
#define SAMPLE_PATIENCE_NS (5 * JT_SECOND)

struct reading {
    int64_t at_ns;
    double joules;
};

/* One of a queue's stacks that has samples. */
struct sampled {
    struct jt_cost cost;
    struct jt_profile_place place; /* in the node's profile, once the queue has its names */
};

struct followed_queue {
    struct jt_sample_queue *queue;
    int fd;
    uint64_t taken;
    uint32_t *numbers; /* in `sampled`, or JT_NO_NUMBER; by the queue's own */
    size_t count, capacity;
};

struct jt_profiler {
    struct jt_arena arena;
    struct jt_profile_builder builder;
    struct jtap_span *span;
    const char *domain;
    uint32_t hertz;
    struct jt_split split;

    struct reading *readings; /* that wait for the samples around them */
    size_t reading_count, reading_capacity;
    struct followed_queue *queues;
    size_t queue_count, queue_capacity;
    struct sampled *sampled;
    size_t sampled_count, sampled_capacity;

    pthread_mutex_t lock;
    pthread_t thread;
    bool running;
    struct jt_event stop;
};

/* ---- Queues --------------------------------------------------------------------------------- */

static void close_queue(struct followed_queue *followed)
{
    jt_queue_unmap(followed->queue);
    close(followed->fd);
    free(followed->numbers);
}

void jt_profiler_follow(struct jt_profiler *profiler, int queue)
{
    struct followed_queue followed = {jt_queue_map(queue), .fd = fcntl(queue, F_DUPFD_CLOEXEC, 0)};

    pthread_mutex_lock(&profiler->lock);
    if (followed.queue && jt_grow(&profiler->queues, &profiler->queue_capacity,
                                  profiler->queue_count + 1, sizeof followed)) {
        followed.taken = followed.queue->count;
        profiler->queues[profiler->queue_count++] = followed;
    } else {
        profiler->arena.exhausted = true;
        close_queue(&followed);
    }
    pthread_mutex_unlock(&profiler->lock);
}

/* JT_NO_NUMBER if memory runs out. */
static uint32_t number_of(struct jt_profiler *profiler, struct followed_queue *followed,
                          uint32_t stack)
{
    if (!jt_grow(&followed->numbers, &followed->capacity, (size_t)stack + 1, sizeof stack) ||
        !jt_grow(&profiler->sampled, &profiler->sampled_capacity, profiler->sampled_count + 1,
                 sizeof *profiler->sampled))
        return JT_NO_NUMBER;
    while (followed->count <= stack)
        followed->numbers[followed->count++] = JT_NO_NUMBER;
    if (followed->numbers[stack] == JT_NO_NUMBER) {
        followed->numbers[stack] = (uint32_t)profiler->sampled_count;
        profiler->sampled[profiler->sampled_count++] = (struct sampled){0};
    }
    return followed->numbers[stack];
}

static void take_samples(struct jt_profiler *profiler, struct followed_queue *followed,
                         int64_t until_ns)
{
    uint64_t count = followed->queue->count;

    /* Half the ring is left to the sampler, which may be writing there. */
    if (count - followed->taken > JT_QUEUE_SAMPLES / 2) {
        profiler->builder.profile.lost_samples += count - JT_QUEUE_SAMPLES / 2 - followed->taken;
        followed->taken = count - JT_QUEUE_SAMPLES / 2;
    }
    for (; followed->taken < count; followed->taken++) {
        struct jt_queued_sample sample = followed->queue->ring[followed->taken % JT_QUEUE_SAMPLES];

        if (sample.at_ns > until_ns)
            break;

        uint32_t number = number_of(profiler, followed, sample.stack);

        if (number == JT_NO_NUMBER || !jt_split_add_sample(&profiler->split, number, sample.at_ns))
            profiler->arena.exhausted = true;
    }
}

static struct jt_profile_place place_of_unnamed(struct jt_profile_builder *builder)
{
    uint32_t program = jt_profile_function(builder, (struct jt_function){.name = "[unknown]"});
    uint32_t function =
        jt_profile_function(builder, (struct jt_function){.name = "[unnamed]", .module = ""});
    uint32_t root = jt_profile_stack(builder, JT_NO_CALLER, program);

    return (struct jt_profile_place){jt_profile_stack(builder, root, function), JT_NO_NUMBER};
}

/* Its samples may still be waiting for their energy. */
static void retire_queue(struct jt_profiler *profiler, struct followed_queue *followed)
{
    struct jt_arena scratch = {0};
    struct jt_queue_names names = {0};
    bool named = jt_queue_read_names(followed->queue, followed->fd, &names, &scratch);

    if (named)
        jt_profile_builder_add(&profiler->builder, &names.profile, 0, names.places,
                               names.place_count);
    for (size_t i = 0; i < followed->count; i++)
        if (followed->numbers[i] != JT_NO_NUMBER)
            profiler->sampled[followed->numbers[i]].place =
                named && i < names.place_count ? names.places[i]
                                               : place_of_unnamed(&profiler->builder);
    profiler->arena.exhausted |= scratch.exhausted;
    jt_arena_free(&scratch);
    close_queue(followed);
    *followed = profiler->queues[--profiler->queue_count];
}

/* ---- Energy --------------------------------------------------------------------------------- */

static const char *choose_domain(struct jtap_meter *meter)
{
    const struct jtap_domain_info *domain;
    const char *chosen = "total";

    for (size_t i = 0; (domain = jtap_meter_domain(meter, i)); i++) {
        if (domain->method != JTAP_METHOD_NONE && jt_equal(domain->name, "cpu"))
            return domain->name;
        if (jt_equal(domain->name, "estimate"))
            chosen = domain->name;
    }
    return chosen;
}

/* Returns when that was. */
static int64_t read_energy(struct jt_profiler *profiler)
{
    jtap_span_update(profiler->span);

    int64_t at_ns = jt_now(NULL);
    const struct jtap_energy *energy = jt_equal(profiler->domain, "total")
                                           ? jtap_span_total(profiler->span)
                                           : jtap_span_domain(profiler->span, profiler->domain);

    /* The next reading makes up for one that finds no room. */
    if (energy && jt_grow(&profiler->readings, &profiler->reading_capacity,
                          profiler->reading_count + 1, sizeof *profiler->readings))
        profiler->readings[profiler->reading_count++] = (struct reading){at_ns, energy->joules};
    return at_ns;
}

static void charge(void *context, uint32_t number, const struct jt_cost *cost)
{
    jt_cost_add(&((struct jt_profiler *)context)->sampled[number].cost, cost);
}

/* Divides the energy of each reading whose samples have all come by then. */
static void divide_until(struct jt_profiler *profiler, int64_t complete_ns)
{
    size_t done = 0;

    for (; done < profiler->reading_count; done++) {
        const struct reading *reading = &profiler->readings[done];
        int64_t until_ns = reading->at_ns + profiler->split.period_ns / 2;

        if (until_ns > complete_ns)
            break;
        for (size_t i = 0; i < profiler->queue_count; i++)
            take_samples(profiler, &profiler->queues[i], until_ns);
        jt_split_add_reading(&profiler->split, reading->at_ns, reading->joules);
    }
    profiler->reading_count -= done;
    if (done > 0)
        memmove(profiler->readings, profiler->readings + done,
                profiler->reading_count * sizeof *profiler->readings);
}

static void catch_up(struct jt_profiler *profiler, int64_t now_ns)
{
    int64_t complete_ns = now_ns;

    for (size_t i = profiler->queue_count; i-- > 0;) {
        struct followed_queue *followed = &profiler->queues[i];
        int64_t own_ns = followed->queue->complete_ns;

        complete_ns = JT_MIN(complete_ns, own_ns);
        if (followed->queue->names_size && followed->taken == followed->queue->count)
            retire_queue(profiler, followed);
    }
    divide_until(profiler, JT_MAX(complete_ns, now_ns - SAMPLE_PATIENCE_NS));
}

static void *follow(void *context)
{
    struct jt_profiler *profiler = context;
    int64_t tick_ns = JT_MAX(profiler->split.period_ns, SHORTEST_TICK_NS);

    for (int64_t at_ns = jt_now(NULL); jt_event_peek(&profiler->stop) == 0;) {
        jt_event_wait(&profiler->stop, 0, at_ns + tick_ns);
        at_ns = read_energy(profiler);
        pthread_mutex_lock(&profiler->lock);
        catch_up(profiler, at_ns);
        pthread_mutex_unlock(&profiler->lock);
    }
    return NULL;
}

/* ---- Starting and ending -------------------------------------------------------------------- */

struct jt_profiler *jt_profiler_start(struct jtap_meter *meter, uint32_t hertz)
{
    struct jt_profiler *profiler = calloc(1, sizeof *profiler);

    if (!profiler) {
        jt_fail_memory();
        return NULL;
    }
    pthread_mutex_init(&profiler->lock, NULL);
    profiler->builder.arena = &profiler->arena;
    profiler->domain = choose_domain(meter);
    profiler->hertz = hertz;
    profiler->span = jtap_span_begin(meter);
    profiler->split = (struct jt_split){.period_ns = JT_SECOND / hertz,
                                        .charge = charge,
                                        .context = profiler,
                                        .from_ns = jt_now(NULL)};

    int status = profiler->span ? jt_thread_start(&profiler->thread, follow, profiler) : -errno;

    profiler->running = status == 0;
    if (status == 0)
        return profiler;
    jt_profiler_free(profiler);
    errno = -status;
    return NULL;
}

static void stop(struct jt_profiler *profiler)
{
    jt_event_signal(&profiler->stop);
    if (profiler->running)
        pthread_join(profiler->thread, NULL);
    profiler->running = false;
}

/* The readings outlast the run's by a little, so the samples may have got more than all of it. */
static void add_costs(struct jt_profiler *profiler, struct jt_profile *profile)
{
    double joules = 0;

    for (size_t i = 0; i < profiler->sampled_count; i++)
        joules += profiler->sampled[i].cost.joules;

    double scale = isnan(profile->joules) ? 0 : jt_part_that_fits(joules, profile->joules);

    for (size_t i = 0; i < profiler->sampled_count; i++) {
        struct sampled *one = &profiler->sampled[i];

        one->cost.joules *= scale;
        one->cost.cpu_seconds = (double)one->cost.samples / profile->hertz;
        jt_cost_add(&profile->stacks[one->place.stack].self, &one->cost);
        if (one->place.line != JT_NO_NUMBER)
            jt_cost_add(&profile->lines[one->place.line].self, &one->cost);
    }
}

const struct jt_profile *jt_profiler_result(struct jt_profiler *profiler,
                                            const struct jt_summary *summary)
{
    const struct jtap_energy *whole = jt_profiled_energy(summary, profiler->domain);
    struct jt_profile *profile = &profiler->builder.profile;

    stop(profiler);
    read_energy(profiler);
    divide_until(profiler, INT64_MAX);
    for (size_t i = profiler->queue_count; i-- > 0;)
        retire_queue(profiler, &profiler->queues[i]);
    if (profiler->arena.exhausted) {
        jt_fail_memory();
        return NULL;
    }
    profile->domain = profiler->domain;
    profile->hertz = profiler->hertz;
    profile->joules = whole->joules;
    profile->flags = whole->flags;
    add_costs(profiler, profile);
    return profile;
}

void jt_profiler_free(struct jt_profiler *profiler)
{
    if (!profiler)
        return;
    stop(profiler);
    for (size_t i = 0; i < profiler->queue_count; i++)
        close_queue(&profiler->queues[i]);
    free(profiler->queues);
    free(profiler->readings);
    free(profiler->sampled);
    jtap_span_free(profiler->span);
    jt_split_free(&profiler->split);
    jt_profile_builder_close(&profiler->builder);
    jt_arena_free(&profiler->arena);
    pthread_mutex_destroy(&profiler->lock);
    free(profiler);
}

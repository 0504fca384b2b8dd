#include "commands/profile/profiler.h"

#include "analysis/profile.h"
#include "commands/profile/queue.h"
#include "commands/profile/samples.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/event.h"
#include "library/base/grow.h"
#include "library/base/thread.h"
#include "library/meter/dating.h"
#include "library/meter/observer.h"

#include <fcntl.h>
#include <unistd.h>

/* Ten updates of RAPL, so that the one that a reading may miss matters little. */
#define SHORTEST_TICK_NS (10 * JT_MILLISECOND)
/* For the samples of a rank that is stopped or has been killed. Later ones get no energy. */
#define SAMPLE_PATIENCE_NS (5 * JT_SECOND)

/* With more between two samples, their dates are worth no extra readings. */
#define FEW_UPDATES 4

struct followed_queue {
    struct jt_sample_queue *queue;
    int fd;
    uint64_t taken;
    uint32_t *numbers; /* in `costs`, or JT_NO_NUMBER; by the queue's own */
    size_t count, capacity;
};

struct jt_profiler {
    struct jt_arena arena;
    struct jt_profile_builder builder;
    struct jtap_meter *meter;
    struct jtap_span *span;
    const struct jt_domain *domain;
    const char *domain_name;
    uint32_t hertz;
    struct jt_stack_samples samples;

    struct jt_energy_series *series; /* by term of the domain */
    int64_t start_ns, tick_ns;
    struct followed_queue *queues;
    size_t queue_count, queue_capacity;
    /* For each of a queue's stacks that has samples. The place is known with the queue's names. */
    struct jt_cost *costs;
    struct jt_profile_place *places;
    size_t sampled_count, cost_capacity, place_capacity;

    /* The fits take every reading, on whichever thread makes it. */
    struct jt_observer observer;
    const struct jt_sensor **sensors; /* by term */
    pthread_mutex_t fits_lock;

    pthread_mutex_t lock;
    pthread_t thread;
    bool running;
    struct jt_event stop;
};

/* ---- Queues --------------------------------------------------------------------------------- */

static void close_queue(struct followed_queue *followed)
{
    jt_queue_unmap(followed->queue);
    if (followed->fd >= 0)
        close(followed->fd);
    free(followed->numbers);
}

void jt_profiler_follow(struct jt_profiler *profiler, int queue)
{
    int fd = queue < 0 ? queue : fcntl(queue, F_DUPFD_CLOEXEC, 0);
    struct followed_queue followed = {jt_queue_map(fd), .fd = fd};

    pthread_mutex_lock(&profiler->lock);
    if (followed.queue && jt_grow(&profiler->queues, &profiler->queue_capacity,
                                  profiler->queue_count + 1, sizeof followed)) {
        followed.taken = followed.queue->count;
        profiler->queues[profiler->queue_count++] = followed;
    } else {
        profiler->builder.profile.flags |= JTAP_FLAG_PARTIAL;
        close_queue(&followed);
    }
    pthread_mutex_unlock(&profiler->lock);
}

/* JT_NO_NUMBER if memory runs out. */
static uint32_t number_of(struct jt_profiler *profiler, struct followed_queue *followed,
                          uint32_t stack)
{
    if (!jt_grow(&followed->numbers, &followed->capacity, (size_t)stack + 1, sizeof stack) ||
        !jt_grow(&profiler->costs, &profiler->cost_capacity, profiler->sampled_count + 1,
                 sizeof *profiler->costs) ||
        !jt_grow(&profiler->places, &profiler->place_capacity, profiler->sampled_count + 1,
                 sizeof *profiler->places))
        return JT_NO_NUMBER;
    while (followed->count <= stack)
        followed->numbers[followed->count++] = JT_NO_NUMBER;
    if (followed->numbers[stack] == JT_NO_NUMBER) {
        followed->numbers[stack] = (uint32_t)profiler->sampled_count;
        profiler->costs[profiler->sampled_count++] = (struct jt_cost){0};
    }
    return followed->numbers[stack];
}

static void take_samples(struct jt_profiler *profiler, struct followed_queue *followed,
                         int64_t until_ns)
{
    uint64_t count = followed->queue->count;

    if (count < followed->taken)
        followed->taken = count;
    /* Half the ring is left to the sampler, which may be writing there. */
    if (count - followed->taken > JT_QUEUE_SAMPLES / 2) {
        profiler->builder.profile.lost_samples += count - JT_QUEUE_SAMPLES / 2 - followed->taken;
        followed->taken = count - JT_QUEUE_SAMPLES / 2;
    }
    for (; followed->taken < count; followed->taken++) {
        struct jt_queued_sample sample = followed->queue->ring[followed->taken % JT_QUEUE_SAMPLES];

        if (sample.at_ns > until_ns)
            break;
        if (sample.at_ns < 0 || sample.stack >= JT_QUEUE_STACKS) {
            profiler->builder.profile.lost_samples++;
            continue;
        }

        uint32_t number = number_of(profiler, followed, sample.stack);

        if (number == JT_NO_NUMBER || !jt_samples_add(&profiler->samples, number, sample.at_ns))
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
            profiler->places[followed->numbers[i]] = named && i < names.place_count
                                                         ? names.places[i]
                                                         : place_of_unnamed(&profiler->builder);
    profiler->arena.exhausted |= scratch.exhausted;
    jt_arena_free(&scratch);
    close_queue(followed);
    *followed = profiler->queues[--profiler->queue_count];
}

/* ---- Energy --------------------------------------------------------------------------------- */

static const struct jt_domain *choose_domain(const struct jt_tree *tree)
{
    const struct jt_domain *chosen = &tree->total;

    for (const struct jt_domain *domain = tree->domains;
         domain < tree->domains + tree->domain_count; domain++) {
        if (domain->info.method != JTAP_METHOD_NONE && jt_equal(domain->info.name, "cpu"))
            return domain;
        if (jt_equal(domain->info.name, "estimate"))
            chosen = domain;
    }
    return chosen;
}

/* Returns when that was. */
static int64_t read_energy(struct jt_profiler *profiler)
{
    jtap_span_update(profiler->span);

    const struct jt_stretch *stretch =
        jtap_span_total(profiler->span) ? jt_span_stretch(profiler->span) : NULL;

    for (size_t i = 0; stretch && i < profiler->domain->term_count; i++) {
        const struct jt_tally *tally;
        const struct jt_input *input =
            jt_edge_input(&stretch->end, stretch->relays, profiler->domain->terms[i], &tally);

        jt_series_add(&profiler->series[i], input->sensor, tally);
    }
    return jt_now(NULL);
}

static void feed_fits(void *context, const struct jt_batch *batch)
{
    struct jt_profiler *profiler = context;

    pthread_mutex_lock(&profiler->fits_lock);
    for (size_t i = 0; i < profiler->samples.term_count; i++) {
        size_t track = profiler->domain->terms[i];
        const struct jt_input *input = jt_relay_input(&batch->relays[track]);
        struct jt_fit **fit = &profiler->samples.terms[i].fit;

        if (!profiler->sensors[i] && input->sensor->model_error == 0) {
            profiler->sensors[i] = input->sensor;
            *fit = jt_fit_new(input->sensor,
                              &(struct jt_fit_options){profiler->start_ns, .to_ns = INT64_MAX});
        }
        if (!*fit || input->sensor != profiler->sensors[i])
            continue;
        jt_fit_add_reading(*fit, &input->accumulator->tally);
        if (profiler->samples.period_ns <= FEW_UPDATES * input->sensor->period_ns)
            jt_meter_date_updates(profiler->meter, track, batch->after_ns + JT_SECOND);
    }
    pthread_mutex_unlock(&profiler->fits_lock);
}

static bool is_read(const struct jt_profiler *profiler, int64_t at_ns, int64_t now_ns)
{
    for (size_t i = 0; i < profiler->domain->term_count; i++)
        if (!jt_series_is_ready(&profiler->series[i], at_ns, now_ns))
            return false;
    return true;
}

static struct jt_cut cut_domain(struct jt_profiler *profiler, int64_t at_ns)
{
    struct jt_cut sum = {.at_ns = at_ns};

    for (size_t i = 0; i < profiler->domain->term_count; i++) {
        struct jt_cut term = jt_series_cut(&profiler->series[i], at_ns, false);

        sum.joules += profiler->domain->remainder && i > 0 ? -term.joules : term.joules;
        sum.error += term.error;
        if (i < profiler->samples.term_count)
            profiler->samples.terms[i].joules = term.joules;
        sum.doubt += term.doubt;
        sum.max_watts += term.max_watts;
    }
    sum.joules = JT_MAX(sum.joules, profiler->samples.begin.joules);
    return sum;
}

static void charge(void *context, uint32_t number, const struct jt_cost *cost)
{
    jt_cost_add(&((struct jt_profiler *)context)->costs[number], cost);
}

static int64_t next_cut_ns(const struct jt_profiler *profiler)
{
    int64_t at_ns = profiler->samples.begin.at_ns + profiler->tick_ns / 2;

    if (profiler->samples.cuts == 0)
        return profiler->start_ns;
    return profiler->domain->term_count ? jt_series_next_update(profiler->series, at_ns) : at_ns;
}

static void divide_until(struct jt_profiler *profiler, int64_t at_ns)
{
    for (size_t i = 0; i < profiler->queue_count; i++)
        take_samples(profiler, &profiler->queues[i], at_ns + profiler->samples.period_ns / 2);
    pthread_mutex_lock(&profiler->fits_lock);
    jt_samples_divide(&profiler->samples, cut_domain(profiler, at_ns));
    pthread_mutex_unlock(&profiler->fits_lock);
}

/* Divides each stretch whose samples and readings have all come. */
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
    complete_ns =
        JT_MAX(complete_ns, now_ns - SAMPLE_PATIENCE_NS) - profiler->samples.period_ns / 2;
    while (next_cut_ns(profiler) <= complete_ns && is_read(profiler, next_cut_ns(profiler), now_ns))
        divide_until(profiler, next_cut_ns(profiler));
}

static void *follow(void *context)
{
    struct jt_profiler *profiler = context;

    for (int64_t at_ns = read_energy(profiler); jt_event_peek(&profiler->stop) == 0;) {
        jt_event_wait(&profiler->stop, 0, at_ns + profiler->tick_ns);
        at_ns = read_energy(profiler);
        pthread_mutex_lock(&profiler->lock);
        catch_up(profiler, at_ns);
        pthread_mutex_unlock(&profiler->lock);
    }
    return NULL;
}

/* ---- Starting and ending -------------------------------------------------------------------- */

static void start_fits(struct jt_profiler *profiler)
{
    struct jt_stack_samples *samples = &profiler->samples;
    size_t count = profiler->domain->term_count;

    samples->terms = jt_arena_alloc(&profiler->arena, count * sizeof *samples->terms);
    profiler->sensors = jt_arena_alloc(&profiler->arena, count * sizeof(void *));
    samples->term_count = profiler->arena.exhausted ? 0 : count;
    profiler->observer = (struct jt_observer){.observe = feed_fits, .context = profiler};
    jt_meter_observe(profiler->meter, &profiler->observer);
}

struct jt_profiler *jt_profiler_start(struct jtap_meter *meter, uint32_t hertz)
{
    struct jt_profiler *profiler = calloc(1, sizeof *profiler);

    if (!profiler) {
        jt_fail_memory();
        return NULL;
    }
    pthread_mutex_init(&profiler->lock, NULL);
    pthread_mutex_init(&profiler->fits_lock, NULL);
    profiler->meter = meter;
    profiler->builder.arena = &profiler->arena;
    profiler->domain = choose_domain(jt_meter_tree(meter));
    profiler->domain_name =
        profiler->domain == &jt_meter_tree(meter)->total ? "total" : profiler->domain->info.name;
    profiler->series =
        jt_arena_alloc(&profiler->arena, profiler->domain->term_count * sizeof *profiler->series);
    profiler->hertz = hertz;
    profiler->span = jtap_span_begin(meter);
    profiler->samples = (struct jt_stack_samples){JT_SECOND / hertz, charge, .context = profiler};
    profiler->tick_ns = JT_MAX(JT_SECOND / hertz, SHORTEST_TICK_NS);
    profiler->start_ns = jt_now(NULL);
    if (!profiler->domain->remainder)
        start_fits(profiler);

    int status = !profiler->span             ? -errno
                 : profiler->arena.exhausted ? jt_fail_memory()
                                             : jt_thread_start(&profiler->thread, follow, profiler);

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

/* The time is rounded once, as it is when a recording is read, so that the two agree exactly. */
static void add_cost(struct jt_cost *sum, const struct jt_cost *cost, uint32_t hertz)
{
    jt_cost_add(sum, cost);
    sum->cpu_seconds = (double)sum->samples / hertz;
}

/* The readings outlast the run's by a little, so the samples may have got more than all of it. */
static void add_costs(struct jt_profiler *profiler, struct jt_profile *profile)
{
    double joules = 0;

    for (size_t i = 0; i < profiler->sampled_count; i++)
        joules += profiler->costs[i].joules;

    double scale = isnan(profile->joules) ? 0 : jt_part_that_fits(joules, profile->joules);

    /* The series are of sensors that are not believed, and give only the proportions. */
    if (profile->flags & JTAP_FLAG_CONTRADICTED && profile->joules >= 0 &&
        profiler->samples.joules > 0)
        scale = profile->joules / profiler->samples.joules;

    for (size_t i = 0; i < profiler->sampled_count; i++) {
        struct jt_cost *cost = &profiler->costs[i];
        struct jt_profile_place place = profiler->places[i];

        cost->joules *= scale;
        add_cost(&profile->stacks[place.stack].self, cost, profile->hertz);
        if (place.line != JT_NO_NUMBER)
            add_cost(&profile->lines[place.line].self, cost, profile->hertz);
    }
}

const struct jt_profile *jt_profiler_result(struct jt_profiler *profiler,
                                            const struct jt_summary *summary)
{
    const struct jtap_energy *whole = jt_profiled_energy(summary, profiler->domain_name);
    struct jt_profile *profile = &profiler->builder.profile;

    stop(profiler);

    int64_t end_ns = read_energy(profiler);

    jt_meter_unobserve(profiler->meter, &profiler->observer);
    while (next_cut_ns(profiler) < end_ns)
        divide_until(profiler, next_cut_ns(profiler));
    divide_until(profiler, end_ns);
    for (size_t i = profiler->queue_count; i-- > 0;)
        retire_queue(profiler, &profiler->queues[i]);
    if (profiler->arena.exhausted) {
        jt_fail_memory();
        return NULL;
    }
    profile->domain = profiler->domain_name;
    profile->hertz = profiler->hertz;
    profile->joules = whole->joules;
    profile->flags |= whole->flags;
    add_costs(profiler, profile);
    if (jt_samples_bound(&profiler->samples, profiler->places, whole, profile) &&
        jt_samples_fit(&profiler->samples, profiler->places, profiler->sampled_count, whole,
                       profile))
        return profile;
    jt_fail_memory();
    return NULL;
}

void jt_profiler_free(struct jt_profiler *profiler)
{
    if (!profiler)
        return;
    stop(profiler);
    jt_meter_unobserve(profiler->meter, &profiler->observer);
    for (size_t i = 0; i < profiler->samples.term_count; i++)
        jt_fit_free(profiler->samples.terms[i].fit);
    for (size_t i = 0; i < profiler->queue_count; i++)
        close_queue(&profiler->queues[i]);
    free(profiler->queues);
    for (size_t i = 0; profiler->series && i < profiler->domain->term_count; i++)
        jt_series_free(&profiler->series[i]);
    free(profiler->costs);
    free(profiler->places);
    jtap_span_free(profiler->span);
    jt_samples_free(&profiler->samples);
    jt_profile_builder_close(&profiler->builder);
    jt_arena_free(&profiler->arena);
    pthread_mutex_destroy(&profiler->lock);
    pthread_mutex_destroy(&profiler->fits_lock);
    free(profiler);
}

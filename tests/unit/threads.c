/* The meter on the real clock: many threads, slow and hung sources, signals and fork(). */
#include "support/check.h"
#include "support/live.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* The source "gated" measures "gpu/0" at 200 W, and hangs in the call that `hang_in` names. */
enum call {
    NO_CALL,
    OPEN,
    LIST,
    READ
};

static _Atomic enum call hang_in;
static atomic_uint hangs, gated_closes, gated_lists, unblocked_signals;
static sem_t gate;

static void pass_gate(enum call call)
{
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    unblocked_signals += !sigismember(&blocked, SIGINT) || !sigismember(&blocked, SIGPROF);
    if (hang_in != call)
        return;
    hangs++;
    sem_wait(&gate);
}

static int open_gated(struct jtap_probe *probe)
{
    const struct jtap_channel_spec spec = {
        .size = sizeof spec, .name = "gpu", .domain = "gpu/0", .scale_den = 1000000000};

    pass_gate(OPEN);
    return probe->add_channel(probe, &spec);
}

static int list_gated(struct jtap_probe *probe)
{
    const struct jtap_channel_spec spec = {
        .size = sizeof spec, .name = "clock", .kind = JTAP_KIND_GAUGE};

    pass_gate(LIST);
    gated_lists++;
    return probe->add_channel(probe, &spec);
}

static void read_gated(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    pass_gate(READ);
    for (size_t i = 0; i < count; i++)
        readings[i].value = 200 * (uint64_t)probe->now_ns(probe);
}

static void close_gated(struct jtap_probe *probe)
{
    (void)probe;
    gated_closes++;
}

static int detect_no_energy(struct jtap_probe *probe)
{
    (void)probe;
    return JTAP_DETECT_LATER;
}

#define NEVER_RUNS_OUT (60 * JT_SECOND)
#define SOON_RUNS_OUT JT_SECOND

static struct jtap_meter *open_with(int64_t timeout_ns, int (*detect)(struct jtap_probe *))
{
    const struct jtap_source gated = {
        sizeof gated,        JTAP_SOURCE_ABI,    .name = "gated",    .timeout_ns = timeout_ns,
        .detect = detect,    .open = open_gated, .list = list_gated, .read = read_gated,
        .close = close_gated};
    const struct jtap_source *sources[] = {&steady_source, &gated, NULL};
    struct jt_meter_config config = live_config(sources);
    struct jtap_meter *meter = jt_meter_open(&config);

    assert_non_null(meter);
    return meter;
}

static int reset_gate(void **state)
{
    (void)state;
    hang_in = NO_CALL;
    hangs = gated_closes = gated_lists = 0;
    return 0;
}

/* The abandoned thread comes back after its meter was closed, and tidies up. */
static void close_and_release(struct jtap_meter *meter)
{
    jtap_meter_close(meter);
    assert_int_equal(gated_closes, 0);
    hang_in = NO_CALL;
    sem_post(&gate);
    await_count(&gated_closes, 1);
}

static bool holds(const struct jtap_energy *energy, double watts)
{
    return energy && fabs(energy->joules - watts * energy->seconds) <= energy->plus_minus;
}

static void *measure_often(void *meter)
{
    int64_t before_ns = jt_now(NULL);
    struct jtap_span *whole = jtap_span_begin(meter);
    int64_t begun_ns = jt_now(NULL);
    bool right = true;
    double value;

    for (int i = 0; i < 300; i++) {
        struct jtap_span *span = jtap_span_begin(meter);

        right &= jtap_meter_read(meter, i % 2 ? "gated:clock" : "steady:cpu", &value) != NULL;
        jtap_span_update(i % 2 ? whole : span);
        right &= holds(jtap_span_domain(i % 2 ? whole : span, "cpu/0"), STEADY_WATTS);
        jtap_span_free(span);
    }

    int64_t ending_ns = jt_now(NULL);

    jt_span_finish(whole);
    right &= holds(jtap_span_total(whole), STEADY_WATTS + 200);

    /* However this thread was held up, each edge was read during its call. */
    double steady_ns = 1e9 * jtap_span_domain(whole, "cpu/0")->joules / STEADY_WATTS;

    right &= steady_ns > 0.99 * (double)(ending_ns - begun_ns) &&
             steady_ns < 1.01 * (double)(jt_now(NULL) - before_ns);
    jtap_span_free(whole);
    return right ? meter : NULL;
}

static void spans_in_many_threads_are_all_right(void **state)
{
    struct jtap_meter *meter = open_with(NEVER_RUNS_OUT, NULL);
    pthread_t threads[6];

    (void)state;
    for (size_t i = 0; i < JT_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, measure_often, meter), 0);
    for (size_t i = 0; i < JT_COUNT(threads); i++) {
        void *right;

        pthread_join(threads[i], &right);
        assert_non_null(right);
    }
    jtap_meter_close(meter);
    assert_int_equal(gated_lists, 1);
    assert_int_equal(gated_closes, 1);
    assert_int_equal(unblocked_signals, 0);
}

static void a_hung_read_costs_only_its_own_channels(void **state)
{
    struct jtap_meter *meter = open_with(SOON_RUNS_OUT, NULL);
    struct jtap_span *span = jtap_span_begin(meter);
    double value;

    (void)state;
    assert_non_null(jtap_meter_read(meter, "gated:clock", &value));
    hang_in = READ;
    await_count(&hangs, 1);
    await_count(&steady_reads, steady_reads + 20);
    assert_null(jtap_meter_read(meter, "gated:clock", &value));
    assert_int_equal(errno, ETIMEDOUT);

    assert_int_equal(jt_span_finish(span), 0);
    assert_true(holds(energy_of(span, "cpu/0"), STEADY_WATTS));
    assert_int_equal(energy_of(span, "cpu/0")->flags, 0);
    assert_true(energy_of(span, "gpu/0")->flags & JTAP_FLAG_GAP);
    jtap_span_free(span);
    close_and_release(meter);
}

static void a_source_that_hangs_in_opening_is_abandoned(void **state)
{
    (void)state;
    hang_in = OPEN;

    struct jtap_meter *meter = open_with(SOON_RUNS_OUT, NULL);

    await_count(&hangs, 1);
    assert_string_equal(domain_names(meter), "cpu cpu/0");

    struct jtap_span *span = jtap_span_begin(meter);

    jtap_span_update(span);
    assert_int_equal(jtap_span_total(span)->flags, JTAP_FLAG_PARTIAL);
    jtap_span_free(span);
    assert_int_equal(source_named(meter, "gated")->state, JTAP_SOURCE_OFF);
    assert_contains(source_named(meter, "gated")->reason, "did not answer within 1000 ms");
    close_and_release(meter);
}

static void a_source_that_hangs_in_listing_leaves_the_others_listed(void **state)
{
    struct jtap_meter *meter = open_with(SOON_RUNS_OUT, NULL);

    (void)state;
    hang_in = LIST;
    assert_string_equal(jtap_meter_channel(meter, 0)->name, "steady:cpu");
    assert_null(jtap_meter_channel(meter, 1));
    await_count(&hangs, 1);
    assert_int_equal(source_named(meter, "gated")->error, ETIMEDOUT);
    close_and_release(meter);
}

static void a_source_without_energy_opens_only_when_asked(void **state)
{
    double value;

    (void)state;
    jtap_meter_close(open_with(NEVER_RUNS_OUT, detect_no_energy));
    assert_int_equal(gated_closes, 0);

    struct jtap_meter *meter = open_with(NEVER_RUNS_OUT, detect_no_energy);

    assert_non_null(jtap_meter_read(meter, "gated:clock", &value));
    jtap_meter_close(meter);
    assert_int_equal(gated_closes, 1);
}

static void an_inherited_meter_fails_cleanly(void **state)
{
    struct jtap_meter *meter = open_with(NEVER_RUNS_OUT, NULL);
    struct jtap_span *span = jtap_span_begin(meter);
    pid_t child = fork();
    int status;

    (void)state;
    if (child == 0) {
        bool refused = jtap_span_update(span) == -ECHILD && !jtap_span_total(span) &&
                       !jtap_span_begin(meter) && errno == ECHILD;

        jtap_span_free(span);
        jtap_meter_close(meter);
        _exit(refused ? 0 : 1);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(jtap_span_update(span), 0);
    assert_true(holds(energy_of(span, "cpu/0"), STEADY_WATTS));
    jtap_span_free(span);
    jtap_meter_close(meter);
}

static void a_span_outlives_its_meter(void **state)
{
    struct jtap_meter *meter = open_with(NEVER_RUNS_OUT, NULL);
    struct jtap_span *span = jtap_span_begin(meter);

    (void)state;
    await_count(&steady_reads, steady_reads + 3);
    jtap_span_update(span);
    jtap_meter_close(meter);
    assert_true(holds(energy_of(span, "cpu/0"), STEADY_WATTS));
    assert_int_equal(jtap_span_update(span), -EBADF);
    jtap_span_free(span);
}

/* A quick source, so it is called under the meter's lock, with a cancellation point as in read().
 */
static void read_cancellably(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    pthread_testcancel();
    steady_source.read(probe, readings, count);
}

static void *measure_while_cancelled(void *cancel_state)
{
    struct jtap_source source = steady_source;
    const struct jtap_source *sources[] = {&source, NULL};
    struct jt_meter_config config = live_config(sources);

    source.read = read_cancellably;
    pthread_cancel(pthread_self());

    struct jtap_meter *meter = jt_meter_open(&config);
    struct jtap_span *span = jtap_span_begin(meter);
    int status = jtap_span_update(span);

    jtap_span_free(span);
    jtap_meter_close(meter);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, cancel_state);
    return status == 0 ? cancel_state : NULL;
}

static void cancellation_waits_until_a_call_has_returned(void **state)
{
    int cancel_state = -1;
    pthread_t thread;
    void *result;

    (void)state;
    assert_int_equal(pthread_create(&thread, NULL, measure_while_cancelled, &cancel_state), 0);
    pthread_join(thread, &result);
    assert_ptr_equal(result, &cancel_state);
    assert_int_equal(cancel_state, PTHREAD_CANCEL_ENABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(spans_in_many_threads_are_all_right, reset_gate),
        cmocka_unit_test_setup(a_hung_read_costs_only_its_own_channels, reset_gate),
        cmocka_unit_test_setup(a_source_that_hangs_in_opening_is_abandoned, reset_gate),
        cmocka_unit_test_setup(a_source_that_hangs_in_listing_leaves_the_others_listed, reset_gate),
        cmocka_unit_test_setup(a_source_without_energy_opens_only_when_asked, reset_gate),
        cmocka_unit_test_setup(an_inherited_meter_fails_cleanly, reset_gate),
        cmocka_unit_test_setup(a_span_outlives_its_meter, reset_gate),
        cmocka_unit_test(cancellation_waits_until_a_call_has_returned),
    };

    sem_init(&gate, 0, 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

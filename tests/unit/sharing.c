/*
 * Meters of one run in several processes. The other process has the same simulated machine, made
 * from the same seed, and moves its clock when told to, so the two stay in step.
 */
#include "support/channels.h"
#include "support/check.h"

#include "library/shm/segment.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct run {
    struct sim_machine *machine;
    struct sim_sensor *sensor;
    char path[JT_SEGMENT_PATH_MAX];
    int segment;
    pid_t other;
    int line;
};

static struct jtap_meter *join(struct run *run)
{
    return sim_meter_with(run->machine, &(struct jt_meter_config){.segment_path = run->path});
}

static _Noreturn void serve(struct run *run)
{
    double seconds = 0;

    if (!join(run))
        _exit(1);
    do
        sim_run(run->machine, seconds);
    while (write(run->line, "", 1) == 1 && read(run->line, &seconds, sizeof seconds) > 0);
    _exit(0);
}

static void await_other(struct run *run)
{
    char done;

    assert_int_equal(read(run->line, &done, 1), 1);
}

/* A package at 100 W that wraps every 2.56 s, with the other process collecting it. */
static struct run start_run(struct sim_machine *machine)
{
    struct run run = {.machine = machine, .sensor = add_counter(machine, "cpu/0", 100, 256)};
    int line[2];

    sim_sysroot(machine);
    run.segment = jt_segment_create(run.path);
    assert_true(run.segment >= 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, line), 0);
    run.other = fork();
    run.line = line[run.other == 0];
    close(line[run.other != 0]);
    if (run.other == 0)
        serve(&run);
    await_other(&run);
    return run;
}

static void run_both(struct run *run, double seconds)
{
    const double step = 0.01;

    for (long steps = lround(seconds / step); steps > 0; steps--) {
        /* What the other publishes must not be from this process's future. */
        sim_run(run->machine, step);
        assert_int_equal(write(run->line, &step, sizeof step), sizeof step);
        await_other(run);
    }
}

static void kill_other(struct run *run)
{
    kill(run->other, SIGKILL);
    waitpid(run->other, NULL, 0);
    close(run->line);
    close(run->segment);
}

static void expect_exact(struct jtap_span *span, double joules)
{
    assert_int_equal(jtap_span_update(span), 0);
    assert_near(jtap_span_total(span)->joules, joules, 1e-4);
    assert_int_equal(jtap_span_total(span)->flags, 0);
    jtap_span_free(span);
}

static void a_follower_does_not_poll(void **state)
{
    struct run run = start_run(*state);

    run_both(&run, 1.03);

    struct jtap_span *span = jtap_span_begin(join(&run));

    /* This process cannot see any of the three wraps for itself. */
    sim_sensor_fail(run.sensor, -EIO);
    run_both(&run, 8);
    sim_sensor_fail(run.sensor, 0);
    expect_exact(span, 800);
    kill_other(&run);
}

static void the_role_passes_on_without_a_gap(void **state)
{
    struct run run = start_run(*state);
    struct jtap_span *span = jtap_span_begin(join(&run));

    run_both(&run, 3);
    kill_other(&run);
    sim_run(run.machine, 5);
    expect_exact(span, 800);
}

static void a_stopped_collector_holds_nobody_up(void **state)
{
    struct run run = start_run(*state);
    struct jtap_span *span = jtap_span_begin(join(&run));

    run_both(&run, 3);
    sim_run(run.machine, 5);
    expect_exact(span, 800);
    kill_other(&run);
}

static void scribbling_on_the_segment_harms_no_result(void **state)
{
    struct run run = start_run(*state);
    struct jtap_span *span = jtap_span_begin(join(&run));
    unsigned char noise[512];

    for (int round = 0; round < 800; round++) {
        size_t size = (size_t)sim_random(run.machine, 1, sizeof noise);

        for (size_t i = 0; i < size; i++)
            noise[i] = (unsigned char)sim_random(run.machine, 0, 256);
        run_both(&run, 0.01);
        assert_true(pwrite(run.segment, noise, round % 2 ? size : 4,
                           (off_t)sim_random(run.machine, 8, 200)) > 0);
    }
    assert_int_equal(ftruncate(run.segment, 0), -1);
    expect_exact(span, 800);
    kill_other(&run);
}

static void only_a_sealed_segment_of_this_user_is_joined(void **state)
{
    char path[JT_SEGMENT_PATH_MAX];
    const char *plain = sim_path(*state, "%s/plain", sim_sysroot(*state));
    int fd = jt_segment_create(path);
    struct stat file;

    assert_int_equal(fstat(fd, &file), 0);
    sim_write_bytes(*state, "plain", "", 1, file.st_size - 1);
    chmod(plain, 0600);
    assert_null(jt_segment_attach(plain));
    assert_null(jt_segment_attach("/dev/null"));
    assert_null(jt_segment_attach("/nowhere"));

    struct jt_segment *segment = jt_segment_attach(path);

    assert_non_null(segment);
    assert_null(jt_segment_attach(path));
    jt_segment_detach(segment);
    fchmod(fd, 0666);
    assert_null(jt_segment_attach(path));
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_follower_does_not_poll),
        machine_test(the_role_passes_on_without_a_gap),
        machine_test(a_stopped_collector_holds_nobody_up),
        machine_test(scribbling_on_the_segment_harms_no_result),
        machine_test(only_a_sealed_segment_of_this_user_is_joined),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

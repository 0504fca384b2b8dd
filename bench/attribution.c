/* What it costs to divide the energy among many processes. */
#include "analysis/attribution/census.h"
#include "bench.h"
#include "sim/machines/vm.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FEW = 1000,
    MANY = 5000,
    ONE_IN = 50, /* so many processes for each that runs in a step */
    ROUNDS = 15,
};

static pid_t sleepers[MANY];
static size_t sleeper_count;

static void wake(int signal_number)
{
    (void)signal_number;
}

/* They end when the pipe closes, however this process does. */
static void add_sleepers(size_t count, const int line[2])
{
    for (char byte; sleeper_count < count; sleeper_count++) {
        sleepers[sleeper_count] = fork();
        if (sleepers[sleeper_count] < 0)
            skip("this user may not have 5,000 processes");
        if (sleepers[sleeper_count] > 0)
            continue;
        close(line[1]);
        while (read(line[0], &byte, 1) < 0)
            continue;
        _exit(0);
    }
}

/* The median CPU time of a step. */
static double step_microseconds(struct rig *rig, struct jt_census *census)
{
    double samples[ROUNDS];

    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = round; i < sleeper_count; i += ONE_IN)
            kill(sleepers[i], SIGUSR1);
        rig_wait(rig, 0.1);

        int64_t begin_ns = jt_clock_read(CLOCK_THREAD_CPUTIME_ID);
        const struct jt_census_result *result = jt_census_step(census);

        samples[round] = (double)(jt_clock_read(CLOCK_THREAD_CPUTIME_ID) - begin_ns) / 1e3;
        if (!result || !result->divided || result->processes.count < sleeper_count / ONE_IN / 2)
            die("attribution", "the processes that ran were not found");
    }
    return quantile(samples, ROUNDS, 0.5);
}

void bench_attribution(void)
{
    struct rig *rig = rig_new(SIX_ZONES);
    int line[2];

    sim_part_set_watts(sim_add_host(rig->machine, &(struct sim_host){.threads = 4}), 1);
    rig_advance(rig);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = wake}, NULL);

    struct jtap_meter *meter = rig_meter(rig, 0.1, NULL);
    struct jt_census *census =
        jt_census_open(meter, &(struct jt_census_options){.processes = true});

    if (!census || pipe(line) < 0)
        die("attribution", jtap_last_error());
    add_sleepers(FEW, line);

    double few = step_microseconds(rig, census);

    add_sleepers(MANY, line);

    double many = step_microseconds(rig, census);

    ROW("CPU for 5,000 processes at 1 Hz", "%", many / 1e4, .target = AT_MOST(2, UNITS));
    ROW("For each of them", "µs", many / MANY, .floor = {few / FEW, "among 1,000"},
        .target = AT_MOST(1.5, FLOOR));
    close(line[1]);
    while (wait(NULL) > 0)
        continue;
    jt_census_close(census);
    jtap_meter_close(meter);
}

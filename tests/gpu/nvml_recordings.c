/* Replays nvidia-smi's logs of real GPUs, to check the periods and windows that are assumed. */
#include "gpu/support.h"

#include <stdio.h>

struct row {
    double seconds, plain_watts, instant_watts;
};

/* "DATE 10:12:46.483, ..., PLAIN[, AVERAGE], INSTANT", with the plain reading sixth. */
static bool next_row(FILE *log, struct row *row)
{
    char line[256], *next;

    if (!fgets(line, sizeof line, log))
        return false;
    *row = (struct row){.instant_watts = strtod(strrchr(line, ',') + 1, NULL)};
    next = strchr(line, ' ');
    for (int i = 0; i < 3; i++)
        row->seconds = 60 * row->seconds + strtod(next + 1, &next);
    for (int i = 0; i < 4; i++)
        next = strchr(next + 1, ',');
    row->plain_watts = strtod(next + 1, NULL);
    return true;
}

/* The same GPU twice: as a new driver shows it, and as one with the plain reading alone. */
static void show(struct sim_machine *machine, const struct row *row)
{
    sim_write(machine, "/nvml/0/instant", "%.0f", 1000 * row->instant_watts);
    sim_write(machine, "/nvml/1/power", "%.0f", 1000 * row->plain_watts);
}

static void replay(struct sim_machine *machine, const char *name, unsigned capability)
{
    FILE *log = fopen(shared_data(name), "re");
    char heading[256];
    struct row row = {0}, next;
    double joules = 0, changed_at = 0;
    unsigned changes = 0, changes_on_time = 0;

    assert_true(log && fgets(heading, sizeof heading, log) && next_row(log, &row));
    for (unsigned i = 0; i < 2; i++) {
        sim_write(machine, sim_path(machine, "/nvml/%u/address", i), "0000:0%u:00.0", i + 1);
        sim_write(machine, sim_path(machine, "/nvml/%u/capability", i), "%u", capability);
    }
    show(machine, &row);

    struct measurement run = begin(machine, "nvml", 0);
    double period = jtap_meter_channel(run.meter, 0)->period_seconds;

    for (; next_row(log, &next); row = next) {
        sim_run(machine, next.seconds - row.seconds);
        joules += row.instant_watts * (next.seconds - row.seconds);
        show(machine, &next);
        if (next.instant_watts == row.instant_watts)
            continue;
        changes++;
        changes_on_time += fabs(next.seconds - changed_at - period) < 0.15 * period;
        changed_at = next.seconds;
        jtap_span_update(run.span);
        assert_bounds(energy_of(run.span, "gpu/0"), joules);
        /* A mean of one second is half a second behind, at up to 350 W. */
        assert_bounds_within(energy_of(run.span, "gpu/1"), joules, 175 + 0.01 * joules);
    }
    fclose(log);
    assert_true(changes > 100 && changes_on_time > 0.8 * changes);

    struct jtap_span *span = end_after(machine, run, 0);

    assert_near(energy_of(span, "gpu/0")->joules, joules, 0.01 * joules);
}

static void an_a100_under_a_square_wave(void **state)
{
    replay(*state, "traces/nvidia-smi-a100-square-wave.csv", 80);
}

static void an_rtx_3090_under_a_step(void **state)
{
    replay(*state, "traces/nvidia-smi-rtx3090-step.csv", 86);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(an_a100_under_a_square_wave),
        gpu_test(an_rtx_3090_under_a_step),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

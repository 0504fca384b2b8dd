/* No witness may contradict a healthy machine. `test_healthy_machines N` tries N of them. */
#include "support/witnessed.h"

#include "library/base/parse.h"
#include "library/meter/observer.h"
#include "library/result/summary.h"

#include <errno.h>
#include <stdio.h>

static uint64_t machine_count = 1000;

static double log_random(struct sim_machine *machine, double low, double high)
{
    return exp(sim_random(machine, log(low), log(high)));
}

enum {
    LONGEST_LAG = 20 /* seconds */
};

/*
 * Turbo up to four times a small TDP, a GPU whose two sensors differ by up to a tenth, and a BMC
 * that lags without saying so. The load comes with the span, and changes at any pace.
 */
static bool is_flagged(struct sim_machine *machine)
{
    static const int64_t windows_ms[] = {0, 25, 100, 1000};
    double tdp = log_random(machine, 15, 400), turbo = sim_random(machine, 1, 1.3 + 40 / tdp);
    double gpu_top = sim_random(machine, 100, 700), calibration = sim_random(machine, 0.9, 1.1);
    double phase = log_random(machine, 0.02, 20), seconds = log_random(machine, 0.05, 90);
    int lag = (int)sim_random(machine, 0, LONGEST_LAG);
    struct sim_part *cores = sim_part_new(machine, "cores", tdp / 20);
    struct sim_part *rest = sim_part_new(machine, "rest", tdp / 20);
    struct sim_part *gpu = sim_part_new(machine, "gpu", gpu_top / 10);
    struct sim_part *shown = sim_part_new(machine, "shown", calibration * gpu_top / 10);
    double idle_watts = 1.1 * (tdp + gpu_top) / 10, bmc_watts[LONGEST_LAG], joules = 0;
    struct sim_sensor *bmc = add_bmc(machine, idle_watts);

    add_sensor(machine,
               (struct sim_sensor_spec){.parts = {cores, rest}, .period_ns = JT_MILLISECOND},
               (struct jtap_channel_spec){.domain = "cpu/0", .min_watts = 0.1, .rated_watts = tdp});
    add_sensor(machine, (struct sim_sensor_spec){.parts = {cores}, .period_ns = JT_MILLISECOND},
               (struct jtap_channel_spec){.domain = "cpu/0/cores"});
    add_gpu(machine, gpu, shown, windows_ms[(int)sim_random(machine, 0, 4)] * JT_MILLISECOND);

    struct jtap_meter *meter = open_meter(machine, NULL);
    struct jtap_span *span = jtap_span_begin(meter);
    double now = 0, change = 0;

    for (int second = 0; now < seconds;) {
        if (now >= change) {
            double load = sim_random(machine, 0, 1) < 0.5 ? 0.1 : sim_random(machine, 0.1, 1);

            sim_part_set_watts(cores, turbo * tdp * (load - 0.05));
            sim_part_set_watts(gpu, gpu_top * load);
            sim_part_set_watts(shown, calibration * gpu_top * load);
            change += sim_random(machine, 0, 2 * phase);
        }

        double until = JT_MIN(JT_MIN(change, seconds), second + 1);

        sim_run(machine, until - now);
        if ((now = until) < second + 1)
            continue;

        double all = 1.1 * (sim_part_joules(cores) + sim_part_joules(rest) + sim_part_joules(gpu));

        bmc_watts[second % LONGEST_LAG] = all - joules;
        joules = all;
        if (second >= lag)
            sim_sensor_set(bmc, MICROJOULES(bmc_watts[(second - lag) % LONGEST_LAG]));
        second++;
    }
    jtap_span_update(span);

    bool flagged = *warning_of(meter, span);

    for (size_t i = 0; jtap_meter_domain(meter, i); i++)
        flagged |= (energy_of(span, jtap_meter_domain(meter, i)->name)->flags &
                    ~(unsigned)JTAP_FLAG_COARSE) != 0;
    jtap_span_free(span);
    return flagged;
}

static void healthy_machines_are_not_flagged(void **state)
{
    uint64_t flagged = 0;

    (void)state;
    for (uint64_t seed = 1; seed <= machine_count; seed++) {
        struct sim_machine *machine = sim_machine_new(seed);

        flagged += is_flagged(machine);
        sim_machine_free(machine);
    }
    print_message("%llu of %llu flagged\n", (unsigned long long)flagged,
                  (unsigned long long)machine_count);
    assert_true(1000 * flagged < machine_count);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(healthy_machines_are_not_flagged),
    };

    if (argc > 1 && !jt_parse_u64(argv[1], &machine_count))
        return 2;
    return cmocka_run_group_tests(tests, NULL, NULL);
}

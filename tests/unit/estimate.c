/* The estimate: which curve a machine gets, and how it is integrated. */
#include "support/check.h"

#include "library/model/amount.h"
#include "library/sources/common/load_curve.h"
#include "sim/machines/vm.h"

#define INTEL(model, stepping, name)                                      \
    "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: " #model "\n" \
    "model name\t: " name "\nstepping\t: " #stepping "\ncpu MHz\t\t: 2000.0\n"
#define AMD(family, model, name)                                                    \
    "vendor_id\t: AuthenticAMD\ncpu family\t: " #family "\nmodel\t\t: " #model "\n" \
    "model name\t: " name "\ncpu MHz\t\t: 2000.0\n"
#define XEON_8180 INTEL(85, 4, "Intel(R) Xeon(R) Platinum 8180 CPU @ 2.50GHz")
#define MILAN AMD(25, 1, "AMD EPYC")

static struct sim_host guest(const char *identity, unsigned threads)
{
    return (struct sim_host){identity, threads, 1, 1, 4.0 * threads, true};
}

static struct jt_load_curve curve_of(struct sim_host host)
{
    struct sim_machine *machine = sim_machine_new(1);
    struct jt_load_curve curve;
    struct jt_cpuinfo cpu;

    sim_add_host(machine, &host);
    jt_cpuinfo_read(&cpu, sim_sysroot(machine));
    jt_load_curve_choose(&curve, &cpu, host.threads, host.memory_gib);
    sim_machine_free(machine);
    return curve;
}

static void each_cpu_gets_its_curve_or_a_stated_fallback(void **state)
{
    static const struct {
        const char *identity, *label;
        int width; /* the bound grows with it */
    } cases[] = {
        {XEON_8180, "Skylake curve, for a 2-thread slice", 0},
        {INTEL(85, 7, "Intel(R) Xeon(R) Processor"), "Cascade Lake curve", 0},
        {INTEL(106, 6, "Intel(R) Xeon(R) CPU @ 2.60GHz"), "Ice Lake curve", 0},
        {AMD(23, 49, "AMD EPYC 7R32"), "EPYC 7002 curve", 0},
        {MILAN, "EPYC 7003 curve", 0},
        {INTEL(143, 8, "Intel(R) Xeon(R) Platinum 8488C"), "(no data on Sapphire Rapids)", 1},
        {INTEL(207, 2, "INTEL(R) XEON(R) PLATINUM 8581C"), "(no data on Emerald Rapids)", 1},
        {AMD(25, 17, "AMD EPYC 9R14"), "fallback curve (no data on Zen 4 EPYC)", 1},
        {INTEL(158, 10, "Intel(R) Core(TM) i7-8750H CPU @ 2.20GHz"), "unlike", 2},
        {AMD(25, 80, "AMD Ryzen 7 5800U with Radeon Graphics"), "unlike", 2},
        {"CPU implementer\t: 0x41\nCPU part\t: 0xd0c\n", "unlike", 2},
        {"cpu\t\t: POWER9, altivec supported\nclock\t\t: 3800.000000MHz\n", "unlike", 2},
        {INTEL(4000, 9999, "Xeon @ -1e300GHz"), "unlike", 2},
        {NULL, "fallback curve (CPU unlike the data)", 2},
    };
    double previous_bound = 0;

    (void)state;
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        struct jt_load_curve curve = curve_of(guest(cases[i].identity, 2));
        bool wider = i == 0 || cases[i].width > cases[i - 1].width;

        assert_contains(curve.label, cases[i].label);
        assert_true(wider ? curve.bound > previous_bound : curve.bound == previous_bound);
        assert_true(curve.watts[0] > 0.5 && curve.watts[10] > curve.watts[0] &&
                    curve.watts[10] < 30);
        previous_bound = curve.bound;
    }
}

static void a_server_is_whole_and_a_guest_gets_its_share(void **state)
{
    struct jt_load_curve host = curve_of((struct sim_host){XEON_8180, 112, 2, 2, 192, false});
    struct jt_load_curve no_smt = curve_of((struct sim_host){XEON_8180, 56, 1, 2, 192, false});
    struct jt_load_curve slice = curve_of((struct sim_host){XEON_8180, 2, 2, 1, 192.0 / 56, true});

    (void)state;
    assert_string_equal(host.label, "Skylake curve, for a 56-core host");
    /* SPECpower's results for this server lie around 440 W at full load. */
    assert_near(host.watts[10], 440, host.bound * host.watts[10]);
    assert_near(no_smt.watts[10], host.watts[10], 1e-9);
    assert_near(slice.watts[10], 440.0 / 56, slice.bound * slice.watts[10]);
    assert_true(slice.bound > host.bound);
    assert_near(curve_of(guest(MILAN, 8)).watts[5], 4 * curve_of(guest(MILAN, 2)).watts[5], 1e-9);
}

static void a_container_shown_a_few_of_the_hosts_cpus_gets_a_share(void **state)
{
    const struct jt_cpuinfo cpu = {"AuthenticAMD",  "AMD EPYC 7763", 25, 1,
                                   .siblings = 128, .cores = 64};
    struct jt_load_curve curve;

    (void)state;
    jt_load_curve_choose(&curve, &cpu, 4, 0);
    assert_string_equal(curve.label, "EPYC 7003 curve, for a 4-thread slice");
}

static void every_figure_says_that_it_is_modelled(void **state)
{
    sim_build(*state, "vm");

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span = measure_for(*state, meter, 100);
    const struct jtap_energy *total = jtap_span_total(span);
    struct jt_load_curve curve = curve_of(guest(MILAN, 4));
    double joules;
    const struct jtap_channel_info *channel = jtap_meter_read(meter, "estimate:host", &joules);

    assert_string_equal(jtap_meter_basis(meter)->name, "estimate");
    assert_int_equal(energy_of(span, "estimate")->method, JTAP_METHOD_MODEL);
    assert_int_equal(total->flags, JTAP_FLAG_ESTIMATED);
    assert_near(total->estimated_joules, total->joules, 1e-9);
    assert_near(total->plus_minus / total->joules, curve.bound, 0.01);
    assert_int_equal(channel->flags, JTAP_FLAG_ESTIMATED);
    assert_int_equal(channel->point, JTAP_POINT_AC);
    assert_string_equal(channel->label, curve.label);
    jtap_span_free(span);
}

/* Readings of whole machines, from CodeCarbon's docs and data (MIT); their memory is not given. */
static void a_workstation_and_two_laptops_are_inside_the_interval(void **state)
{
    static const char threadripper[] = AMD(23, 1, "AMD Ryzen Threadripper 1950X 16-Core Processor");
    static const char ultra[] = INTEL(197, 2, "Intel(R) Core(TM) Ultra 7 265H");
    static const char i7[] = INTEL(142, 9, "Intel(R) Core(TM) i7-7600U CPU @ 2.80GHz");
    static const struct {
        struct sim_host host;
        double load, watts;
    } cases[] = {
        {{threadripper, 32, 2, 1, 128, false}, 0.5, 280},
        {{threadripper, 32, 2, 1, 32, false}, 0.5, 280},
        {{threadripper, 32, 2, 1, 32, false}, 0.05, 161},
        {{threadripper, 32, 2, 1, 32, false}, 0.8, 326},
        {{ultra, 16, 1, 1, 32, false}, 0, 6},
        {{ultra, 16, 1, 1, 32, false}, 1, 27},
        {{i7, 4, 2, 1, 16, false}, 0, 9.3},
        {{i7, 4, 2, 1, 16, false}, 1, 30},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        struct sim_machine *machine = sim_machine_new(i);

        sim_part_set_watts(sim_add_host(machine, &cases[i].host),
                           cases[i].load * cases[i].host.threads);

        struct jtap_span *span = measure_for(machine, open_meter(machine, NULL), 100);
        struct jt_amount joules = jt_amount_of(jtap_span_total(span));

        /* The curve is fitted to servers, and lies some 60 W above a laptop. */
        assert_bounds_within(jtap_span_total(span), 100 * cases[i].watts,
                             100 * JT_MAX(0.75 * cases[i].watts, 60));
        assert_near(jt_amount_low(joules) / joules.value, 0.2, 0.01);
        assert_near(jt_amount_high(joules) / joules.value, 5, 0.01);
        jtap_span_free(span);
        sim_machine_free(machine);
    }
}

/* Moves time on in steps, and checks that each step's power lies on the curve. */
static double poll_joules(struct sim_machine *machine, struct jtap_meter *meter,
                          const struct jt_load_curve *curve, double step, int count)
{
    double first = value_of(meter, "estimate:host"), last = first;

    for (int i = 0; i < count; i++) {
        sim_run(machine, step);

        double joules = value_of(meter, "estimate:host");

        assert_true(joules - last >= curve->watts[0] * step - 2e-6);
        assert_true(joules - last <= curve->watts[10] * step + 2e-6);
        last = joules;
    }
    return last - first;
}

static void a_steady_load_gives_its_point_on_the_curve_at_any_polling_rate(void **state)
{
    static const unsigned sizes[] = {1, 2, 16};
    static const double loads[] = {0, 0.03, 0.25, 0.5, 0.85, 1}, steps[] = {0.001, 1};

    (void)state;
    for (size_t i = 0; i < JT_COUNT(sizes) * JT_COUNT(steps); i++) {
        struct sim_machine *machine = sim_machine_new(i);
        struct sim_host host = guest(XEON_8180, sizes[i / JT_COUNT(steps)]);
        struct jt_load_curve curve = curve_of(host);
        struct sim_part *busy = sim_add_host(machine, &host);
        struct jtap_meter *meter = open_meter(machine, NULL);
        double step = steps[i % JT_COUNT(steps)], seconds = 2;

        for (size_t j = 0; j < JT_COUNT(loads); j++) {
            double expected = jt_load_curve_watts(&curve, loads[j]);

            sim_part_set_watts(busy, loads[j] * host.threads);
            sim_run(machine, 1);
            assert_near(poll_joules(machine, meter, &curve, step, (int)(seconds / step)) / seconds,
                        expected, 0.03 * expected);
        }
        sim_machine_free(machine);
    }
}

static void changing_loads_add_up(void **state)
{
    struct sim_host host = guest(XEON_8180, 8);
    struct jt_load_curve curve = curve_of(host);
    struct sim_part *busy = sim_add_host(*state, &host);
    struct jtap_span *span = jtap_span_begin(open_meter(*state, NULL));
    double expected = 0;

    for (int i = 0; i < 50; i++) {
        double load = sim_random(*state, 0, 1), seconds = sim_random(*state, 0.3, 2);

        sim_part_set_watts(busy, load * host.threads);
        sim_run(*state, seconds);
        expected += jt_load_curve_watts(&curve, load) * seconds;
    }
    jtap_span_update(span);
    assert_near(jtap_span_total(span)->joules, expected, 0.01 * expected);
    jtap_span_free(span);
}

static void a_span_shorter_than_a_tick_is_coarse_but_not_zero(void **state)
{
    struct sim_host host = guest(MILAN, 2);
    struct jt_load_curve curve = curve_of(host);

    sim_part_set_watts(sim_add_host(*state, &host), 1);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 0.001);

    assert_near(jtap_span_total(span)->watts, curve.watts[5], 0.01);
    assert_int_equal(jtap_span_total(span)->flags, JTAP_FLAG_COARSE | JTAP_FLAG_ESTIMATED);

    const struct jtap_energy *total = jtap_span_total(span);

    assert_near(total->joules - total->plus_minus + total->skew, 0, 1e-12);
    jtap_span_free(span);
}

static void a_burst_shorter_than_a_window_is_seen(void **state)
{
    struct sim_host host = guest(XEON_8180, 2);
    struct jt_load_curve curve = curve_of(host);
    struct sim_part *busy = sim_add_host(*state, &host);
    struct jtap_meter *meter = open_meter(*state, NULL);

    sim_run(*state, 1);
    sim_part_set_watts(busy, 2);

    struct jtap_span *span = measure_for(*state, meter, 0.06);

    assert_true(jtap_span_total(span)->watts > curve.watts[6]);
    assert_bounds_within(jtap_span_total(span), 0.06 * curve.watts[10], 0.015 * curve.watts[10]);
    jtap_span_free(span);
}

/* The mean watts of a one-CPU machine over a second in which /proc/stat changes to `columns`. */
static double watts_after(const char *columns)
{
    struct sim_machine *machine = sim_machine_new(1);

    sim_write(machine, "/proc/stat", "cpu  100 100 100 100 100 100 100 100 100 100\ncpu0 0\n");

    struct jtap_meter *meter = open_meter(machine, NULL);

    sim_write(machine, "/proc/stat", "cpu  %s\ncpu0 0\n", columns);
    sim_stall(machine, 1);

    double joules = value_of(meter, "estimate:host");

    sim_machine_free(machine);
    return joules;
}

static void only_this_machines_own_work_counts_and_only_once(void **state)
{
    struct jt_load_curve curve;

    (void)state;
    jt_load_curve_choose(&curve, &(struct jt_cpuinfo){0}, 1, 0);
    assert_near(watts_after("110 110 110 150 100 110 110 100 100 100"), curve.watts[5], 1e-5);
    /* Guest time; stolen time and iowait; iowait that falls; idle that falls. */
    assert_near(watts_after("130 120 100 150 100 100 100 100 130 120"), curve.watts[5], 1e-5);
    assert_near(watts_after("120 100 100 100 140 100 100 140 100 100"), curve.watts[2], 1e-5);
    assert_near(watts_after("120 100 100 190 90 100 100 100 100 100"), curve.watts[2], 1e-5);
    assert_near(watts_after("200 100 100 50 100 100 100 100 100 100"), curve.watts[10], 1e-5);
}

static void without_cpu_times_there_is_no_estimate(void **state)
{
    static const char *const texts[] = {"", "cpu  1 2\ncpu0 1 2\n", "cpu  1 2 3 4\n",
                                        "cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0 0 0 0\n"};

    assert_contains(source_named(open_meter(*state, NULL), "estimate")->reason,
                    "/proc/stat: No such file");
    for (size_t i = 0; i < JT_COUNT(texts); i++) {
        sim_write(*state, "/proc/stat", "%s", texts[i]);

        const struct jtap_source_info *source = source_named(open_meter(*state, NULL), "estimate");

        assert_int_equal(source->state, JTAP_SOURCE_OFF);
        assert_contains(source->reason, "/proc/stat gives no CPU times");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cpu_gets_its_curve_or_a_stated_fallback),
        cmocka_unit_test(a_server_is_whole_and_a_guest_gets_its_share),
        cmocka_unit_test(a_container_shown_a_few_of_the_hosts_cpus_gets_a_share),
        machine_test(every_figure_says_that_it_is_modelled),
        cmocka_unit_test(a_workstation_and_two_laptops_are_inside_the_interval),
        cmocka_unit_test(a_steady_load_gives_its_point_on_the_curve_at_any_polling_rate),
        machine_test(changing_loads_add_up),
        machine_test(a_span_shorter_than_a_tick_is_coarse_but_not_zero),
        machine_test(a_burst_shorter_than_a_window_is_seen),
        cmocka_unit_test(only_this_machines_own_work_counts_and_only_once),
        machine_test(without_cpu_times_there_is_no_estimate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

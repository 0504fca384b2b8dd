/* Calibrating a simulated server, and using its model on others. */
#include "support/check.h"

#include "commands/calibrate/calibration.h"
#include "library/model/amount.h"
#include "sim/machines/vm.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#define MILAN "vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n"
#define XEON "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nmodel name\t: Xeon\n"
#define HEAD "jouletap model 1\nthreads 16\nbasis node\nbound 0.05\n"
#define WATTS "watts 1 2 3 4 5 6 7 8 9 10 11\n"

enum {
    THREADS = 16,
    GPU_WATTS = 70
};

struct server {
    struct sim_machine *machine;
    struct sim_part *busy, *host;
    double others;       /* load that is there anyway */
    double most;         /* that a quota allows */
    double rising_watts; /* from idle to full load */
    double work_effect;  /* how much more arithmetic draws than mixed work, and memory less */
    double load;
    struct sim_sensor *flaky; /* is out for a while in every seventh wait */
    unsigned waits;
};

static double true_watts(const struct server *server, double load, enum jt_work work)
{
    double effect = work == JT_WORK_ARITHMETIC || work == JT_WORK_VECTORS ? 1
                    : work == JT_WORK_MEMORY                              ? -1
                                                                          : 0;

    return 100 + server->rising_watts * load * (2 - load) * (1 + effect * server->work_effect);
}

static int set_load(void *context, struct jt_load_shape shape)
{
    struct server *server = context;

    server->load = JT_MIN(shape.part + server->others, server->most);
    sim_part_set_watts(server->busy, server->load * THREADS);
    sim_part_set_watts(server->host, true_watts(server, server->load, shape.work));
    return 0;
}

static void wait_for(void *context, double seconds)
{
    struct server *server = context;

    sim_run(server->machine, seconds / 2);
    if (server->flaky && ++server->waits % 7 == 0)
        sim_sensor_fail(server->flaky, -EIO);
    sim_run(server->machine, seconds / 4);
    if (server->flaky)
        sim_sensor_fail(server->flaky, 0);
    sim_run(server->machine, seconds / 4);
}

static struct server server_on(struct sim_machine *machine, const char *cpu, unsigned threads,
                               bool guest)
{
    return (struct server){
        .machine = machine,
        .busy = sim_add_host(machine, &(struct sim_host){cpu, threads, 1, 1, 4.0 * threads, guest}),
        .host = sim_part_new(machine, "host", 100),
        .most = 1,
        .rising_watts = 200};
}

static struct sim_sensor *counter(struct sim_machine *machine, struct sim_part *part,
                                  struct sim_part *other, int64_t period_ns)
{
    return sim_sensor_new(
        machine,
        &(struct sim_sensor_spec){.parts = {part, other}, .period_ns = period_ns, .unit = 1e-6});
}

static struct server with_node_sensor(struct sim_machine *machine)
{
    struct server server = server_on(machine, MILAN, THREADS, false);

    sim_channel(machine, counter(machine, server.host, NULL, JT_MILLISECOND),
                &(struct jtap_channel_spec){.domain = "node", .point = JTAP_POINT_DC});
    return server;
}

static int calibrate(struct server *server, const char *total, struct jt_calibration *calibration)
{
    struct jtap_meter *meter = open_meter(server->machine, &(struct jtap_options){.total = total});

    return jt_calibrate(calibration, meter, sim_sysroot(server->machine), 0,
                        &(struct jt_calibration_host){server, set_load, wait_for, NULL});
}

static void assert_true_curve(const struct server *server, const struct jt_model *model,
                              double tolerance)
{
    for (size_t i = 0; i < JT_CURVE_POINTS; i++)
        assert_near(model->curve.watts[i], true_watts(server, (double)i / 10, JT_WORK_MIXED),
                    tolerance);
}

static const struct jtap_channel_info *estimate_of(struct jtap_meter *meter)
{
    double value;
    const struct jtap_channel_info *channel = jtap_meter_read(meter, "estimate:host", &value);

    assert_non_null(channel);
    return channel;
}

static void a_twin_without_sensors_is_right_within_the_bound(void **state)
{
    struct server server = with_node_sensor(*state);
    struct jt_calibration calibration;
    char *text;
    size_t size;

    server.work_effect = 0.15;
    assert_int_equal(calibrate(&server, NULL, &calibration), 0);
    assert_true(server.load == 0);
    assert_true_curve(&server, &calibration.model, 0.3);
    /* At full load, 30 W of 300 W. Had those loads been fitted, the curve would be off too. */
    assert_near(calibration.worst_error, 0.10, 0.002);
    assert_near(calibration.model.curve.bound, 0.101, 0.002);

    struct sim_machine *machine = sim_machine_new(2);
    struct server twin = server_on(machine, MILAN, THREADS, false);
    FILE *stream = open_memstream(&text, &size);

    jt_model_write(stream, &calibration.model);
    fclose(stream);
    sim_write(machine, JT_SITE_MODEL, "%s", text);
    free(text);
    twin.work_effect = server.work_effect;

    struct jtap_meter *meter = open_meter(machine, NULL);

    assert_string_equal(estimate_of(meter)->label, "curve calibrated on this machine");
    assert_int_equal(estimate_of(meter)->point, JTAP_POINT_DC);
    for (unsigned i = 0; i < 40; i++) {
        set_load(&twin, (struct jt_load_shape){sim_random(machine, 0, 0.95), i % 4, false});
        sim_run(machine, 1);

        double before = sim_part_joules(twin.host);
        struct jtap_span *span = measure_for(machine, meter, 10);
        const struct jtap_energy *total = jtap_span_total(span);

        assert_bounds_within(total, sim_part_joules(twin.host) - before, 350);
        assert_true(total->plus_minus < 0.11 * total->joules);
        assert_true(total->flags & JTAP_FLAG_ESTIMATED);
        jtap_span_free(span);
    }
    sim_machine_free(machine);
}

static void a_slow_meter_gets_longer_steps_and_the_gpus_are_taken_off(void **state)
{
    struct sim_machine *machine = *state;
    struct server server = server_on(machine, MILAN, THREADS, false);
    struct sim_part *gpu = sim_part_new(machine, "gpu", GPU_WATTS);
    struct jt_calibration calibration;

    sim_slow_channel(machine,
                     sim_sensor_new(machine, &(struct sim_sensor_spec){.parts = {server.host, gpu},
                                                                       .period_ns = JT_SECOND,
                                                                       .window_ns = JT_SECOND,
                                                                       .unit = 0.1,
                                                                       .power = true}),
                     &(struct jtap_channel_spec){.domain = "outlet/wall",
                                                 .scope = JTAP_SCOPE_OFF_NODE,
                                                 .point = JTAP_POINT_AC});
    sim_channel(machine, counter(machine, gpu, NULL, 20 * JT_MILLISECOND),
                &(struct jtap_channel_spec){.domain = "gpu/0"});
    assert_int_equal(calibrate(&server, "outlet/wall", &calibration), 0);
    assert_near(calibration.trial_seconds, 20, 1e-9);
    assert_true(calibration.model.curve.bound < 0.02);
    assert_true(calibration.without_gpus);
    assert_string_equal(calibration.model.basis, "outlet/wall");
    assert_true_curve(&server, &calibration.model, 0.5);
}

static void a_step_with_a_gap_is_taken_again(void **state)
{
    struct server server = server_on(*state, MILAN, THREADS, false);
    struct jt_calibration calibration;

    server.flaky = sim_sensor_new(
        *state,
        &(struct sim_sensor_spec){
            .parts = {server.host}, .period_ns = 100 * JT_MILLISECOND, .unit = 0.1, .power = true});
    sim_channel(*state, server.flaky, &(struct jtap_channel_spec){.domain = "node"});
    assert_int_equal(calibrate(&server, NULL, &calibration), 0);
    assert_true(server.waits > 3 * JT_TRIALS);
    assert_true(calibration.model.curve.bound < 0.1);
}

static void other_work_is_counted_as_load(void **state)
{
    struct server server = with_node_sensor(*state);
    struct jt_calibration calibration;

    server.others = 0.04;
    assert_int_equal(calibrate(&server, NULL, &calibration), 0);
    assert_true_curve(&server, &calibration.model, 1.5);
}

static void a_curve_never_falls(void **state)
{
    static const double watts[] = {100, 130, 120, 150, 160, 170, 180, 190, 220, 210, 200};
    struct jt_calibration calibration = {0};

    (void)state;
    for (size_t i = 0; i < JT_TRIALS; i++)
        calibration.trials[i] = (struct jt_trial){.held_out = i >= JT_COUNT(watts),
                                                  .utilisation = (double)(i % 11) / 10,
                                                  .watts = watts[i % 11]};
    jt_calibration_fit(&calibration);
    for (size_t i = 1; i < JT_CURVE_POINTS; i++)
        assert_true(calibration.model.curve.watts[i] >= calibration.model.curve.watts[i - 1]);
    assert_near(calibration.model.curve.watts[0], 100, 1e-9);
    assert_near(calibration.model.curve.watts[9], 210, 1e-9);
}

static void assert_refused(struct server *server, const char *total, const char *words)
{
    struct jt_calibration calibration;

    assert_true(calibrate(server, total, &calibration) < 0);
    assert_contains(jtap_last_error(), words);
}

static void what_would_give_a_wrong_curve_is_refused(void **state)
{
    const struct server good = with_node_sensor(*state);
    struct server server = good;

    server.others = 0.25;
    assert_refused(&server, NULL, "other work keeps the CPUs 25 % busy");
    server = good;
    server.most = 0.5;
    assert_refused(&server, NULL, "only 50 % busy");
    assert_true(server.load == 0);
    server = good;
    server.rising_watts = 0;
    assert_refused(&server, NULL, "node did not rise with the load");
}

static void the_estimate_is_no_reference(void **state)
{
    struct server server = server_on(*state, MILAN, THREADS, true);

    assert_refused(&server, NULL, "against itself");
    assert_refused(&server, "estimate", "against itself");
}

static void a_sensor_that_dies_ends_it(void **state)
{
    struct server server = server_on(*state, MILAN, THREADS, false);
    struct sim_sensor *sensor = counter(*state, server.host, NULL, JT_MILLISECOND);
    struct jt_calibration calibration;

    sim_channel(*state, sensor, &(struct jtap_channel_spec){.domain = "node"});

    struct jtap_meter *meter = open_meter(*state, NULL);

    sim_sensor_fail(sensor, -EIO);
    assert_int_equal(jt_calibrate(&calibration, meter, sim_sysroot(*state), 0,
                                  &(struct jt_calibration_host){&server, set_load, wait_for, NULL}),
                     -ENODATA);
}

static void a_file_of_format_1_is_used_and_named_for_what_it_is(void **state)
{
    static const struct {
        const char *cpu;
        unsigned threads;
        bool guest;
        double watts, bound; /* at half load; 0 for the built-in curve's */
        const char *words;
    } cases[] = {
        {MILAN, 16, false, 180, 0.05,
         "calibrated on another machine (elsewhere), on another basis than the node (cpu + mem), "
         "by another version of jouletap (0.0.1)"},
        {MILAN, 4, true, 45, 0.05, "scaled from 16 threads to 4"},
        {MILAN, 32, false, 360, 0, "scaled from 16 threads to 32"},
        {XEON, 16, false, 0, 0,
         "format-1.model, which is from another kind of machine (AuthenticAMD family 25 model 1, "
         "not GenuineIntel family 6 model 85)"},
    };

    (void)state;
    setenv(JT_MODEL_VARIABLE, FIXTURES "/format-1.model", true);
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        struct sim_machine *machine = sim_machine_new(i);
        struct server server = server_on(machine, cases[i].cpu, cases[i].threads, cases[i].guest);
        struct jt_load_curve built_in;
        struct jt_cpuinfo cpu;

        jt_cpuinfo_read(&cpu, sim_sysroot(machine));
        jt_load_curve_choose(&built_in, &cpu, cases[i].threads, 4.0 * cases[i].threads);
        sim_write(machine, JT_SITE_MODEL, HEAD WATTS "end\n"); /* the variable comes first */
        sim_part_set_watts(server.busy, cases[i].threads / 2.0);

        struct jtap_meter *meter = open_meter(machine, NULL);
        struct jtap_span *span = measure_for(machine, meter, 100);
        const struct jtap_energy *total = jtap_span_total(span);

        assert_contains(estimate_of(meter)->label, cases[i].words);
        assert_near(total->watts, cases[i].watts > 0 ? cases[i].watts : built_in.watts[5], 0.5);
        assert_near(total->plus_minus / total->joules,
                    cases[i].bound > 0 ? cases[i].bound : built_in.bound, 0.002);
        jtap_span_free(span);
        sim_machine_free(machine);
    }
    unsetenv(JT_MODEL_VARIABLE);
}

static void another_memory_size_or_governor_brings_back_the_built_in_interval(void **state)
{
    static const struct {
        const char *lines, *words;
        bool guest;
        double low, high;
    } cases[] = {
        {"memory 62\ngovernor powersave\n", "(unknown)", false, 0.95, 1.05},
        {"memory 128\n", "with another amount of memory", false, 0.56, 1.69},
        {"governor performance\n", "with another governor", false, 0.56, 1.69},
        {"memory 128\n", "(unknown)", true, 0.95, 1.05},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        struct sim_machine *machine = sim_machine_new(i);

        server_on(machine, MILAN, THREADS, cases[i].guest);
        sim_write(machine, "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "powersave\n");
        sim_write(machine, JT_SITE_MODEL, HEAD WATTS "%send\n", cases[i].lines);

        struct jtap_meter *meter = open_meter(machine, NULL);
        struct jtap_span *span = measure_for(machine, meter, 100);
        struct jt_amount joules = jt_amount_of(jtap_span_total(span));

        assert_contains(estimate_of(meter)->label, cases[i].words);
        assert_near(jt_amount_low(joules) / joules.value, cases[i].low, 0.002);
        assert_near(jt_amount_high(joules) / joules.value, cases[i].high, 0.002);
        jtap_span_free(span);
        sim_machine_free(machine);
    }
}

static void a_bad_file_leaves_the_built_in_curve_and_says_why(void **state)
{
    static const char *const cases[][2] = {
        {"", "is empty"},
        {"jouletap baseline 1\n", "does not begin with 'jouletap model 1'"},
        {"jouletap model 2\n", "is from a later version of jouletap (format 2, not 1)"},
        {HEAD WATTS, "is cut short"},
        {HEAD "end\n", "has no line 'watts'"},
        {HEAD "watts 1 2 3\nend\n", "line 5: 'watts' takes 11 numbers"},
        {HEAD "watts 1 2 3 4 5 6 7 8 9 10 9\nend\n", "line 5: 'watts'"},
        {HEAD "watts 1 2 3 4 5 6 7 8 9 10 11,5\nend\n", "line 5: 'watts'"},
        {HEAD "watts 1 2 3 4 5 6 7 8 9 10.5.11\nend\n", "line 5: 'watts'"},
        {HEAD WATTS "bound 0\nend\n", "line 6: 'bound'"}, /* it would pass for a measurement */
        {HEAD WATTS "bound 5%\nend\n", "line 6: 'bound'"},
        {HEAD WATTS "threads 0\nend\n", "line 6: 'threads'"},
    };

    server_on(*state, MILAN, THREADS, false);
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        sim_write(*state, JT_SITE_MODEL, "%s", cases[i][0]);

        const char *label = estimate_of(open_meter(*state, NULL))->label;

        assert_contains(label, "EPYC 7003 curve, for a 16-core host; NOT the model");
        assert_contains(label, cases[i][1]);
    }
}

static void an_editor_does_no_harm(void **state)
{
    char text[] = "\xef\xbb\xbf# ours\r\n\r\n jouletap  model\t1 \r\nthreads\t16\r\nbasis node\r"
                  "bound 5e-2 \nwatts 1 2 3 4 5 6 7 8 9 10\t11.5 \r\nend";
    char trouble[JT_MODEL_TEXT];
    struct jt_model model;

    (void)state;
    assert_true(jt_model_parse(&model, text, trouble));
    assert_int_equal(model.threads, 16);
    assert_string_equal(model.basis, "node");
    assert_near(model.curve.bound, 0.05, 1e-12);
    assert_near(model.curve.watts[10], 11.5, 0);
}

/* Other work on the machine can only take time away. */
static void a_real_load_takes_no_more_than_its_part(void **state)
{
    (void)state;
    for (enum jt_work work = JT_WORK_ARITHMETIC; work <= JT_WORK_VECTORS; work++) {
        struct jt_test_load load = {0};
        int64_t began_ns = jt_now(NULL), used_ns = jt_clock_read(CLOCK_PROCESS_CPUTIME_ID);

        assert_int_equal(jt_load_start(&load, (struct jt_load_shape){0.25, work, work % 2}), 0);
        /* Until it has worked for several bursts, so that one more or less matters little. */
        while (jt_clock_read(CLOCK_PROCESS_CPUTIME_ID) - used_ns < 40 * JT_MILLISECOND * load.cpus)
            nanosleep(&(struct timespec){.tv_nsec = 20 * JT_MILLISECOND}, NULL);
        used_ns = jt_clock_read(CLOCK_PROCESS_CPUTIME_ID) - used_ns;
        assert_true((double)used_ns < 0.7 * load.cpus * (double)(jt_now(NULL) - began_ns));
        jt_load_stop(&load);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_memory_size_or_governor_brings_back_the_built_in_interval),
        machine_test(a_twin_without_sensors_is_right_within_the_bound),
        machine_test(a_slow_meter_gets_longer_steps_and_the_gpus_are_taken_off),
        machine_test(a_step_with_a_gap_is_taken_again),
        machine_test(other_work_is_counted_as_load),
        cmocka_unit_test(a_curve_never_falls),
        machine_test(what_would_give_a_wrong_curve_is_refused),
        machine_test(the_estimate_is_no_reference),
        machine_test(a_sensor_that_dies_ends_it),
        cmocka_unit_test(a_file_of_format_1_is_used_and_named_for_what_it_is),
        machine_test(a_bad_file_leaves_the_built_in_curve_and_says_why),
        cmocka_unit_test(an_editor_does_no_harm),
        cmocka_unit_test(a_real_load_takes_no_more_than_its_part),
    };

    unsetenv(JT_MODEL_VARIABLE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "stage.h"

#include "library/base/error.h"
#include "library/base/parse.h"

#define CAP "/sys/class/powercap/intel-rapl:0/constraint_0_"

void stage_clear(struct stage *stage, uint64_t seed)
{
    jt_arena_free(&stage->arena);
    stage->lines = 0;
    memset(stage->log, 0, sizeof stage->log);
    stage->began_ns = sim_now(stage->machine);
    stage->comparison = (struct jt_comparison){
        .arena = &stage->arena,
        .plan = {.warmups = 1, .budget_seconds = 60, .fail_above = NAN, .seed = seed}};
}

void stage_open(struct stage *stage, uint64_t seed, int64_t period_ns)
{
    *stage = (struct stage){.machine = sim_machine_new(seed)};
    stage->cpu = sim_part_new(stage->machine, "cpu", IDLE_WATTS);
    stage->sensor = sim_sensor_new(
        stage->machine,
        &(struct sim_sensor_spec){.parts = {stage->cpu}, .period_ns = period_ns, .unit = 1e-6});
    sim_channel(stage->machine, stage->sensor, &(struct jtap_channel_spec){.domain = "cpu/0"});
    stage_clear(stage, seed);
}

void stage_open_machine(struct stage *stage, const char *name, const char *part)
{
    *stage = (struct stage){.machine = sim_machine_new(1)};
    sim_build(stage->machine, name);
    stage->cpu = sim_part(stage->machine, part);
    sim_write(stage->machine, CAP "name", "long_term\n");
    sim_write(stage->machine, CAP "power_limit_uw", "150000000\n");
    stage_clear(stage, 1);
}

void stage_close(struct stage *stage)
{
    jt_arena_free(&stage->arena);
    sim_machine_free(stage->machine);
}

static int run(void *context, const struct jt_line *what, struct jt_runs *runs)
{
    const char *line = what->text;
    struct stage *stage = context;
    int status = stage->meddle ? stage->meddle(stage) : 0;
    double watts = 0, seconds = 0;

    if (stage->lines < sizeof stage->log - 1)
        stage->log[stage->lines] = *line;
    stage->lines++;
    if (status != 0)
        return status;
    if (jt_equal(line, "fail")) {
        jt_fail(-1, "it failed");
        return 1;
    }
    if (jt_after(line, "cap ")) {
        sim_write(stage->machine, CAP "power_limit_uw", "%s000000\n", jt_after(line, "cap "));
        return 0;
    }
    assert_non_null(jt_parse_double(jt_parse_double(line, &watts), &seconds));
    if (stage->play) {
        stage->cpu_seconds = 0;
        stage->play(stage, watts, seconds);
        runs->cpu_seconds += stage->cpu_seconds;
        return 0;
    }
    watts *= 1 + stage->drift * jt_seconds(sim_now(stage->machine) - stage->began_ns) / 60;
    seconds *= 1 + stage->stretch + stage->noise * sim_normal(stage->machine);
    stage->stretch = 0;
    sim_part_set_watts(stage->cpu, watts);
    sim_run(stage->machine, seconds);
    sim_part_set_watts(stage->cpu, stage->cpu == stage->busy_cpus ? 0 : IDLE_WATTS);
    runs->cpu_seconds += stage->cpu == stage->busy_cpus ? watts * seconds : 0;
    return 0;
}

static int rest(void *context, double seconds)
{
    struct stage *stage = context;

    if (stage->play)
        stage->play(stage, 0, seconds);
    else
        sim_run(stage->machine, seconds);
    return 0;
}

int stage_play(struct stage *stage, struct jt_words commands)
{
    const struct jt_compare_host host = {stage, run, .sleep = rest};
    const char *sysroot = sim_sysroot(stage->machine);

    if (!stage->meter)
        stage->meter = open_meter(stage->machine, &(struct jtap_options){.interval_seconds = 1});
    stage->lineup.commands = commands;
    assert_int_equal(jt_comparison_line_up(&stage->comparison, &stage->lineup), 0);
    assert_int_equal(jt_comparison_set_up(&stage->comparison, stage->meter, sysroot, false), 0);

    int status = jt_comparison_measure(&stage->comparison, stage->meter, sysroot, &host);

    assert_int_equal(jt_comparison_judge(&stage->comparison), 0);
    return status;
}

const char *stage_warning(const struct stage *stage, const char *kind)
{
    for (size_t i = 0; i < stage->comparison.warning_count; i++)
        if (jt_equal(stage->comparison.warnings[i].kind, kind))
            return stage->comparison.warnings[i].text;
    return NULL;
}

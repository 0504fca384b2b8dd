#include "attribution/host.h"

#include "sim/machines/rapl.h"

static void write_stat(const struct host *host)
{
    double first = 100 * host->busy[0] / 2, second = 100 * host->busy[1] / 2;
    long idle = (long)(jt_seconds(sim_now(host->machine)) * 400 - 2 * (first + second)) + 100;

    sim_write(host->machine, "/proc/stat",
              "cpu  %ld 0 0 %ld 0 0 0 0\ncpu0 %ld 0 0 9\ncpu1 0 0 %ld 9\ncpu2 %ld 0 0 9\n"
              "cpu3 0 %ld 0 9\nintr 5\n",
              lround(2 * (first + second)), idle, lround(first), lround(first), lround(second),
              lround(second));
}

struct host host_new(struct sim_machine *machine, bool sensors)
{
    struct host host = {.machine = machine};

    sim_x86_cpus(machine, &(struct sim_x86){.family = 6, .model = 0x55, .packages = 2});
    for (unsigned i = 0; i < 2; i++) {
        if (sensors) {
            sim_rapl_socket(machine, i, SOCKET_IDLE_WATTS, MEMORY_IDLE_WATTS);
        } else {
            sim_part_new(machine, sim_path(machine, "cpu%u", i), SOCKET_IDLE_WATTS);
            sim_part_new(machine, sim_path(machine, "mem%u", i), MEMORY_IDLE_WATTS);
        }
    }
    sim_part_new(machine, "board", BOARD_IDLE_WATTS);
    write_stat(&host);
    return host;
}

static void set_watts(struct host *host, const char *part, double watts)
{
    sim_part_set_watts(sim_part(host->machine, part), watts);
}

void host_run_once(struct host *host, double seconds, double first, double second)
{
    set_watts(host, "cpu0", SOCKET_IDLE_WATTS + first * SOCKET_WATTS_A_CPU(0));
    set_watts(host, "cpu1", SOCKET_IDLE_WATTS + second * SOCKET_WATTS_A_CPU(1));
    set_watts(host, "mem0", MEMORY_IDLE_WATTS + first * MEMORY_WATTS_A_CPU);
    set_watts(host, "mem1", MEMORY_IDLE_WATTS + second * MEMORY_WATTS_A_CPU);
    set_watts(host, "board", BOARD_IDLE_WATTS + (first + second) * BOARD_WATTS_A_CPU);
    host->busy[0] += seconds * first;
    host->busy[1] += seconds * second;
    sim_run(host->machine, seconds);
    write_stat(host);
}

void host_run(struct host *host, double seconds, double first, double second)
{
    for (int i = 0; i < 10; i++)
        host_run_once(host, seconds / 10, first, second);
}

void subject_open(struct subject *subject, struct host *host, const char *idle)
{
    struct jtap_meter *meter = open_meter(host->machine, NULL);
    struct jt_sampler *sampler = &subject->sampler;

    *subject = (struct subject){.span = jtap_span_begin(meter)};
    assert_int_equal(jt_sampler_open(sampler, meter, sim_sysroot(host->machine), idle), 0);
    assert_int_equal(jt_account_open(&subject->account, &sampler->arena, &sampler->pools), 0);
}

void subject_step(struct subject *subject, struct jt_use use)
{
    assert_int_equal(jt_sampler_step(&subject->sampler), 0);
    jt_account_add(&subject->account, &subject->sampler.pools, &subject->sampler.load, &use);
}

struct jt_attribution subject_close(struct subject *subject)
{
    assert_int_equal(jtap_span_update(subject->span), 0);

    double total = jtap_span_total(subject->span)->joules;
    struct jt_attribution share =
        jt_account_settle(&subject->account, &subject->sampler.pools, total);

    if (share.known) {
        assert_true(share.joules >= 0 && share.idle_joules >= 0 && share.others_joules >= 0);
        assert_true(share.joules + share.idle_joules + share.others_joules == total);
        assert_true(share.others_joules + share.idle_joules + share.joules == total);
    }
    jtap_span_free(subject->span);
    jt_sampler_close(&subject->sampler);
    return share;
}

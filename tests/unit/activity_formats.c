/* Activity files as other kernels and machines write them. */
#include "support/check.h"

#include "library/sources/common/procfs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static double seconds_of(double ticks)
{
    return ticks / (double)sysconf(_SC_CLK_TCK);
}

static const struct jtap_channel_info *channel(struct jtap_meter *meter, const char *name)
{
    double value;

    return jtap_meter_read(meter, name, &value);
}

static void cpu_columns_are_seconds_and_new_ones_are_kept(void **state)
{
    sim_write(*state, "/proc/stat",
              "cpu  100 200 300 400 500 600 700 800 90 10 1100\n"
              "cpu0 1 2 3 4\n"
              "ctxt 12345\nprocs_running 3\nnovelty 7\n");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_near(value_of(meter, "procstat:cpu.user"), seconds_of(100), 1e-9);
    assert_near(value_of(meter, "procstat:cpu.steal"), seconds_of(800), 1e-9);
    assert_near(value_of(meter, "procstat:cpu.guest_nice"), seconds_of(10), 1e-9);
    assert_near(value_of(meter, "procstat:cpu.field11"), seconds_of(1100), 1e-9);
    assert_near(value_of(meter, "procstat:cpu0.idle"), seconds_of(4), 1e-9);
    assert_null(channel(meter, "procstat:cpu0.iowait"));
    assert_near(value_of(meter, "procstat:ctxt"), 12345, 0);
    assert_near(value_of(meter, "procstat:novelty"), 7, 0);
    assert_string_equal(channel(meter, "procstat:cpu.user")->unit, "s");
    assert_int_equal(channel(meter, "procstat:ctxt")->kind, JTAP_KIND_COUNTER);
    assert_int_equal(channel(meter, "procstat:procs_running")->kind, JTAP_KIND_GAUGE);
}

static void an_offline_cpu_does_not_shift_the_others(void **state)
{
    sim_write(*state, "/proc/stat", "cpu  6\ncpu0 1\ncpu1 2\ncpu2 3\n");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_near(value_of(meter, "procstat:cpu1.user"), seconds_of(2), 1e-9);
    sim_write(*state, "/proc/stat", "cpu  9\ncpu0 1\ncpu2 6\n");
    assert_null(channel(meter, "procstat:cpu1.user"));
    assert_int_equal(errno, ENODATA);
    assert_near(value_of(meter, "procstat:cpu2.user"), seconds_of(6), 1e-9);
    sim_write(*state, "/proc/stat", "cpu  11\ncpu0 1\ncpu1 4\ncpu2 6\n");
    assert_near(value_of(meter, "procstat:cpu1.user"), seconds_of(4), 1e-9);
}

static void iowait_never_falls(void **state)
{
    static const int written[] = {50, 47, 49, 53}, expected[] = {50, 50, 50, 53};
    struct jtap_meter *meter = NULL;

    for (size_t i = 0; i < JT_COUNT(written); i++) {
        sim_write(*state, "/proc/stat", "cpu  1 1 1 1 %d\n", written[i]);
        meter = meter ? meter : open_meter(*state, NULL);
        assert_near(value_of(meter, "procstat:cpu.iowait"), seconds_of(expected[i]), 1e-9);
    }
}

static void fields_after_a_very_long_intr_line_are_found(void **state)
{
    size_t length = 200000;
    char *text = sim_alloc(*state, length + 64);
    char *end = stpcpy(text, "cpu  1 2 3 4\nintr 987");

    while (end < text + length)
        end = stpcpy(end, " 0");
    end = stpcpy(end, "\nctxt 42\n");
    sim_write_bytes(*state, "/proc/stat", text, (size_t)(end - text), 0);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_near(value_of(meter, "procstat:intr"), 987, 0);
    assert_near(value_of(meter, "procstat:ctxt"), 42, 0);
}

static void meminfo_is_in_bytes_where_it_has_a_unit(void **state)
{
    sim_write(*state, "/proc/meminfo",
              "MemAvailable:    3000 kB\nActive(anon):  2 kB\nnonsense\nBroken: 12x kB\n"
              "HugePages_Total:    16\n");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_near(value_of(meter, "meminfo:MemAvailable"), 3072000, 0);
    assert_near(value_of(meter, "meminfo:Active(anon)"), 2048, 0);
    assert_near(value_of(meter, "meminfo:HugePages_Total"), 16, 0);
    assert_string_equal(channel(meter, "meminfo:MemAvailable")->unit, "B");
    assert_string_equal(channel(meter, "meminfo:HugePages_Total")->unit, "");
    assert_null(channel(meter, "meminfo:Broken"));
}

static void an_absent_file_is_named(void **state)
{
    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_null(channel(meter, "meminfo:MemTotal"));
    assert_contains(source_named(meter, "meminfo")->reason, "/proc/meminfo: No such file");
}

/* The other files are never under the sysroot, so their scanners get the text directly. */
static void assert_scans(jt_scanner *scan, const char *text, const char *expected)
{
    struct jt_fields fields = {.pid = -2};
    char *copy = strdup(text);
    char found[1024] = "";

    scan(&fields, copy);
    for (size_t i = 0; i < fields.count; i++) {
        size_t used = strlen(found);

        if (!fields.items[i].unknown)
            snprintf(found + used, sizeof found - used, "%s=%lld ", fields.items[i].name,
                     (long long)fields.items[i].value);
    }
    free(copy);
    jt_arena_free(&fields.arena);
    assert_string_equal(found, expected);
}

static void interface_columns_follow_the_header(void **state)
{
    (void)state;
    assert_scans(jt_scan_net_dev,
                 "Inter-| Receive | Transmit\n face |bytes novel|bytes\n"
                 "    lo:  1 2 3\nbond0.100:12345678901 5 6 7\n",
                 "lo.rx_bytes=1 lo.rx_novel=2 lo.tx_bytes=3 bond0.100.rx_bytes=12345678901 "
                 "bond0.100.rx_novel=5 bond0.100.tx_bytes=6 bond0.100.field4=7 ");
}

static void task_fields_are_counted_from_the_last_parenthesis(void **state)
{
    (void)state;
    assert_scans(jt_scan_task_stat,
                 "1 (a) R 1\n(b) S 4 5 6 7 -1 9 10 11 12 13 14 15 16 17 18 -19 20 21 22 23 24 "
                 "18446744073709551615 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 "
                 "45 46 47 48 49 50 51 52 53\n",
                 "stat.minflt=10 stat.cminflt=11 stat.majflt=12 stat.cmajflt=13 stat.utime=14 "
                 "stat.stime=15 stat.cutime=16 stat.cstime=17 stat.priority=18 stat.nice=-19 "
                 "stat.num_threads=20 stat.starttime=22 stat.vsize=23 stat.rss=24 "
                 "stat.processor=39 stat.delayacct_blkio_ticks=42 stat.guest_time=43 "
                 "stat.cguest_time=44 stat.field53=53 ");
    assert_scans(jt_scan_process_status, "Name:\ta: 1 kB\nPid:\t7\nVmRSS:\t  9 kB\nSigPnd:\t00\n",
                 "status.VmRSS=9 ");
    assert_scans(jt_scan_task_io, "rchar: 1\nnovel_bytes: 2\n", "io.rchar=1 io.novel_bytes=2 ");
}

static void schedstat_without_accounting_is_unknown_not_zero(void **state)
{
    (void)state;
    assert_scans(jt_scan_process_schedstat, "0 0 0\n", "");
    assert_scans(jt_scan_process_schedstat, "5 0 1\n",
                 "schedstat.main_run=5 schedstat.main_wait=0 schedstat.main_timeslices=1 ");
}

static void files_cut_short_give_nothing(void **state)
{
    (void)state;
    assert_scans(jt_scan_stat, "cpu\nctxt", "");
    assert_scans(jt_scan_meminfo, "MemTotal:", "");
    assert_scans(jt_scan_net_dev, "", "");
    assert_scans(jt_scan_net_dev, "Inter-|\n face |", "");
    assert_scans(jt_scan_task_stat, "1 (unfinished", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(cpu_columns_are_seconds_and_new_ones_are_kept),
        machine_test(an_offline_cpu_does_not_shift_the_others),
        machine_test(iowait_never_falls),
        machine_test(fields_after_a_very_long_intr_line_are_found),
        machine_test(meminfo_is_in_bytes_where_it_has_a_unit),
        machine_test(an_absent_file_is_named),
        cmocka_unit_test(interface_columns_follow_the_header),
        cmocka_unit_test(task_fields_are_counted_from_the_last_parenthesis),
        cmocka_unit_test(schedstat_without_accounting_is_unknown_not_zero),
        cmocka_unit_test(files_cut_short_give_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

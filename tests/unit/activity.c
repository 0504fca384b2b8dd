/* Activity channels on the running kernel, against known amounts of work and other interfaces. */
#include "support/check.h"

#include "library/meter/meter.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    NOBODY = 65534
};

static const double burn_seconds = 0.1;
/* User and system time are each rounded down to a tick. */
static const double two_ticks = 0.021;
static char block[MIB];

/* Activity needs no sensor and no background reading, which would add to the counts. */
static struct jtap_meter *meter_for(int pid)
{
    static struct jt_virtual_clock stopped;
    const struct jt_meter_config config = {
        .options = {.size = sizeof config.options, .sysroot = "/"}, .pid = pid, .clock = &stopped};
    struct jtap_meter *meter = jt_meter_open(&config);

    assert_non_null(meter);
    assert_non_null(jtap_meter_channel(meter, 0));
    return meter;
}

static void need(const char *path)
{
    if (access(path, R_OK) != 0) {
        print_message("this kernel has no %s\n", path);
        skip();
    }
}

static double clock_seconds(clockid_t clock)
{
    return jt_seconds(jt_clock_read(clock));
}

static double seconds_in(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static void *burn(void *unused)
{
    double until = clock_seconds(CLOCK_THREAD_CPUTIME_ID) + burn_seconds;

    while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < until)
        continue;
    return unused;
}

static void on_a_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, work, argument), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

/* Reads and writes one MiB, none of it on a disk. */
static bool copy_a_block(void)
{
    int fd = open("/dev/zero", O_RDWR);

    return read(fd, block, MIB) == MIB && write(fd, block, MIB) == MIB && close(fd) == 0;
}

static void process_time_includes_threads_that_have_ended(void **state)
{
    (void)state;
    need("/proc/self/schedstat");

    struct jtap_meter *meter = meter_for(0);
    struct rusage usage;

    prctl(PR_SET_NAME, "a) S 1 2\n(b) 3");
    on_a_thread(burn, NULL);
    getrusage(RUSAGE_SELF, &usage);

    double run = value_of(meter, "process:schedstat.run");

    assert_near(value_of(meter, "process:stat.utime"), seconds_in(usage.ru_utime), two_ticks);
    assert_near(value_of(meter, "process:stat.stime"), seconds_in(usage.ru_stime), two_ticks);
    assert_near(run, seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime), two_ticks);
    assert_near(value_of(meter, "process:schedstat.main_run"),
                clock_seconds(CLOCK_THREAD_CPUTIME_ID), two_ticks);
    assert_true(value_of(meter, "process:schedstat.main_run") < run - burn_seconds / 2);
    jtap_meter_close(meter);
}

static void the_machines_cpu_time_keeps_pace_with_the_clock(void **state)
{
    static const char *const patterns[] = {"procstat:cpu.*"};
    struct jtap_meter *meter = meter_for(0);
    double start = clock_seconds(CLOCK_MONOTONIC);
    struct jt_watch *watch = jt_watch_begin(meter, patterns, JT_COUNT(patterns));
    const struct jt_watched *results;
    double sum = 0;

    (void)state;
    burn(NULL);
    for (size_t i = jt_watch_finish(watch, &results); i-- > 0;)
        if (!strstr(results[i].channel->name, "guest"))
            sum += results[i].value;

    double seconds = clock_seconds(CLOCK_MONOTONIC) - start;

    /* Wide, since busy time is sampled at ticks, and stolen time may be counted twice. */
    assert_true(sum > burn_seconds / 2);
    assert_true(sum < 2 * (seconds + two_ticks) * get_nprocs_conf());
    jt_watch_free(watch);
    jtap_meter_close(meter);
}

struct own_work {
    struct jtap_meter *meter;
    double run, utime, stime, wchar, clock;
};

static void *work_and_read(void *argument)
{
    struct own_work *work = argument;

    burn(NULL);
    if (copy_a_block())
        jtap_meter_read(work->meter, "thread:io.wchar", &work->wchar);
    jtap_meter_read(work->meter, "thread:schedstat.run", &work->run);
    jtap_meter_read(work->meter, "thread:stat.utime", &work->utime);
    jtap_meter_read(work->meter, "thread:stat.stime", &work->stime);
    work->clock = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

static void each_thread_reads_its_own_work(void **state)
{
    (void)state;
    need("/proc/self/schedstat");
    need("/proc/self/io");

    struct jtap_meter *meter = meter_for(0);
    double written_here = value_of(meter, "thread:io.wchar");

    for (int i = 0; i < 2; i++) {
        struct own_work work = {.meter = meter};

        on_a_thread(work_and_read, &work);
        assert_true(work.run >= burn_seconds && work.run <= work.clock);
        assert_near(work.utime + work.stime, work.clock, 2 * two_ticks);
        assert_near(work.wchar, MIB, 256); /* sanitizers write a few bytes of their own */
    }
    assert_near(value_of(meter, "thread:io.wchar"), written_here, 256);
    jtap_meter_close(meter);
}

static void characters_are_counted_whether_or_not_they_reach_a_disk(void **state)
{
    (void)state;
    need("/proc/self/io");

    struct jtap_meter *meter = meter_for(0);
    double wchar = value_of(meter, "process:io.wchar");
    double rchar = value_of(meter, "process:io.rchar");

    assert_true(copy_a_block());

    /* Reading the file counts too. */
    double polling = value_of(meter, "process:io.rchar") - rchar - MIB;

    assert_true(polling > 0 && polling < 256);
    assert_near(value_of(meter, "process:io.wchar") - wchar, MIB, 0);
    jtap_meter_close(meter);
}

static void storage_bytes_agree_with_getrusage(void **state)
{
    (void)state;
    need("/proc/self/io");

    struct jtap_meter *meter = meter_for(0);
    char path[] = "/var/tmp/jouletap-io-XXXXXX";
    int fd = mkstemp(path);
    struct rusage usage;

    assert_true(fd >= 0 && unlink(path) == 0);
    assert_int_equal(write(fd, block, MIB), MIB);
    assert_int_equal(fsync(fd), 0);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    assert_int_equal(pread(fd, block, MIB, 0), MIB);
    close(fd);

    double read_bytes = value_of(meter, "process:io.read_bytes");
    double write_bytes = value_of(meter, "process:io.write_bytes");

    getrusage(RUSAGE_SELF, &usage);
    jtap_meter_close(meter);
    if (usage.ru_oublock == 0)
        skip(); /* no disk behind /var/tmp */
    assert_near(write_bytes, 512.0 * (double)usage.ru_oublock, MIB / 8.0);
    assert_near(read_bytes, 512.0 * (double)usage.ru_inblock, MIB / 8.0);
}

static void a_batch_reads_each_file_once(void **state)
{
    (void)state;
    need("/proc/self/io");

    struct jtap_meter *meter = meter_for(0);
    struct jt_watch *watch = jt_watch_begin(meter, (const char *[]){"process:io.*"}, 1);
    const struct jt_watched *results;
    size_t count = jt_watch_finish(watch, &results);
    double reads = NAN;

    for (size_t i = 0; i < count; i++)
        if (jt_equal(results[i].channel->name, "process:io.syscr"))
            reads = results[i].value;
    assert_true(count >= 7);
    assert_near(reads, 2, 0); /* the text, and the end of the file */
    jt_watch_free(watch);
    jtap_meter_close(meter);
}

static void memory_follows_touched_pages(void **state)
{
    (void)state;

    struct jtap_meter *meter = meter_for(0);
    size_t size = (size_t)32 * MIB;
    double status_before = value_of(meter, "process:status.VmRSS");
    double stat_before = value_of(meter, "process:stat.rss");
    void *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    struct sysinfo machine;

    assert_ptr_not_equal(pages, MAP_FAILED);
    /* qemu-user ignores MAP_POPULATE. Elsewhere, writing would also fill TSan's shadow memory. */
    if (getenv("TESTS_EMULATED"))
        memset(pages, 1, size);
    /* The kernel's counts are kept per CPU, and summed lazily. */
    assert_near(value_of(meter, "process:status.VmRSS") - status_before, (double)size, 4 * MIB);
    if (!getenv("TESTS_EMULATED")) /* qemu-user makes up this file, with zeros */
        assert_near(value_of(meter, "process:stat.rss") - stat_before, (double)size, 4 * MIB);
    assert_int_equal(munmap(pages, size), 0);
    assert_true(value_of(meter, "process:status.VmHWM") >
                value_of(meter, "process:status.VmRSS") + (double)size / 2);
    assert_int_equal(sysinfo(&machine), 0);
    /* A container may be shown less than the machine has. */
    assert_true(value_of(meter, "meminfo:MemTotal") <= (double)machine.totalram * machine.mem_unit);
    assert_true(value_of(meter, "meminfo:MemTotal") > (double)size);
    jtap_meter_close(meter);
}

static void loopback_traffic_is_counted_both_ways(void **state)
{
    (void)state;

    struct jtap_meter *meter = meter_for(0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    double received = value_of(meter, "net:lo.rx_bytes");
    double sent = value_of(meter, "net:lo.tx_bytes");
    double packets = value_of(meter, "net:lo.tx_packets");

    assert_int_equal(bind(fd, (struct sockaddr *)&address, length), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &length), 0);
    for (int i = 0; i < 100; i++) {
        assert_int_equal(sendto(fd, block, 10000, 0, (struct sockaddr *)&address, length), 10000);
        assert_int_equal(recv(fd, block, MIB, 0), 10000);
    }
    close(fd);
    /* At least: others may use the interface too. */
    assert_true(value_of(meter, "net:lo.rx_bytes") - received >= 100 * 10000);
    assert_true(value_of(meter, "net:lo.tx_bytes") - sent >= 100 * 10000);
    assert_true(value_of(meter, "net:lo.tx_packets") - packets >= 100);
    jtap_meter_close(meter);
}

static void a_zombie_is_readable_until_it_is_reaped(void **state)
{
    (void)state;
    need("/proc/self/schedstat");
    need("/proc/self/io");

    int start[2];

    assert_int_equal(pipe(start), 0);

    pid_t child = fork();

    if (child == 0) {
        close(start[1]);

        bool ready = read(start[0], block, 1) == 0;

        burn(NULL);
        _exit(ready && copy_a_block() ? 0 : 1);
    }

    struct jtap_meter *meter = meter_for(child);
    siginfo_t end;
    struct rusage usage;
    double value;

    assert_true(value_of(meter, "process:status.VmRSS") > 0);
    close(start[0]);
    close(start[1]);
    assert_int_equal(waitid(P_PID, (id_t)child, &end, WEXITED | WNOWAIT), 0);
    assert_int_equal(end.si_status, 0);
    assert_near(value_of(meter, "process:io.wchar"), MIB, 256);
    assert_null(jtap_meter_read(meter, "process:status.VmRSS", &value));
    assert_null(jtap_meter_read(meter, "process:stat.rss", &value));

    double run = value_of(meter, "process:schedstat.run");

    assert_int_equal(wait4(child, NULL, 0, &usage), child);
    assert_near(run, seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime), two_ticks);
    /* The second read finds the file closed, and must not look the id up again. */
    for (int i = 0; i < 2; i++)
        assert_null(jtap_meter_read(meter, "process:stat.utime", &value));
    jtap_meter_close(meter);
}

static void another_users_io_is_denied_and_the_rest_works(void **state)
{
    (void)state;
    need("/proc/1/stat");
    need("/proc/self/io");
    if (access("/proc/1/io", R_OK) == 0)
        skip();

    struct jtap_meter *meter = meter_for(1);

    assert_true(value_of(meter, "process:stat.num_threads") >= 1);
    assert_contains(source_named(meter, "process")->reason, "/proc/1/io: Permission denied");
    jtap_meter_close(meter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(process_time_includes_threads_that_have_ended),
        cmocka_unit_test(the_machines_cpu_time_keeps_pace_with_the_clock),
        cmocka_unit_test(each_thread_reads_its_own_work),
        cmocka_unit_test(characters_are_counted_whether_or_not_they_reach_a_disk),
        cmocka_unit_test(storage_bytes_agree_with_getrusage),
        cmocka_unit_test(a_batch_reads_each_file_once),
        cmocka_unit_test(memory_follows_touched_pages),
        cmocka_unit_test(loopback_traffic_is_counted_both_ways),
        cmocka_unit_test(a_zombie_is_readable_until_it_is_reaped),
        cmocka_unit_test(another_users_io_is_denied_and_the_rest_works),
    };

    /* Root may open any process's files, a zombie's too, which would hide the difficulties. */
    if (getuid() == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0)
        prctl(PR_SET_DUMPABLE, 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

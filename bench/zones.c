/* Reading six RAPL zones and opening a meter on them, beside libpowercap. */
#include "bench.h"

#include "library/base/sysroot.h"

#include <powercap/powercap-rapl.h>

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SOCKETS = 2,
    READS_PER_SAMPLE = 100,
    READ_ROUNDS = 6001,
    OPEN_ROUNDS = 1001,
};

static const powercap_rapl_zone zones[] = {POWERCAP_RAPL_ZONE_PACKAGE, POWERCAP_RAPL_ZONE_CORE,
                                           POWERCAP_RAPL_ZONE_DRAM};

struct readers {
    struct rig *rig;
    struct jtap_span *span;
    powercap_rapl_pkg packages[SOCKETS];
    int loopback; /* a socket connected to itself, if the counters are loopback's bytes; else -1 */
};

static void libpowercap_open(powercap_rapl_pkg packages[SOCKETS])
{
    if (powercap_rapl_get_num_instances() != SOCKETS)
        die("libpowercap", "it does not find two sockets");
    for (uint32_t i = 0; i < SOCKETS; i++)
        if (powercap_rapl_init(i, &packages[i], true) != 0)
            die("powercap_rapl_init", strerror(errno));
}

/* ---- Reading -------------------------------------------------------------------------------- */

static void update(struct readers *readers)
{
    if (jtap_span_update(readers->span) != 0)
        die("jtap_span_update", jtap_last_error());
}

static void update_and_total(struct readers *readers)
{
    update(readers);
    jtap_span_total(readers->span);
}

static void preads(struct readers *readers)
{
    rig_read_files(readers->rig);
}

static void stamped_preads(struct readers *readers)
{
    jt_now(NULL);
    rig_read_files(readers->rig);
}

static void stamped_libpowercap(struct readers *readers)
{
    uint64_t value;

    jt_now(NULL);
    for (size_t i = 0; i < SOCKETS; i++)
        for (size_t z = 0; z < JT_COUNT(zones); z++)
            if (powercap_rapl_get_energy_uj(&readers->packages[i], zones[z], &value) != 0)
                die("powercap_rapl_get_energy_uj", strerror(errno));
}

static void advance(struct readers *readers)
{
    static char datagram[20000];

    if (readers->loopback < 0)
        rig_advance(readers->rig);
    else if (write(readers->loopback, datagram, sizeof datagram) < 0 ||
             read(readers->loopback, datagram, sizeof datagram) < 0)
        die("loopback", strerror(errno));
}

#define READ_SAMPLER(read)                                   \
    static double time_##read(void *readers)                 \
    {                                                        \
        advance(readers);                                    \
                                                             \
        int64_t start = jt_now(NULL);                        \
                                                             \
        for (int i = 0; i < READS_PER_SAMPLE; i++)           \
            read(readers);                                   \
        return microseconds_since(start) / READS_PER_SAMPLE; \
    }

READ_SAMPLER(update)
READ_SAMPLER(update_and_total)
READ_SAMPLER(preads)
READ_SAMPLER(stamped_preads)
READ_SAMPLER(stamped_libpowercap)

static void compare_reads(const char *what, struct readers *readers, bool with_libpowercap)
{
    enum {
        UPDATE,
        TOTAL,
        PREADS,
        STAMPED,
        LIBPOWERCAP,
        COUNT
    };
    sampler *const samplers[] = {time_update, time_update_and_total, time_preads,
                                 time_stamped_preads, time_stamped_libpowercap};
    double us[COUNT] = {0};

    if (readers->rig->file_count != SOCKETS * JT_COUNT(zones))
        die("the meter", "it does not read six files");
    interleave(samplers, with_libpowercap ? COUNT : LIBPOWERCAP, readers, READ_ROUNDS, us);
    require_measured(readers->span);
    ROW(what, "µs", us[UPDATE], .floor = {us[STAMPED], "6 preads, 1 clock"},
        .peer = {us[LIBPOWERCAP], with_libpowercap ? "libpowercap" : NULL},
        .target = AT_MOST(1.05, FLOOR));
    ROW("The same, and its total", "µs", us[TOTAL], .floor = {us[PREADS], "6 preads"});
}

void bench_read(void)
{
    struct readers readers = {.rig = rig_new(SIX_ZONES), .loopback = -1};
    bool mounted = zones_mount_as_sys(readers.rig);

    readers.span = jtap_span_begin(rig_meter(readers.rig, 0, NULL));
    rig_find_files(readers.rig, time_update, &readers);
    if (mounted)
        libpowercap_open(readers.packages);
    compare_reads("A span's update, on six zones", &readers, mounted);
    if (!mounted)
        skip("libpowercap, which needs a mount namespace");
}

static int open_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0 ||
        connect(fd, (struct sockaddr *)&address, size) != 0)
        skip("there is no loopback interface");
    return fd;
}

/* The count of loopback's bytes is a sysfs counter that anybody can read, and move. */
void bench_sysfs(void)
{
    static const char counter[] = "/sys/class/net/lo/statistics/rx_bytes";
    struct readers readers = {.rig = rig_new(SIX_ZONES), .loopback = open_loopback()};
    struct rig *rig = readers.rig;
    struct jtap_options options = {.size = sizeof options};

    if (access(counter, R_OK) != 0)
        skip("sysfs has no statistics of the loopback interface");
    zones_link_counters(rig, counter);
    readers.span = jtap_span_begin(jtap_meter_open(&options));
    compare_reads("A span's update, on real sysfs files", &readers, false);
}

/* ---- Opening -------------------------------------------------------------------------------- */

static double time_meter_open(void *unused)
{
    int64_t start = jt_now(NULL);
    struct jtap_meter *meter = jtap_meter_open(NULL);
    double us = microseconds_since(start);

    (void)unused;
    if (!meter || !jt_equal(jtap_meter_basis(meter)->name, "components"))
        die("jtap_meter_open", "it does not find the zones");
    jtap_meter_close(meter);
    return us;
}

static double time_libpowercap_open(void *unused)
{
    powercap_rapl_pkg packages[SOCKETS];
    int64_t start = jt_now(NULL);

    (void)unused;
    libpowercap_open(packages);

    double us = microseconds_since(start);

    for (size_t i = 0; i < SOCKETS; i++)
        powercap_rapl_destroy(&packages[i]);
    return us;
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* The least that any wrap-proof reader must do: learn the zones, read each, start a thread. */
static double time_bare_open(void *unused)
{
    static const char *const files[] = {"name", "max_energy_range_uj", "energy_uj"};
    int64_t start = jt_now(NULL);
    struct jt_arena arena = {0};
    char **folders, text[64];
    int count = jt_path_list(&folders, &arena, "", "/sys/class/powercap");
    pthread_t thread;

    for (int i = 0; i < count; i++)
        for (size_t f = 0; f < JT_COUNT(files) && strchr(folders[i], ':'); f++)
            if (jt_path_text(text, sizeof text, "", "/sys/class/powercap/%s/%s", folders[i],
                             files[f]) <= 0)
                die(folders[i], "cannot read the zone");
    if (pthread_create(&thread, NULL, do_nothing, unused) != 0)
        die("the bare start-up", "cannot start a thread");

    double us = microseconds_since(start);

    pthread_join(thread, NULL);
    jt_arena_free(&arena);
    return us;
}

/* A program opens its meter once, and so pays for page faults and first-time set-up. */
static double in_new_process(sampler *sample)
{
    int ends[2];
    double us;

    if (pipe(ends) != 0)
        die("pipe", strerror(errno));

    pid_t child = fork();

    if (child == 0) {
        us = sample(NULL);
        _exit(write(ends[1], &us, sizeof us) < 0);
    }
    close(ends[1]);
    if (read(ends[0], &us, sizeof us) != sizeof us)
        die("a new process", "no result");
    close(ends[0]);
    waitpid(child, NULL, 0);
    return us;
}

static double time_first_meter_open(void *unused)
{
    (void)unused;
    return in_new_process(time_meter_open);
}

static double time_first_libpowercap_open(void *unused)
{
    (void)unused;
    return in_new_process(time_libpowercap_open);
}

static double time_first_bare_open(void *unused)
{
    (void)unused;
    return in_new_process(time_bare_open);
}

static void compare_opens(const char *what, sampler *const samplers[3], struct target target)
{
    double us[3];

    interleave(samplers, 3, NULL, OPEN_ROUNDS, us);
    ROW(what, "µs", us[0], .floor = {us[2], "files, a thread"}, .peer = {us[1], "libpowercap"},
        .target = target);
}

void bench_open(void)
{
    if (!zones_mount_as_sys(rig_new(SIX_ZONES)))
        skip("libpowercap needs a mount namespace");
    unsetenv("JOULETAP_SYSROOT"); /* both walk the same paths */
    compare_opens("A process's first meter",
                  (sampler *const[]){time_first_meter_open, time_first_libpowercap_open,
                                     time_first_bare_open},
                  AT_MOST(1.5, FLOOR));
    compare_opens("Its later ones",
                  (sampler *const[]){time_meter_open, time_libpowercap_open, time_bare_open},
                  NO_TARGET);
}

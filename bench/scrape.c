/* A scrape of `serve --listen`, against one of node_exporter. Both listen on loopback only. */
#include "bench.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/shm/live.h"
#include "sim/machines/vm.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ROUNDS = 1001,
    CGROUPS = 100, /* as many as get a series */
};

struct exporter {
    const char *metric; /* that every answer must have */
    pid_t pid;
    int connection;
};

static struct rig *rig;
static struct exporter ours = {.metric = "jouletap_energy_joules_total{"};
static struct exporter theirs = {.metric = "node_rapl_package_joules_total{"};

static const char *find_node_exporter(void)
{
    char folder[1024];

    if (output_of(COMMAND(JOULETAP_TOOLS "/debian-package", "prometheus-node-exporter"), folder,
                  sizeof folder) != 0)
        skip("tools/debian-package cannot get prometheus-node-exporter");
    folder[strcspn(folder, "\n")] = '\0';
    return sim_path(rig->machine, "%s/usr/bin/prometheus-node-exporter", folder);
}

/* It picks a port, and says which. */
static void start(struct exporter *exporter, const char *const *command)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        die(command[0], "cannot make a pipe");
    exporter->pid = spawn(command, (struct streams){.output = ends[1], .errors = ends[1]});
    close(ends[1]);

    FILE *output = fdopen(ends[0], "r");
    char line[1024] = "";
    uint64_t port = 0;

    while (port == 0) {
        if (!fgets(line, sizeof line, output))
            skip(line);
        line[strcspn(line, "\n")] = '\0';

        const char *address = strstr(line, "127.0.0.1:");

        jt_parse_u64(address ? strchr(address, ':') + 1 : NULL, &port);
    }

    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};

    exporter->connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(exporter->connection, (const void *)&address, sizeof address))
        die(command[0], "cannot connect");
}

static bool is_whole(const char *answer, size_t length)
{
    const char *body = strstr(answer, "\r\n\r\n"), *header = strstr(answer, "Content-Length:");
    uint64_t size;

    if (body && header && jt_parse_u64(strchr(header, ' '), &size))
        return answer + length == body + strlen("\r\n\r\n") + size;
    return body && strstr(body, "\r\n0\r\n\r\n");
}

/* On a kept connection, as Prometheus does it, but without compression. */
static double scrape(const struct exporter *exporter)
{
    static const char request[] = "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n";
    static char answer[1 << 18];
    size_t length = 0;

    rig_advance(rig);

    int64_t begin = jt_now(NULL);

    send(exporter->connection, request, strlen(request), MSG_NOSIGNAL);
    do {
        ssize_t got = read(exporter->connection, answer + length, sizeof answer - 1 - length);

        if (got <= 0)
            die(exporter->metric, "the answer broke off");
        length += (size_t)got;
        answer[length] = '\0';
    } while (!is_whole(answer, length));

    double microseconds = microseconds_since(begin);

    if (!strstr(answer, exporter->metric))
        die(exporter->metric, "not in the answer");
    return microseconds;
}

static double scrape_ours(void *unused)
{
    (void)unused;
    return scrape(&ours);
}

static double scrape_theirs(void *unused)
{
    (void)unused;
    return scrape(&theirs);
}

/* A field of smaps_rollup, summed over a process and its descendants. */
static double megabytes(uint64_t pid, const char *field)
{
    char text[4096];
    uint64_t number;

    jt_path_text(text, sizeof text, "", "/proc/%d/smaps_rollup", (int)pid);

    const char *line = strstr(text, field);

    if (!line || !jt_parse_u64(line + strlen(field), &number))
        skip("cannot read the memory of a process");

    double sum = (double)number * 1024 / 1e6;

    jt_path_text(text, sizeof text, "", "/proc/%d/task/%d/children", (int)pid, (int)pid);
    for (const char *rest = text; (rest = jt_parse_u64(rest, &number));)
        sum += megabytes(number, field);
    return sum;
}

/* The longest time between two publications, while scrapes follow each other without a pause. */
static double longest_tick_ms(void)
{
    const char *sysroot = sim_sysroot(rig->machine);
    struct jt_live table;
    int64_t longest_ns = 0, previous_ns = 0;

    if (jt_live_open(&table, sysroot, jt_live_open_folder(sysroot), JT_LIVE_PUBLIC))
        die("the live table", "cannot open it");

    struct jt_live_snapshot *snapshot =
        sim_alloc(rig->machine, jt_live_snapshot_size(table.description.entry_count));

    for (int64_t end_ns = jt_now(NULL) + 3 * JT_SECOND; jt_now(NULL) < end_ns;) {
        scrape(&ours);
        if (!jt_live_fetch(&table, snapshot))
            continue;
        if (previous_ns)
            longest_ns = JT_MAX(longest_ns, snapshot->heartbeat_ns - previous_ns);
        previous_ns = snapshot->heartbeat_ns;
    }
    jt_live_close(&table);
    return jt_seconds(longest_ns) * 1000;
}

static void write_cgroups(unsigned microseconds)
{
    for (unsigned i = 0; i < CGROUPS; i++)
        sim_write(rig->machine,
                  sim_path(rig->machine, "/sys/fs/cgroup/example-%u.service/cpu.stat", i),
                  "usage_usec %u\n", microseconds);
}

static void compare_scrapes(const char *what, struct target target)
{
    double us[2];

    rig_wait(rig, 1.5); /* for a lap of the cgroups */
    interleave((sampler *const[]){scrape_ours, scrape_theirs}, 2, NULL, ROUNDS, us);
    ROW(what, "µs", us[0], .peer = {us[1], "node_exporter"}, .target = target);
}

static void stop(const struct exporter *exporter)
{
    close(exporter->connection);
    terminate(exporter->pid);
}

void bench_scrape(void)
{
    rig = rig_new(SIX_ZONES);
    sim_part_set_watts(sim_add_host(rig->machine, &(struct sim_host){.threads = 4}), 2);
    sim_write(rig->machine, "/sys/fs/cgroup/cgroup.controllers", "cpu\n");
    write_cgroups(0);
    start(&theirs,
          COMMAND(find_node_exporter(), "--web.listen-address=127.0.0.1:0",
                  "--collector.disable-defaults", "--collector.rapl",
                  "--web.disable-exporter-metrics",
                  sim_path(rig->machine, "--path.sysfs=%s/sys", sim_sysroot(rig->machine))));
    start(&ours, COMMAND(JOULETAP_COMMAND, "serve", "--listen", "127.0.0.1:0"));
    compare_scrapes("A scrape", AT_MOST(0.5, PEER));
    write_cgroups(10000);
    ours.metric = "example-99.service";
    compare_scrapes("With 100 cgroups, which the peer lacks", NO_TARGET);
    ROW("Longest tick under nonstop scrapes", "ms", longest_tick_ms(),
        .floor = {100, "the interval"}, .target = AT_MOST(1.1, FLOOR));
    ROW("Resident, shared pages divided (PSS)", "MB", megabytes((uint64_t)ours.pid, "Pss:"),
        .peer = {megabytes((uint64_t)theirs.pid, "Pss:"), "node_exporter"});
    ROW("Resident, summed over processes", "MB", megabytes((uint64_t)ours.pid, "Rss:"),
        .peer = {megabytes((uint64_t)theirs.pid, "Rss:"), "node_exporter"});
    stop(&ours);
    stop(&theirs);
}

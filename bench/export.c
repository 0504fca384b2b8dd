/* jouletap export: its memory, and its time at ten times the size. */
#include "bench.h"

#include "library/base/parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SAMPLES_PER_ROUND = 250, /* of make_recording: five channels for 50 ms */
    USUAL_MILLIONS = 2,
};

static void make_recording(const char *path, uint64_t samples)
{
    char rounds[32];

    snprintf(rounds, sizeof rounds, "%llu", (unsigned long long)(samples / SAMPLES_PER_ROUND));
    if (!cost_of(COMMAND(MAKE_RECORDING, path, rounds, "trace"), NULL))
        die(MAKE_RECORDING, "it failed");
}

static void remove_tree(const char *path)
{
    cost_of(COMMAND("rm", "-rf", path), NULL);
}

static bool cost_of_export(const char *format, const char *recording, struct cost *cost)
{
    const char *const command[] = {JOULETAP_COMMAND, "export",  "--format", format, "-o",
                                   "out/export",     recording, NULL};
    bool done = mkdir("out", 0700) == 0 && cost_of(command, cost);

    remove_tree("out");
    return done;
}

/* Returns the most megabytes that were resident. */
static double compare_sizes(const char *format, double samples)
{
    struct cost small, large;
    char what[64];

    if (!cost_of_export(format, "small.jtap", &small)) {
        print_remark("Skipped: %s", format);
        return 0;
    }
    if (!cost_of_export(format, "large.jtap", &large))
        die(format, "the export failed");
    snprintf(what, sizeof what, "CPU a sample, to %s", format);
    ROW(what, "ns", large.seconds * 1e9 / samples,
        .floor = {small.seconds * 1e10 / samples, "at a tenth"}, .target = AT_MOST(1.5, FLOOR));
    return large.megabytes;
}

void bench_export(void)
{
    static const char *const formats[] = {"csv", "sqlite", "perfetto", "otf2", "paraver"};
    const char *asked = getenv("BENCH_MILLIONS");
    char folder[] = "/var/tmp/jouletap-XXXXXX"; /* not in memory */
    uint64_t millions = USUAL_MILLIONS;
    double most = 0;

    if (asked && (!jt_parse_u64(asked, &millions) || millions == 0))
        die("BENCH_MILLIONS", "it is no positive number");
    if (!mkdtemp(folder) || chdir(folder) < 0)
        skip("cannot write in /var/tmp");
    make_recording("small.jtap", millions * 100000);
    make_recording("large.jtap", millions * 1000000);
    for (size_t i = 0; i < JT_COUNT(formats); i++) {
        double megabytes = compare_sizes(formats[i], (double)millions * 1e6);

        most = JT_MAX(most, megabytes);
    }
    ROW("Most resident, in any of them", "MB", most, .target = AT_MOST(64, UNITS));
    remove_tree(folder);
}

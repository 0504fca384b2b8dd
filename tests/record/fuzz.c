#include "fuzz.h"

#include "analysis/replay/walk.h"
#include "library/base/clock.h"
#include "library/base/file.h"
#include "library/record/chunk.h"
#include "library/result/serial.h"
#include "library/result/sum.h"
#include "output/formats.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void require(bool promise)
{
    if (!promise)
        abort();
}

static void check_region(const struct jt_walk *walk, uint32_t region)
{
    for (; region != JT_NO_REGION; region = jt_walk_region(walk, region)->parent)
        require(region < jt_walk_region_limit(walk) && jt_walk_region(walk, region));
}

static void check_items(struct jt_walk *walk)
{
    int64_t stepped_ns = -1;

    for (struct jt_item item; jt_walk_next(walk, &item) > 0;) {
        if (item.kind == JT_STEP) {
            require(item.step.from_ns >= 0 && item.step.to_ns > item.step.from_ns);
            require(stepped_ns < 0 || item.step.from_ns == stepped_ns);
            stepped_ns = item.step.to_ns;
        } else if (item.kind == JT_LEVEL) {
            require(item.level.from_ns >= 0 && item.level.to_ns > item.level.from_ns);
            require(item.level.series < jt_walk_description(walk)->series_count);
        } else if (item.kind == JT_KERNEL) {
            require(item.kernel.run.from_ns >= 0 && item.kernel.name);
        } else {
            check_region(walk, item.kind == JT_SHARE ? item.share.region : item.trace.region);
        }
    }
}

static void print(const struct jt_summary *summary)
{
    struct jt_arena arena = {0};
    FILE *stream = fopen("/dev/null", "we");
    struct jt_page page = jt_page_for(-1, stream, &arena);

    require(summary->seconds >= 0);
    jt_summary_text(&page, summary, false);
    jt_summary_json(stream, summary);
    fclose(stream);
    jt_arena_free(&arena);
}

static bool walk_through(const char *path, int64_t from_ns, int64_t to_ns)
{
    const struct jt_walk_options options = {
        .wanted = JT_STEP | JT_LEVEL | JT_SHARE | JT_TRACE, .from_ns = from_ns, .to_ns = to_ns};
    struct jt_walk *walk = jt_walk_open(path, &options);
    const struct jt_summary *summary = NULL;

    if (walk) {
        check_items(walk);
        summary = jt_walk_summary(walk);
    }
    if (summary)
        print(summary);
    else
        require(*jtap_last_error());
    jt_walk_close(walk);
    return summary;
}

bool read_as_recording(const uint8_t *bytes, size_t size)
{
    unsigned char *copy = malloc(size + 1);
    int fd = memfd_create("recording", MFD_CLOEXEC);
    char path[64];

    require(copy && fd >= 0);
    memcpy(copy, bytes, size);
    if (size > JT_PREAMBLE_BYTES)
        jt_chunks_seal(copy + JT_PREAMBLE_BYTES, size - JT_PREAMBLE_BYTES);
    require(jt_write_all(fd, copy, size) == 0);
    free(copy);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    bool readable = walk_through(path, 0, 0);

    walk_through(path, 300 * JT_MILLISECOND, 900 * JT_MILLISECOND);
    close(fd);
    return readable;
}

bool read_as_result(const uint8_t *bytes, size_t size)
{
    struct jt_arena arena = {0};
    struct jt_wire wire = {.bytes = (unsigned char *)bytes, .size = size, .arena = &arena};
    struct jt_summary result, twice;
    struct jt_sum *sum = jt_sum_new();

    jt_wire_summary(&wire, &result);
    if (!wire.failed) {
        print(&result);
        jt_sum_add(sum, &result);
        jt_sum_add(sum, &result);
        require(jt_sum_close(sum, result.seconds, 0, &twice) == 0);
        twice.command = result.command;
        twice.host = result.host;
        print(&twice);
    }
    jt_sum_free(sum);
    jt_arena_free(&arena);
    return !wire.failed;
}

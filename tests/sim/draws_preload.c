/* The library that draws.h describes. It passes each marker on to jouletap's, if there is one. */
#include "sim/draws.h"

#include <jouletap/jouletap.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static struct sim_draws *draws;
static union marker {
    void *symbol;
    void (*call)(const char *name);
} next_begin, next_end;

__attribute__((constructor)) static void attach(void)
{
    const char *path = getenv(SIM_DRAWS_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

    draws = mmap(NULL, sizeof *draws, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (draws == MAP_FAILED)
        abort();
    close(fd);
    next_begin.symbol = dlsym(RTLD_NEXT, "jtap_region_begin");
    next_end.symbol = dlsym(RTLD_NEXT, "jtap_region_end");
}

static void log_edge(const char *name, int32_t step)
{
    static _Thread_local struct sim_draw_log *log;
    struct timespec now;

    if (!log)
        log = &draws->logs[atomic_fetch_add(&draws->thread_count, 1) % SIM_DRAWING_THREADS];
    clock_gettime(CLOCK_MONOTONIC, &now);
    for (int32_t region = 0; region < SIM_MOST_DRAWS && *draws->regions[region]; region++) {
        if (strcmp(draws->regions[region], name) != 0)
            continue;
        log->edges[log->written % SIM_DRAW_LOG_LENGTH] =
            (struct sim_call_edge){now.tv_sec * INT64_C(1000000000) + now.tv_nsec, region, step};
        log->written++;
    }
}

void jtap_region_begin(const char *name)
{
    if (next_begin.symbol)
        next_begin.call(name);
    log_edge(name, 1);
}

void jtap_region_end(const char *name)
{
    log_edge(name, -1);
    if (next_end.symbol)
        next_end.call(name);
}

/*
 * libcuda.so.1. A GPU draws 100 W, and 500 W more while a kernel with "hot" in its name runs, or
 * 100 W more for any other. With FAKE_CUDA_TRUTH, each kernel's name and true joules are added to
 * that file.
 */
#include "gpu/fake_cuda.h"

#include "library/base/clock.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFINE(name, ...)       \
    FAKE_API name(__VA_ARGS__); \
    FAKE_API name(__VA_ARGS__)

enum {
    DEVICES = 2,
    STREAMS = 4,
    FIRST_STREAM_ID = 7,
    INVALID_DEVICE = 101,
    IDLE_WATTS = 100,
};

struct launch {
    struct fake_kernel kernel;
    int64_t length_ns;
    struct launch *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct stream {
    struct launch *first, *last;
    bool started;
} streams[DEVICES][STREAMS];
static int watts[DEVICES];
static unsigned first_gpu, queued;
static const struct fake_cuda_hooks *hooks;
static _Thread_local uint32_t current;

FAKE_API fake_cuda_hook(const struct fake_cuda_hooks *given)
{
    hooks = given;
    return 0;
}

/* Called locked. Returns the true joules so far. */
static double add_watts(uint32_t device, int more)
{
    char path[PATH_MAX], joules[FAKE_TEXT_SIZE] = "";

    snprintf(path, sizeof path, "%s/watts/gpu%u", getenv("JOULETAP_SYSROOT"), first_gpu + device);

    int file = open(path, O_WRONLY | O_CLOEXEC);

    watts[device] += more;
    if (file >= 0) {
        dprintf(file, "%d", IDLE_WATTS + watts[device]);
        close(file);
    }
    if (getenv("FAKE_CUDA_TRUTH"))
        fake_text(joules, "/truth/gpu%u", first_gpu + device);
    return strtod(joules, NULL);
}

static void note_truth(const char *name, double joules)
{
    const char *path = getenv("FAKE_CUDA_TRUTH");
    int file = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644) : -1;

    if (file >= 0) {
        dprintf(file, "%s %f\n", name, joules);
        close(file);
    }
}

/* One kernel's end is the next one's beginning, if that is waiting. */
static void *run_stream(void *context)
{
    struct stream *stream = context;
    struct launch *ended = NULL;
    uint32_t device = (uint32_t)(stream - *streams) / STREAMS;
    double began_joules = 0;

    pthread_mutex_lock(&lock);
    for (int drawn = 0;;) {
        while (!ended && !stream->first)
            pthread_cond_wait(&changed, &lock);

        struct launch *launch = stream->first;
        int more = !launch ? 0 : strstr(launch->kernel.name, "hot") ? 500 : 100;
        double joules = add_watts(device, more - drawn);
        int64_t now_ns = jt_now(NULL);

        drawn = more;
        if (ended) {
            ended->kernel.to_ns = now_ns;
            note_truth(ended->kernel.name, joules - began_joules);
            if (hooks)
                hooks->ended(&ended->kernel);
            free(ended);
            queued--;
            pthread_cond_broadcast(&changed);
        }
        if (!(ended = launch))
            continue;
        stream->first = launch->next;
        launch->kernel.from_ns = now_ns;
        began_joules = joules;

        struct timespec end = jt_timespec(now_ns + launch->length_ns);

        pthread_mutex_unlock(&lock);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
        pthread_mutex_lock(&lock);
    }
    return NULL;
}

/* CUDA_VISIBLE_DEVICES may be one digit, or a UUID of tests/sim/machines/nvidia.h. */
DEFINE(cuInit, unsigned flags)
{
    const char *path = getenv("CUDA_INJECTION64_PATH"), *visible = getenv("CUDA_VISIBLE_DEVICES");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*start)(void) = NULL;

    if (visible)
        first_gpu = (unsigned)strtoul(jt_after(visible, "GPU-") ? visible + 10 : visible, NULL, 16);
    if (tool)
        *(void **)&start = dlsym(tool, "InitializeInjection");
    if (start)
        start();
    return flags;
}

DEFINE(cuDeviceGet, int *device, int ordinal)
{
    *device = ordinal;
    return ordinal < DEVICES ? 0 : INVALID_DEVICE;
}

DEFINE(cuDeviceGetUuid, unsigned char uuid[16], int device)
{
    static const unsigned char first[] = {0xc0, 0xff, 0xee, 0x00, 0x11, 0x11, 0x22, 0x22,
                                          0x33, 0x33, 0x44, 0x44, 0x55, 0x55, 0x66, 0x66};

    memcpy(uuid, first, sizeof first);
    uuid[3] = (unsigned char)(first_gpu + (unsigned)device);
    return 0;
}

DEFINE(cuDeviceGetAttribute, int *value, int attribute, int device)
{
    (void)attribute, (void)device;
    *value = 132;
    return 0;
}

DEFINE(cuDevicePrimaryCtxRetain, void **context, int device)
{
    pthread_mutex_lock(&lock);
    add_watts((uint32_t)device, 0);
    pthread_mutex_unlock(&lock);
    *context = streams[device];
    return 0;
}

DEFINE(cuCtxSetCurrent, const struct stream *context)
{
    current = (uint32_t)(context - *streams) / STREAMS;
    return 0;
}

DEFINE(cuModuleLoadData, const void **module, const void *image)
{
    *module = image;
    return 0;
}

DEFINE(cuModuleGetFunction, char **function, const void *module, const char *name)
{
    (void)module;
    return !(*function = strdup(name));
}

DEFINE(cuMemAlloc_v2, void **memory, size_t size)
{
    return !(*memory = malloc(size));
}

/* A stream's handle is its number. */
DEFINE(cuLaunchKernel, const char *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
       unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared, uintptr_t number,
       void **parameters, void **extra)
{
    struct launch *launch = calloc(1, sizeof *launch);
    struct stream *stream = &streams[current][number % STREAMS];
    pthread_t thread;

    if (!launch || !(grid_x && grid_y && grid_z && block_x && block_y && block_z) || shared ||
        extra)
        abort();
    launch->kernel =
        (struct fake_kernel){function, current, .stream = FIRST_STREAM_ID + (uint32_t)number};
    launch->length_ns = *(const int64_t *)parameters[1];
    if (hooks)
        hooks->launch(&launch->kernel);
    pthread_mutex_lock(&lock);
    *(stream->first ? &stream->last->next : &stream->first) = launch;
    stream->last = launch;
    queued++;
    if (!stream->started &&
        (pthread_create(&thread, NULL, run_stream, stream) || pthread_detach(thread)))
        abort();
    stream->started = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return 0;
}

DEFINE(cuCtxSynchronize, void)
{
    pthread_mutex_lock(&lock);
    while (queued)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    return 0;
}

/*
 * Does what its arguments say, through CUDA's driver. NAME:MS launches a kernel, +NAME and -NAME
 * begin and end a region, [NAME and ] an NVTX range, and a number sleeps for so many milliseconds.
 * "xN" does what follows, up to a full stop, N times. The other words are in the code.
 */
#include "commands/profile/cupti/cupti_api.h"

#include <jouletap/jouletap.h>

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

unsigned cuInit(unsigned flags);
unsigned cuDevicePrimaryCtxRetain(void **context, int device);
unsigned cuCtxSetCurrent(void *context);
unsigned cuCtxSynchronize(void);
unsigned cuLaunchKernel(const char *function, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned, uintptr_t stream, void **parameters, void **extra);

static uintptr_t stream;
static double spread; /* kernels' lengths vary by this fraction each way */

/* ---- NVTX's side of an injection. tests/rigs/cupti-header.sh uses the real one -------------- */

static jt_nvtx_function nvtx[16], *nvtx_table[16];

static int get_table(unsigned module, jt_nvtx_function ***table, unsigned *count)
{
    for (*count = 0; *count < 16; ++*count)
        nvtx_table[*count] = &nvtx[*count];
    *table = nvtx_table;
    return module == JT_NVTX_CB_MODULE_CORE;
}

static const void *exported(uint32_t table)
{
    static const struct jt_nvtx_callbacks callbacks = {sizeof callbacks, get_table};

    return table == JT_NVTX_ETID_CALLBACKS ? &callbacks : NULL;
}

static void start_nvtx(void)
{
    const char *path = getenv("NVTX_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_LAZY) : NULL;
    int (*start)(const void *(*)(uint32_t)) = NULL;

    if (tool)
        *(void **)&start = dlsym(tool, "InitializeInjectionNvtx2");
    if (start)
        start(exported);
}

/* ---- CUPTI ---------------------------------------------------------------------------------- */

/* With HIDE_CUPTI there is none, whatever the machine has installed. */
__attribute__((visibility("default"))) void *dlopen(const char *file, int mode)
{
    void *(*real)(const char *, int);

    *(void **)&real = dlsym(RTLD_NEXT, "dlopen");
    return file && strstr(file, "libcupti") && getenv("HIDE_CUPTI") ? NULL : real(file, mode);
}

static void *cupti_function(const char *name)
{
    return dlsym(dlopen("libcupti.so.13", RTLD_LAZY), name);
}

static void lend_buffer(uint8_t **bytes, size_t *size, size_t *most_records)
{
    *bytes = malloc(*size = 4 << 20);
    *most_records = 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is CUPTI's
static void take_buffer(struct jt_cuda_context *context, uint32_t id, uint8_t *bytes, size_t size,
                        size_t filled)
{
    (void)context, (void)id, (void)filled;
    if (size != 4 << 20)
        return;
    dprintf(STDOUT_FILENO, "buffer\n");
    free(bytes);
}

/* As PyTorch's profiler does, which goes on although it could not subscribe. */
static void take_cupti_over(void)
{
    struct jt_cupti cupti;

    *(void **)&cupti.set_buffers = cupti_function("cuptiActivityRegisterCallbacks");
    cupti.set_buffers(lend_buffer, take_buffer);
}

static void reset_device(void)
{
    unsigned (*reset)(void);

    *(void **)&reset = cupti_function("cudaDeviceReset");
    reset();
}

/* ---- The words ------------------------------------------------------------------------------ */

static void use_device(int device)
{
    void *context;

    cuDevicePrimaryCtxRetain(&context, device);
    cuCtxSetCurrent(context);
}

static void launch(char *word)
{
    static char *names[64];
    size_t length = (size_t)(strrchr(word, ':') - word), at = 0;
    double factor = 1 + spread * (2 * drand48() - 1);
    int64_t length_ns = (int64_t)(1e6 * factor * strtod(word + length + 1, NULL));

    while (names[at] && (strlen(names[at]) != length || strncmp(names[at], word, length) != 0))
        at++;
    if (!names[at])
        names[at] = strndup(word, length);
    cuLaunchKernel(names[at], 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){NULL, &length_ns}, NULL);
}

static void perform_alone(const char *word)
{
    if (strncmp(word, "stream=", 7) == 0) {
        stream = strtoul(word + 7, NULL, 10);
    } else if (strncmp(word, "device=", 7) == 0) {
        use_device((int)strtol(word + 7, NULL, 10));
    } else if (strncmp(word, "spread=", 7) == 0) {
        spread = strtod(word + 7, NULL);
    } else if (strcmp(word, "sync") == 0) {
        cuCtxSynchronize();
    } else if (strcmp(word, "reset") == 0) {
        reset_device();
    } else if (strcmp(word, "profiler") == 0) {
        take_cupti_over();
    } else if (strcmp(word, "fork") == 0) {
        if (fork() == 0)
            exit(0);
        wait(NULL);
    } else if (strcmp(word, "crash") == 0) {
        raise(SIGKILL);
    } else {
        usleep(1000 * (useconds_t)strtoul(word, NULL, 10));
    }
}

/* Returns its full stop. */
static void *perform(void *words)
{
    char **word = words;

    for (pthread_t thread; *word && strcmp(*word, ".") != 0; word++) {
        if (strchr(*word, ':')) {
            launch(*word);
        } else if (**word == '+' || **word == '-') {
            (**word == '+' ? jtap_region_begin : jtap_region_end)(*word + 1);
        } else if (**word == '[' && nvtx[JT_NVTX_CBID_CORE_RangePushA]) {
            ((int (*)(const char *))nvtx[JT_NVTX_CBID_CORE_RangePushA])(*word + 1);
        } else if (**word == ']' && nvtx[JT_NVTX_CBID_CORE_RangePop]) {
            ((int (*)(void))nvtx[JT_NVTX_CBID_CORE_RangePop])();
        } else if (**word == 'x') {
            char **first = word + 1;

            for (long left = strtol(*word + 1, NULL, 10); left > 0; left--)
                word = perform((void *)first);
        } else if (strcmp(*word, "thread") == 0) {
            pthread_create(&thread, NULL, perform, (void *)(word + 1));
            pthread_join(thread, (void **)&word);
        } else if (strcmp(*word, "say") == 0) {
            dprintf(STDOUT_FILENO, "%s\n", *++word);
        } else {
            perform_alone(*word);
        }
    }
    return (void *)word;
}

int main(int argc, char **argv)
{
    start_nvtx();
    cuInit(0);
    use_device(0);
    perform((void *)(argv + (argc > 0)));
    return 0;
}

/*
 * Reports the process's kernels to its run. CUPTI calls back at each launch, where the region and
 * range are noted, and later hands over buffers of records, which a thread of ours passes on.
 * Nothing here prints or fails the program: what goes wrong is told to the run.
 */
#include "cupti_api.h"
#include "process.h"

#include "library/base/clock.h"
#include "library/base/thread.h"
#include "library/base/util.h"

#include <jouletap/jouletap.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FLUSH_EVERY_NS (50 * JT_MILLISECOND)
#define DOUBTFUL_FLUSH_EVERY_NS (5 * JT_SECOND)
#define LONGEST_EXIT_NS (3 * JT_SECOND)

enum {
    /* Some 150 kernels. A buffer comes back only when the last of them has ended. */
    BUFFER_BYTES = 32 << 10,
    MOST_IN_BUFFER = BUFFER_BYTES / sizeof(struct jt_cupti_kernel),
    LAUNCHES = 1 << 20,
    RECENT_NAMES = 1 << 12,
    MOST_CALLS = 2048,
};

struct record_buffer {
    struct record_buffer *next;
    int64_t lent_ns;
    size_t filled;
    alignas(8) uint8_t bytes[BUFFER_BYTES];
};

static struct jt_cupti cupti;
static struct jt_kernel_tables *tables;
static struct jt_tracer *tracer;
static uint32_t reset_id; /* cudaDeviceReset()'s, among the runtime's calls */
static pid_t owner;       /* a forked child has neither CUDA nor our thread */

/* By CUPTI's number for the call: that number, then the region and the range. */
static _Atomic uint64_t launches[LAUNCHES];

static pthread_mutex_t buffers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct record_buffer *lent, *returned, **lent_end = &lent;
static _Atomic uint64_t lent_count, launches_since_buffer;

static pthread_mutex_t exit_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t exit_changed;
static bool exiting, finished;

/* The reporter's own. */
static uint16_t gpus[JT_TRACED_GPUS_MAX]; /* by CUDA's ordinal, or 0 */
static char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
static struct recent_name {
    uint64_t hash;
    uint16_t number;
} recent[RECENT_NAMES];

/*
 * Kineto, PyTorch's profiler, puts its buffers in the place of ours unasked. Each flush would then
 * cost it 4 MB, and one at exit could call it after its destructors. The sign is more launches than
 * our buffers hold. A graph's capture looks the same, until CUPTI next deals with a buffer of ours.
 */
static bool seems_taken_over(void)
{
    return launches_since_buffer > (lent_count + 1) * MOST_IN_BUFFER;
}

/* ---- CUPTI's callbacks, in which CUDA must not be called ------------------------------------ */

static uint64_t read_clock(void)
{
    return (uint64_t)jt_now(NULL);
}

/* The runtime's launch calls the driver's, and the kernel may have the number of either. */
static void note_launch(void *unused, unsigned domain, uint32_t id, const void *data)
{
    static _Thread_local unsigned depth;
    const struct jt_cupti_call *call = data;

    (void)unused;
    /* As NVIDIA's samples do, while the context and its records are still there. */
    if (domain == JT_CUPTI_CB_DOMAIN_RUNTIME_API && id == reset_id) {
        if (call->site == JT_CUPTI_API_ENTER && !seems_taken_over())
            cupti.flush(0);
        return;
    }
    if (call->site != JT_CUPTI_API_ENTER) {
        depth -= depth > 0;
        return;
    }
    JT_POKE(launches[call->correlation % LAUNCHES], (uint64_t)call->correlation << 32 |
                                                        (uint64_t)jt_launching_region() << 16 |
                                                        jt_launching_range());
    if (depth++ == 0) {
        JT_POKE(tracer->launched, call->correlation);
        launches_since_buffer++;
    }
}

static void lend_buffer(uint8_t **bytes, size_t *size, size_t *most_records)
{
    struct record_buffer *buffer = calloc(1, sizeof *buffer);

    *bytes = buffer ? buffer->bytes : NULL;
    *size = buffer ? sizeof buffer->bytes : 0;
    *most_records = 0;
    if (!buffer)
        return;
    pthread_mutex_lock(&buffers_lock);
    buffer->lent_ns = jt_now(NULL);
    *lent_end = buffer;
    lent_end = &buffer->next;
    lent_count++;
    launches_since_buffer = 0;
    pthread_mutex_unlock(&buffers_lock);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is CUPTI's
static void take_buffer(struct jt_cuda_context *context, uint32_t stream, uint8_t *bytes,
                        size_t size, size_t filled)
{
    struct record_buffer **link = &lent;

    (void)context, (void)stream, (void)size;
    pthread_mutex_lock(&buffers_lock);
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;

    struct record_buffer *buffer = *link;

    if (buffer) {
        if (!(*link = buffer->next))
            lent_end = link;
        buffer->filled = filled;
        buffer->next = returned;
        returned = buffer;
        lent_count--;
        launches_since_buffer = 0;
    }
    pthread_mutex_unlock(&buffers_lock);
}

/* ---- Reporting ------------------------------------------------------------------------------ */

/* "void scale<float>(float *, int)" becomes "scale<float>". */
static const char *shorten(char *name)
{
    char *at = name + strlen(name);

    for (int depth = 0; at-- > name + 1 && (depth > 0 || *at == ')');) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            break;
        }
    }
    return jt_after(name, "void ") ? jt_after(name, "void ") : name;
}

static uint16_t number_of_name(const char *name)
{
    uint64_t hash = jt_hash(JT_HASH_START, name, strlen(name));
    struct recent_name *known = &recent[(hash >> 32) % RECENT_NAMES];

    if (known->hash != hash) {
        char *plain = demangle && jt_after(name, "_Z") ? demangle(name, NULL, NULL, NULL) : NULL;

        *known =
            (struct recent_name){hash, jt_gpu_name_number(&tables->names[JT_BY_KERNEL], JT_GPU_ROOT,
                                                          plain ? shorten(plain) : name)};
        free(plain);
    }
    tables->troubles[JT_GPU_TOO_MANY_NAMES] += known->number == JT_GPU_NAMELESS;
    return known->number;
}

/* As NVML writes it. For a MIG instance, this call gives its whole GPU's. */
static uint16_t number_of_gpu(uint32_t ordinal)
{
    struct jt_cuda_uuid uuid;
    char text[48] = "GPU", *end = text + 3;
    int device;

    if (ordinal >= JT_COUNT(gpus))
        return 0;
    if (gpus[ordinal] || cupti.device(&device, (int)ordinal) || cupti.uuid(&uuid, device))
        return gpus[ordinal];
    for (size_t i = 0; i < sizeof uuid.bytes; i++)
        end += sprintf(end, "%s%02x", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
                       (unsigned char)uuid.bytes[i]);
    return gpus[ordinal] = jt_gpu_name_number(&tables->gpus, JT_GPU_ROOT, text);
}

static void report_kernel(const struct jt_cupti_kernel *record)
{
    uint64_t launch = JT_PEEK(launches[record->correlation % LAUNCHES]);
    bool seen = launch && launch >> 32 == record->correlation;

    if ((int32_t)(record->correlation - JT_PEEK(tracer->reported)) > 0)
        JT_POKE(tracer->reported, record->correlation);
    if (!record->start || record->end < record->start) {
        tables->troubles[JT_GPU_LOST]++;
        return;
    }
    tables->troubles[JT_GPU_UNKNOWN_LAUNCH] += !seen;
    jt_tracer_put(
        tables, tracer,
        &(struct jt_kernel){.from_ns = (int64_t)record->start,
                            .to_ns = (int64_t)record->end,
                            .pid = jt_calling_thread().pid,
                            .stream = record->stream,
                            .track = number_of_gpu(record->device),
                            .region = (uint16_t)(seen ? launch >> 16 : 0),
                            .names = {record->name ? number_of_name(record->name) : JT_GPU_NAMELESS,
                                      (uint16_t)(seen ? launch : JT_GPU_NAMELESS)}});
}

static void flush(uint32_t flags)
{
    size_t dropped = 0;

    cupti.flush(flags);
    cupti.dropped(NULL, 0, &dropped);
    tables->troubles[JT_GPU_LOST] += dropped;
}

static void report(int64_t flushed_ns)
{
    pthread_mutex_lock(&buffers_lock);

    /* A kernel that is still to come was launched into a buffer that CUPTI has yet to return. */
    int64_t complete_ns = lent ? JT_MIN(lent->lent_ns, flushed_ns) : flushed_ns;
    struct record_buffer *buffer = returned;

    returned = NULL;
    pthread_mutex_unlock(&buffers_lock);
    for (struct record_buffer *next; buffer; buffer = next) {
        jt_cupti_record *record = NULL;

        while (cupti.next_record(buffer->bytes, buffer->filled, &record) == JT_CUPTI_SUCCESS)
            if (record->kind == JT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
                report_kernel(record);
        next = buffer->next;
        free(buffer);
    }
    tracer->complete_ns = complete_ns;
    tracer->flushed_ns = flushed_ns;
}

/* Returns early, and true, once `flag` is set. */
static bool await_flag(const bool *flag, int64_t longest_ns)
{
    struct timespec deadline = jt_timespec(jt_clock_read(CLOCK_MONOTONIC) + longest_ns);

    pthread_mutex_lock(&exit_lock);
    while (!*flag && pthread_cond_timedwait(&exit_changed, &exit_lock, &deadline) == 0)
        continue;

    bool set = *flag;

    pthread_mutex_unlock(&exit_lock);
    return set;
}

static void raise_flag(bool *flag)
{
    pthread_mutex_lock(&exit_lock);
    *flag = true;
    pthread_cond_broadcast(&exit_changed);
    pthread_mutex_unlock(&exit_lock);
}

static void *keep_reporting(void *unused)
{
    int64_t flushed_ns = jt_now(NULL);

    for (bool last = false, begun = false; !last;) {
        last = await_flag(&exiting, FLUSH_EVERY_NS);

        int64_t now_ns = jt_now(NULL);

        if (!begun && tracer->launched) {
            begun = true;
            /* Learnt early, since CUDA may have shut down before the last report. */
            for (uint32_t ordinal = 0; number_of_gpu(ordinal);)
                ordinal++;
        }
        if (!seems_taken_over() || (!last && now_ns - flushed_ns >= DOUBTFUL_FLUSH_EVERY_NS)) {
            if (begun)
                flush(last ? JT_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
            flushed_ns = now_ns;
        }
        report(flushed_ns);
    }
    tracer->complete_ns = INT64_MAX;
    raise_flag(&finished);
    return unused;
}

/* The wait has an end, since a signal's handler may exit while its thread holds CUPTI's locks. */
static void finish(void)
{
    if (getpid() != owner)
        return;
    raise_flag(&exiting);
    await_flag(&finished, LONGEST_EXIT_NS);
}

/* ---- Starting ------------------------------------------------------------------------------- */

/* By name, since each release of CUDA has further ways to launch. */
static unsigned follow_launches(struct jt_cupti_subscriber *subscriber, unsigned domain)
{
    unsigned status = JT_CUPTI_SUCCESS;
    const char *name;

    for (uint32_t id = 1; id < MOST_CALLS && status == JT_CUPTI_SUCCESS; id++) {
        if (cupti.call_name(domain, id, &name) != JT_CUPTI_SUCCESS || !name)
            continue;
        if (jt_after(name, "cudaDeviceReset"))
            reset_id = id;
        else if (!strstr(name, "Launch") || strstr(name, "HostFunc"))
            continue;
        status = cupti.follow_call(true, subscriber, domain, id);
    }
    return status;
}

static unsigned start_cupti(void)
{
    struct jt_cupti_subscriber *subscriber;
    unsigned status = cupti.subscribe(&subscriber, note_launch, NULL);

    if (status)
        return status;
    if ((status = follow_launches(subscriber, JT_CUPTI_CB_DOMAIN_DRIVER_API)) ||
        (status = follow_launches(subscriber, JT_CUPTI_CB_DOMAIN_RUNTIME_API)) ||
        (status = cupti.set_clock(read_clock)) ||
        (status = cupti.set_buffers(lend_buffer, take_buffer)) ||
        (status = cupti.enable(JT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)))
        cupti.unsubscribe(subscriber);
    return status;
}

/* Returns NULL, or why the process cannot be traced. */
static const char *start(const struct jt_mapping *mapping)
{
    static char why[JT_LABEL_MAX + 1];
    const char *text = "an unknown error";
    pthread_condattr_t monotonic;
    pthread_t thread;

    if (jt_cupti_load(&cupti, why, sizeof why) < 0)
        return why;
    if (!(tracer = jt_tracer_claim(tables, mapping)))
        return "more than 128 processes use CUDA at once";

    unsigned status = start_cupti();

    if (status == JT_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return "CUPTI is taken by another tool, such as Nsight or PyTorch's profiler";
    if (status) {
        cupti.result_text(status, &text);
        snprintf(why, sizeof why, "CUPTI did not start (%s)", text);
        return why;
    }

    void *cxx = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);

    *(void **)&demangle = cxx ? dlsym(cxx, "__cxa_demangle") : NULL;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&exit_changed, &monotonic);
    if (atexit(finish) || jt_thread_start(&thread, keep_reporting, NULL) < 0)
        return "no thread could be started";
    pthread_detach(thread);
    owner = getpid();
    return NULL;
}

static void start_if_wanted(void)
{
    const struct jt_traced_process *process = jt_traced_process();

    tables = process ? process->kernels : NULL;

    const char *why = process ? start(&process->mapping) : NULL;

    if (why)
        jt_kernels_not_traced(tables, why);
    if (why && tracer)
        tracer->complete_ns = INT64_MAX;
}

/* CUDA's driver calls this as it starts. */
JTAP_API int InitializeInjection(void);

int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_if_wanted);
    return 1;
}

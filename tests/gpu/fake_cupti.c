/*
 * libcupti.so.13, as its headers describe it: a record takes its place in a buffer at the launch,
 * and a plain flush returns only buffers in which every kernel has ended. FAKE_CUPTI may be
 * "taken", "broken", "dropping", which drops every tenth record, or "exiting", with which the
 * program exits inside its second launch, as a signal's handler might.
 */
#include "commands/profile/cupti/cupti_api.h"
#include "gpu/fake_cuda.h"
#include "library/base/clock.h"
#include "library/base/text.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define DECLARE(member, name, ...) FAKE_API name(__VA_ARGS__);
JT_CUPTI_FUNCTIONS(DECLARE)

enum {
    RECORD_BYTES = 224,
    LAUNCH_ID = 307,
    RESET_ID = 164,
    INVALID_PARAMETER = 1,
    MAX_LIMIT_REACHED = 12,
    NOT_INITIALIZED = 15,
};

struct buffer {
    uint8_t *bytes;
    size_t size, filled;
    struct buffer *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *buffers, *open_buffer;
static _Atomic uint32_t calls;
static size_t dropped;
static bool follows_launches, follows_resets;
static void (*callback)(void *, unsigned, uint32_t, const void *);
static uint64_t (*read_clock)(void);
static void (*request)(uint8_t **, size_t *, size_t *);
static void (*complete)(struct jt_cuda_context *, uint32_t, uint8_t *, size_t, size_t);

static bool is(const char *mood)
{
    return jt_equal(jt_or_empty(getenv("FAKE_CUPTI")), mood);
}

static struct jt_cupti_kernel *new_record(void)
{
    if (!open_buffer || open_buffer->filled + RECORD_BYTES > open_buffer->size) {
        size_t most_records;

        if (!(open_buffer = calloc(1, sizeof *open_buffer)))
            abort();
        request(&open_buffer->bytes, &open_buffer->size, &most_records);
        open_buffer->next = buffers;
        buffers = open_buffer;
    }
    open_buffer->filled += RECORD_BYTES;
    return (void *)(open_buffer->bytes + open_buffer->filled - RECORD_BYTES);
}

static void launch(struct fake_kernel *kernel)
{
    /* Other calls use up numbers too. */
    struct jt_cupti_call call = {JT_CUPTI_API_ENTER,
                                 .correlation = atomic_fetch_add(&calls, 3) + 3};

    if (follows_launches)
        callback(NULL, JT_CUPTI_CB_DOMAIN_DRIVER_API, LAUNCH_ID, &call);
    pthread_mutex_lock(&lock);
    if (is("exiting") && call.correlation == 6)
        exit(3);
    if (is("dropping") && call.correlation % 30 == 3)
        dropped++;
    else
        *(struct jt_cupti_kernel *)(kernel->record = new_record()) = (struct jt_cupti_kernel){
            JT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .device = kernel->device,
            .stream = kernel->stream, .correlation = call.correlation, .name = kernel->name};
    pthread_mutex_unlock(&lock);
    call.site++;
    if (follows_launches)
        callback(NULL, JT_CUPTI_CB_DOMAIN_DRIVER_API, LAUNCH_ID, &call);
}

static void ended(const struct fake_kernel *kernel)
{
    struct jt_cupti_kernel *record = kernel->record;
    int64_t clock_ns = read_clock ? (int64_t)read_clock() : jt_clock_read(CLOCK_REALTIME);
    int64_t offset_ns = clock_ns - jt_now(NULL);

    /* A thread that is held up between the two readings must not shift the kernel. */
    offset_ns = llabs(offset_ns) < JT_SECOND ? 0 : offset_ns;
    pthread_mutex_lock(&lock);
    for (struct buffer *buffer = buffers; buffer; buffer = buffer->next) {
        if ((uintptr_t)record - (uintptr_t)buffer->bytes >= buffer->filled)
            continue;
        record->start = (uint64_t)(kernel->from_ns + offset_ns);
        record->end = (uint64_t)(kernel->to_ns + offset_ns);
    }
    pthread_mutex_unlock(&lock);
}

static bool is_whole(const struct buffer *buffer)
{
    for (size_t at = 0; at < buffer->filled; at += RECORD_BYTES)
        if (!((const struct jt_cupti_kernel *)(const void *)(buffer->bytes + at))->end)
            return false;
    return true;
}

FAKE_API cuptiActivityFlushAll(uint32_t flags)
{
    pthread_mutex_lock(&lock);
    for (struct buffer **link = &buffers, *buffer; (buffer = *link);) {
        if (!flags && !is_whole(buffer)) {
            link = &buffer->next;
            continue;
        }
        complete(NULL, 0, buffer->bytes, buffer->size, buffer->filled);
        *link = buffer->next;
        open_buffer = buffer == open_buffer ? NULL : open_buffer;
        free(buffer);
    }
    pthread_mutex_unlock(&lock);
    return JT_CUPTI_SUCCESS;
}

/* The runtime's. Times that have not been fetched go with the context. */
FAKE_API cudaDeviceReset(void);

FAKE_API cudaDeviceReset(void)
{
    if (follows_resets)
        callback(NULL, JT_CUPTI_CB_DOMAIN_RUNTIME_API, RESET_ID,
                 &(struct jt_cupti_call){.site = JT_CUPTI_API_ENTER});
    pthread_mutex_lock(&lock);
    for (struct buffer *buffer = buffers; buffer; buffer = buffer->next)
        buffer->filled = 0;
    pthread_mutex_unlock(&lock);
    return JT_CUPTI_SUCCESS;
}

FAKE_API cuptiActivityGetNextRecord(uint8_t *bytes, size_t filled, jt_cupti_record **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + RECORD_BYTES : bytes;

    *record = (void *)next;
    return next < bytes + filled ? JT_CUPTI_SUCCESS : MAX_LIMIT_REACHED;
}

FAKE_API cuptiActivityGetNumDroppedRecords(struct jt_cuda_context *context, uint32_t stream,
                                           size_t *count)
{
    pthread_mutex_lock(&lock);
    *count = context || stream ? 0 : dropped;
    dropped -= *count;
    pthread_mutex_unlock(&lock);
    return JT_CUPTI_SUCCESS;
}

FAKE_API cuptiGetResultString(unsigned status, const char **text)
{
    *text = status == NOT_INITIALIZED ? "CUPTI_ERROR_NOT_INITIALIZED" : "CUPTI_ERROR_UNKNOWN";
    return JT_CUPTI_SUCCESS;
}

FAKE_API cuptiSubscribe(struct jt_cupti_subscriber **subscriber,
                        void (*function)(void *, unsigned, uint32_t, const void *), void *context)
{
    if (is("taken") || callback)
        return JT_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = context;
    callback = function;
    return JT_CUPTI_SUCCESS;
}

FAKE_API cuptiUnsubscribe(struct jt_cupti_subscriber *subscriber)
{
    (void)subscriber;
    follows_launches = false;
    return JT_CUPTI_SUCCESS;
}

FAKE_API cuptiGetCallbackName(unsigned domain, uint32_t id, const char **name)
{
    if (domain == JT_CUPTI_CB_DOMAIN_RUNTIME_API && id == RESET_ID) {
        *name = "cudaDeviceReset_v3020";
        return JT_CUPTI_SUCCESS;
    }
    *name = id == LAUNCH_ID ? "cuLaunchKernel" : "cuMemAlloc";
    return domain == JT_CUPTI_CB_DOMAIN_DRIVER_API && id <= LAUNCH_ID ? JT_CUPTI_SUCCESS
                                                                      : INVALID_PARAMETER;
}

FAKE_API cuptiEnableCallback(uint32_t enable, struct jt_cupti_subscriber *subscriber,
                             unsigned domain, uint32_t id)
{
    (void)subscriber;
    if (domain == JT_CUPTI_CB_DOMAIN_RUNTIME_API && id == RESET_ID) {
        follows_resets = enable;
        return JT_CUPTI_SUCCESS;
    }
    follows_launches = enable;
    return domain == JT_CUPTI_CB_DOMAIN_DRIVER_API && id == LAUNCH_ID ? JT_CUPTI_SUCCESS
                                                                      : INVALID_PARAMETER;
}

FAKE_API cuptiActivityRegisterTimestampCallback(uint64_t (*function)(void))
{
    read_clock = function;
    return JT_CUPTI_SUCCESS;
}

FAKE_API cuptiActivityRegisterCallbacks(void (*lend)(uint8_t **, size_t *, size_t *),
                                        void (*take)(struct jt_cuda_context *, uint32_t, uint8_t *,
                                                     size_t, size_t))
{
    pthread_mutex_lock(&lock);
    request = lend;
    complete = take;
    pthread_mutex_unlock(&lock);
    return JT_CUPTI_SUCCESS;
}

FAKE_API cuptiActivityEnable(unsigned kind)
{
    static const struct fake_cuda_hooks hooks = {launch, ended};

    if (is("broken") || kind != JT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || !request)
        return NOT_INITIALIZED;
    return fake_cuda_hook(&hooks);
}

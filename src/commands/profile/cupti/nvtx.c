/* Follows the program's NVTX ranges. NVTX hands its calls straight to this, without CUPTI. */
#include "cupti_api.h"
#include "process.h"

#include "library/base/util.h"

#include <jouletap/jouletap.h>

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <wchar.h>

enum {
    MOST_OPEN = 1024,
    RECENT_NAMES = 1 << 12,
};

struct open_range {
    uint64_t id;        /* of one that any thread may end; 0 for one on a thread's stack */
    const void *domain; /* each has stacks of its own */
    int tid;
    uint16_t number;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct open_range ranges[MOST_OPEN]; /* in the order in which they began */
static _Atomic size_t range_count;
static uint64_t last_id;
static uint16_t recent[RECENT_NAMES];  /* numbers, by their key */
static _Thread_local unsigned ignored; /* pushes that found no room */

static void hold(void)
{
    pthread_mutex_lock(&lock);
}

static void let_go(void)
{
    pthread_mutex_unlock(&lock);
}

static void forget_ranges(void)
{
    range_count = 0;
    let_go();
}

static uint16_t innermost(struct jt_ids ids)
{
    uint16_t borrowed = JT_GPU_ROOT;

    for (const struct open_range *range = ranges + range_count; range-- > ranges;) {
        if (range->tid == ids.tid)
            return range->number;
        if (!borrowed && (range->tid == ids.pid || range->id))
            borrowed = range->number;
    }
    return borrowed;
}

uint16_t jt_launching_range(void)
{
    if (!range_count)
        return JT_GPU_NAMELESS;

    struct jt_ids ids = jt_calling_thread();

    hold();

    uint16_t number = innermost(ids);

    let_go();
    return number ? number : JT_GPU_NAMELESS;
}

/* One that there is no room for counts as its parent. */
static uint16_t number_of(uint16_t parent, const char *name)
{
    struct jt_kernel_tables *tables = jt_traced_process()->kernels;
    struct jt_gpu_names *names = &tables->names[JT_BY_RANGE];
    uint64_t key = jt_gpu_name_key(parent, name);
    uint16_t *number = &recent[(key >> 32) % RECENT_NAMES];

    if (JT_PEEK(names->keys[*number]) != key)
        *number = jt_gpu_name_number(names, parent, name);
    tables->troubles[JT_GPU_TOO_MANY_NAMES] += *number == JT_GPU_NAMELESS;
    return *number == JT_GPU_NAMELESS ? parent : *number;
}

static int stack_depth(const void *domain, int tid)
{
    int depth = 0;

    for (size_t i = 0; i < range_count; i++)
        depth += !ranges[i].id && ranges[i].domain == domain && ranges[i].tid == tid;
    return depth;
}

/* Returns its id if it is not `stacked`, or else how many were on that stack before. */
static uint64_t begin(const void *domain, const char *name, bool stacked)
{
    struct jt_ids ids = jt_calling_thread();

    hold();

    uint64_t result = stacked ? (uint64_t)stack_depth(domain, ids.tid) : ++last_id;

    if (range_count < MOST_OPEN && !(stacked && ignored)) {
        uint16_t number = number_of(innermost(ids), name && *name ? name : "[unnamed]");

        ranges[range_count] = (struct open_range){stacked ? 0 : result, domain, ids.tid, number};
        range_count++;
    } else {
        ignored += stacked;
    }
    let_go();
    return result;
}

/* With an `id` of 0 it pops. Returns how many are left on that stack, or -1 if none was. */
static int end(const void *domain, uint64_t id)
{
    int tid = jt_calling_thread().tid, depth = -1;

    if (!id && ignored) {
        ignored--;
        return 0;
    }
    hold();
    for (size_t i = range_count; depth < 0 && i-- > 0;) {
        if (ranges[i].id != id || (!id && (ranges[i].domain != domain || ranges[i].tid != tid)))
            continue;
        memmove(&ranges[i], &ranges[i + 1], (--range_count - i) * sizeof *ranges);
        depth = stack_depth(domain, tid);
    }
    let_go();
    return depth;
}

/* ---- NVTX's calls --------------------------------------------------------------------------- */

/* In UTF-8, whatever the program's locale. It lasts until the thread's next call. */
static const char *narrow(const wchar_t *wide)
{
    static _Thread_local char text[JT_GPU_NAME_MAX + 1];
    size_t at = 0;

    for (; wide && *wide && at + 4 <= JT_GPU_NAME_MAX; wide++) {
        uint32_t c = (uint32_t)*wide & 0x1fffff;
        int more = (c > 0x7f) + (c > 0x7ff) + (c > 0xffff);

        text[at++] = (char)(more ? 0xff80U >> more | c >> 6 * more : c);
        while (more-- > 0)
            text[at++] = (char)(0x80 | (c >> 6 * more & 0x3f));
    }
    text[at] = '\0';
    return text;
}

/* A registered string's handle is its text. */
static const char *message_of(const struct jt_nvtx_attributes *attributes)
{
    int type = attributes ? attributes->message_type : 0;

    if (type == JT_NVTX_MESSAGE_TYPE_UNICODE)
        return narrow(attributes->message);
    return type == JT_NVTX_MESSAGE_TYPE_ASCII || type == JT_NVTX_MESSAGE_TYPE_REGISTERED
               ? attributes->message
               : NULL;
}

static uint64_t start_in(const void *domain, const struct jt_nvtx_attributes *attributes)
{
    return begin(domain, message_of(attributes), false);
}

static uint64_t start_with(const struct jt_nvtx_attributes *attributes)
{
    return start_in(NULL, attributes);
}

static uint64_t start_text(const char *name)
{
    return begin(NULL, name, false);
}

static uint64_t start_wide(const wchar_t *name)
{
    return start_text(narrow(name));
}

static void end_in(const void *domain, uint64_t id)
{
    if (id)
        end(domain, id);
}

static void end_anywhere(uint64_t id)
{
    end_in(NULL, id);
}

static int push_in(const void *domain, const struct jt_nvtx_attributes *attributes)
{
    return (int)begin(domain, message_of(attributes), true);
}

static int push_with(const struct jt_nvtx_attributes *attributes)
{
    return push_in(NULL, attributes);
}

static int push_text(const char *name)
{
    return (int)begin(NULL, name, true);
}

static int push_wide(const wchar_t *name)
{
    return push_text(narrow(name));
}

static int pop_in(const void *domain)
{
    return end(domain, 0);
}

static int pop(void)
{
    return pop_in(NULL);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Equal names get the same handle, which lasts for good. */
static const void *create_text(const char *name)
{
    static void *known;

    hold();

    char *copy = strdup(name ? name : "");
    char **found = copy ? tsearch(copy, &known, compare_texts) : NULL;
    const char *handle = found ? *found : NULL;

    if (handle != copy)
        free(copy);
    let_go();
    return handle; // NOLINT(clang-analyzer-unix.Malloc): the tree has it
}

static const void *create_wide(const wchar_t *name)
{
    return create_text(narrow(name));
}

static const void *register_text(const void *domain, const char *name)
{
    (void)domain;
    return create_text(name);
}

static const void *register_wide(const void *domain, const wchar_t *name)
{
    return register_text(domain, narrow(name));
}

#define CALL(module, name, function)                                                             \
    {                                                                                            \
        JT_NVTX_CB_MODULE_##module, JT_NVTX_CBID_##module##_##name, (jt_nvtx_function)(function) \
    }

static const struct {
    unsigned module, index;
    jt_nvtx_function function;
} calls[] = {
    CALL(CORE, RangeStartEx, start_with),
    CALL(CORE, RangeStartA, start_text),
    CALL(CORE, RangeStartW, start_wide),
    CALL(CORE, RangeEnd, end_anywhere),
    CALL(CORE, RangePushEx, push_with),
    CALL(CORE, RangePushA, push_text),
    CALL(CORE, RangePushW, push_wide),
    CALL(CORE, RangePop, pop),
    CALL(CORE2, DomainRangeStartEx, start_in),
    CALL(CORE2, DomainRangeEnd, end_in),
    CALL(CORE2, DomainRangePushEx, push_in),
    CALL(CORE2, DomainRangePop, pop_in),
    CALL(CORE2, DomainRegisterStringA, register_text),
    CALL(CORE2, DomainRegisterStringW, register_wide),
    CALL(CORE2, DomainCreateA, create_text),
    CALL(CORE2, DomainCreateW, create_wide),
};

static void prepare_for_forks(void)
{
    pthread_atfork(hold, let_go, forget_ranges);
}

/* Each library that has NVTX compiled in calls this once. With 0, its calls do nothing. */
JTAP_API int InitializeInjectionNvtx2(const void *(*exported)(uint32_t table));

int InitializeInjectionNvtx2(const void *(*exported)(uint32_t table))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct jt_nvtx_callbacks *callbacks = exported(JT_NVTX_ETID_CALLBACKS);

    if (!callbacks || !jt_traced_process())
        return 0;
    pthread_once(&once, prepare_for_forks);
    for (size_t i = 0; i < JT_COUNT(calls); i++) {
        jt_nvtx_function **table;
        unsigned count;

        if (callbacks->get_table(calls[i].module, &table, &count) && calls[i].index < count &&
            table[calls[i].index])
            *table[calls[i].index] = calls[i].function;
    }
    return 1;
}

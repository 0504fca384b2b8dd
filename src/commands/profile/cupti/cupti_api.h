/*
 * What this module needs of CUPTI, NVTX and CUDA's driver, so that it builds without their headers.
 * tests/rigs/cupti-header.sh compiles it against them. Structures have only their first members.
 */
#ifndef JT_CUPTI_API_H
#define JT_CUPTI_API_H

#include <stddef.h>
#include <stdint.h>

#define JT_CUPTI_CONSTANTS(X)                             \
    X(CUPTI_SUCCESS, 0)                                   \
    X(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, 39) \
    X(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, 10)          \
    X(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED, 1)                \
    X(CUPTI_CB_DOMAIN_DRIVER_API, 1)                      \
    X(CUPTI_CB_DOMAIN_RUNTIME_API, 2)                     \
    X(CUPTI_API_ENTER, 0)                                 \
    X(NVTX_ETID_CALLBACKS, 1)                             \
    X(NVTX_CB_MODULE_CORE, 1)                             \
    X(NVTX_CB_MODULE_CORE2, 5)                            \
    X(NVTX_MESSAGE_TYPE_ASCII, 1)                         \
    X(NVTX_MESSAGE_TYPE_UNICODE, 2)                       \
    X(NVTX_MESSAGE_TYPE_REGISTERED, 3)                    \
    X(NVTX_CBID_CORE_RangeStartEx, 4)                     \
    X(NVTX_CBID_CORE_RangeStartA, 5)                      \
    X(NVTX_CBID_CORE_RangeStartW, 6)                      \
    X(NVTX_CBID_CORE_RangeEnd, 7)                         \
    X(NVTX_CBID_CORE_RangePushEx, 8)                      \
    X(NVTX_CBID_CORE_RangePushA, 9)                       \
    X(NVTX_CBID_CORE_RangePushW, 10)                      \
    X(NVTX_CBID_CORE_RangePop, 11)                        \
    X(NVTX_CBID_CORE2_DomainRangeStartEx, 2)              \
    X(NVTX_CBID_CORE2_DomainRangeEnd, 3)                  \
    X(NVTX_CBID_CORE2_DomainRangePushEx, 4)               \
    X(NVTX_CBID_CORE2_DomainRangePop, 5)                  \
    X(NVTX_CBID_CORE2_DomainRegisterStringA, 10)          \
    X(NVTX_CBID_CORE2_DomainRegisterStringW, 11)          \
    X(NVTX_CBID_CORE2_DomainCreateA, 12)                  \
    X(NVTX_CBID_CORE2_DomainCreateW, 13)

#define JT_CUPTI_CONSTANT(name, value) JT_##name = (value),
enum {
    JT_CUPTI_CONSTANTS(JT_CUPTI_CONSTANT)
};

/* Its versions 4 to 11 all begin so. */
struct jt_cupti_kernel {
    uint32_t kind;
    uint32_t unused_settings[3];
    uint64_t start, end;
    uint64_t unused_time;
    uint32_t device, context, stream;
    uint32_t unused_sizes[10];
    uint32_t correlation;
    int64_t unused_grid;
    const char *name;
};

struct jt_cupti_call {
    unsigned site;
    const void *unused_pointers[5];
    uint32_t unused_context;
    void *unused_data;
    uint32_t correlation;
};

struct jt_cuda_uuid {
    char bytes[16];
};

struct jt_cupti_subscriber;
struct jt_cuda_context;
typedef struct jt_cupti_kernel jt_cupti_record; /* if its kind says so */

#define JT_CUPTI_FUNCTIONS(X)                                                                \
    X(result_text, cuptiGetResultString, unsigned, const char **)                            \
    X(subscribe, cuptiSubscribe, struct jt_cupti_subscriber **,                              \
      void (*)(void *, unsigned, uint32_t, const void *), void *)                            \
    X(unsubscribe, cuptiUnsubscribe, struct jt_cupti_subscriber *)                           \
    X(call_name, cuptiGetCallbackName, unsigned, uint32_t, const char **)                    \
    X(follow_call, cuptiEnableCallback, uint32_t, struct jt_cupti_subscriber *, unsigned,    \
      uint32_t)                                                                              \
    X(set_clock, cuptiActivityRegisterTimestampCallback, uint64_t (*)(void))                 \
    X(set_buffers, cuptiActivityRegisterCallbacks, void (*)(uint8_t **, size_t *, size_t *), \
      void (*)(struct jt_cuda_context *, uint32_t, uint8_t *, size_t, size_t))               \
    X(enable, cuptiActivityEnable, unsigned)                                                 \
    X(flush, cuptiActivityFlushAll, uint32_t)                                                \
    X(next_record, cuptiActivityGetNextRecord, uint8_t *, size_t, jt_cupti_record **)        \
    X(dropped, cuptiActivityGetNumDroppedRecords, struct jt_cuda_context *, uint32_t, size_t *)

#define JT_CUDA_FUNCTIONS(X)           \
    X(device, cuDeviceGet, int *, int) \
    X(uuid, cuDeviceGetUuid, struct jt_cuda_uuid *, int)

#define JT_CUPTI_MEMBER(member, name, ...) unsigned (*member)(__VA_ARGS__);
struct jt_cupti {
    JT_CUPTI_FUNCTIONS(JT_CUPTI_MEMBER)
    JT_CUDA_FUNCTIONS(JT_CUPTI_MEMBER)
};

/* Returns 0, or says `why` not. */
int jt_cupti_load(struct jt_cupti *cupti, char *why, size_t size);

struct jt_nvtx_attributes {
    uint32_t unused[5];
    uint64_t unused_payload;
    int32_t message_type;
    const void *message;
};

typedef void (*jt_nvtx_function)(void);

struct jt_nvtx_callbacks {
    size_t size;
    int (*get_table)(unsigned module, jt_nvtx_function ***table, unsigned *count);
};

#endif

#!/bin/sh
# Usage: cupti-header.sh BUILD
#
# Compiles jouletap's declarations of CUPTI, NVTX and CUDA's driver against NVIDIA's headers, whose
# licence keeps them out of this repository. Then runs the module with NVIDIA's NVTX, and with
# NVIDIA's CUPTI, which finds no driver.
set -eu

build=$(cd "${1:?usage: cupti-header.sh BUILD}" && pwd)
root=$(cd "$(dirname "$0")/../.." && pwd)
package=$("$root/tools/conda-package" cuda-cupti-dev=13.2.23 cuda-nvtx-dev=13.2.20 \
    cuda-cudart-dev_linux-64=13.2.75 cuda-crt-dev_linux-64=13.2.78)
headers=$(dirname "$(find "$package" -name cupti.h | head -n 1)")

"${CC:-cc}" -std=gnu11 -fsyntax-only -I"$root/src" -isystem "$headers" -x c - <<'END'
#include <cupti.h>
#include <nvtx3/nvToolsExt.h>

#include "commands/profile/cupti/cupti_api.h"

#define CONSTANT(name, value) _Static_assert((int)name == (value), #name);
JT_CUPTI_CONSTANTS(CONSTANT)

#define MEMBER(ours, member, theirs, field) \
    _Static_assert(offsetof(struct ours, member) == offsetof(theirs, field) && \
                   sizeof ((struct ours *)0)->member == sizeof ((theirs *)0)->field, #field);
#define KERNEL(theirs) \
    MEMBER(jt_cupti_kernel, kind, theirs, kind) \
    MEMBER(jt_cupti_kernel, start, theirs, start) \
    MEMBER(jt_cupti_kernel, end, theirs, end) \
    MEMBER(jt_cupti_kernel, device, theirs, deviceId) \
    MEMBER(jt_cupti_kernel, stream, theirs, streamId) \
    MEMBER(jt_cupti_kernel, correlation, theirs, correlationId) \
    MEMBER(jt_cupti_kernel, name, theirs, name)
KERNEL(CUpti_ActivityKernel4) KERNEL(CUpti_ActivityKernel5) KERNEL(CUpti_ActivityKernel6)
KERNEL(CUpti_ActivityKernel7) KERNEL(CUpti_ActivityKernel8) KERNEL(CUpti_ActivityKernel9)
KERNEL(CUpti_ActivityKernel10) KERNEL(CUpti_ActivityKernel11)

MEMBER(jt_cupti_call, site, CUpti_CallbackData, callbackSite)
MEMBER(jt_cupti_call, correlation, CUpti_CallbackData, correlationId)
MEMBER(jt_cuda_uuid, bytes, CUuuid, bytes)
MEMBER(jt_nvtx_attributes, message_type, nvtxEventAttributes_t, messageType)
MEMBER(jt_nvtx_attributes, message, nvtxEventAttributes_t, message)
MEMBER(jt_nvtx_callbacks, get_table, NvtxExportTableCallbacks, GetModuleFunctionTable)

/* With NVIDIA's names for the structures, each function's type must be the same. */
#define jt_cupti_subscriber CUpti_Subscriber_st
#define jt_cuda_context CUctx_st
#define jt_cuda_uuid CUuuid_st
#define FUNCTION(member, name, ...) \
    _Static_assert(__builtin_types_compatible_p(typeof(name), unsigned(__VA_ARGS__)), #name);
#define jt_cupti_record CUpti_Activity
JT_CUPTI_FUNCTIONS(FUNCTION)
JT_CUDA_FUNCTIONS(FUNCTION)
END
echo "The declarations agree with those in $headers"

grep -q 'JOULETAP_DLOPEN 1' "$build/src/library/config.h" || exit 0
"$build/tests/sim/simulate" eight_gpus true # exits with 77 without FUSE
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${CC:-cc}" -o ranges -isystem "$headers" -x c - -L"$build/tests/gpu/cuda" -lcuda -ldl <<'END'
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

static void launch(void)
{
    long long length_ns = 1000000;

    cuLaunchKernel((CUfunction)"kernel", 1, 1, 1, 1, 1, 1, 0, 0, (void *[]){0, &length_ns}, 0);
}

int main(void)
{
    nvtxEventAttributes_t event = {NVTX_VERSION, sizeof event};
    nvtxRangeId_t started = nvtxRangeStartA("started"); /* before CUDA is */
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");

    cuInit(0);
    nvtxRangePushW(L"wide \u00e9\u20ac");
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
    nvtxDomainRangePushEx(domain, &event);
    launch();
    nvtxDomainRangePop(domain);
    nvtxRangePop();
    nvtxRangeEnd(started);
    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = "event";
    nvtxRangePushEx(&event);
    nvtxRangePushA("plain");
    launch();
    nvtxRangePop();
    nvtxRangePop();
    nvtxMarkA("a call that the module does not take");
    launch();
    return cuCtxSynchronize();
}
END

profile() {
    CUDA_VISIBLE_DEVICES=0 LD_LIBRARY_PATH=$build/tests/gpu/fakes:$build/tests/gpu/cuda:$1 \
        "$build/tests/sim/simulate" eight_gpus -- \
        "$build/jouletap" profile --gpu --json result.json -- ./ranges 2>report
}

profile "$build/tests/gpu/cupti"
grep -F '"name": "started/wide é€/registered", "depth": 2' result.json
grep -F '"name": "event/plain", "depth": 1' result.json
grep -F '"name": "kernel", "group": null, "launches": 3,' result.json

# That of 13.2 overflows its stack where there is no real driver.
package=$("$root/tools/conda-package" cuda-cupti=13.0.85)
profile "$(dirname "$(find "$package" -name libcupti.so.13 | head -n 1)")"
grep 'a process ran without tracing: CUPTI did not start (CUPTI_ERROR_' result.json

#!/bin/sh
# Usage: nvml-header.sh BUILD
#
# Compiles jouletap's declarations of NVML against NVIDIA's header, whose licence keeps it out of
# this repository. Then runs the command on NVIDIA's stub library, which has no driver behind it.
set -eu

build=${1:?usage: nvml-header.sh BUILD}
root=$(cd "$(dirname "$0")/../.." && pwd)
package=$("$root/tools/conda-package" cuda-nvml-dev=13.2.51)
header=$(find "$package" -name nvml.h | head -n 1)

"${CC:-cc}" -std=gnu11 -fsyntax-only -Wno-deprecated-declarations -I"$root/src" \
    -include "$header" -x c - <<'END'
#include "commands/limits/guardian/nvml_setters.h"

#define CONSTANT(name, value) _Static_assert((int)NVML_##name == (value), #name);
JT_NVML_CONSTANTS(CONSTANT)

#define MEMBER(ours, member, theirs, field) \
    _Static_assert(offsetof(struct ours, member) == offsetof(theirs, field) && \
                   __builtin_types_compatible_p(typeof(((struct ours *)0)->member), \
                                                typeof(((theirs *)0)->field)), #field);

_Static_assert(sizeof(struct jt_nvml_pci) == sizeof(nvmlPciInfo_t), "nvmlPciInfo_t");
MEMBER(jt_nvml_pci, domain, nvmlPciInfo_t, domain)
MEMBER(jt_nvml_pci, bus, nvmlPciInfo_t, bus)
MEMBER(jt_nvml_pci, device, nvmlPciInfo_t, device)
MEMBER(jt_nvml_pci, model, nvmlPciInfo_t, pciDeviceId)

_Static_assert(sizeof(struct jt_nvml_field) == sizeof(nvmlFieldValue_t), "nvmlFieldValue_t");
MEMBER(jt_nvml_field, id, nvmlFieldValue_t, fieldId)
MEMBER(jt_nvml_field, scope, nvmlFieldValue_t, scopeId)
MEMBER(jt_nvml_field, type, nvmlFieldValue_t, valueType)
MEMBER(jt_nvml_field, status, nvmlFieldValue_t, nvmlReturn)
MEMBER(jt_nvml_field, value.as_int, nvmlFieldValue_t, value.uiVal)
MEMBER(jt_nvml_field, value.as_long, nvmlFieldValue_t, value.ulVal)
MEMBER(jt_nvml_field, value.as_long_long, nvmlFieldValue_t, value.ullVal)

_Static_assert(sizeof(struct jt_nvml_utilisation) == sizeof(nvmlUtilization_t), "utilisation");
MEMBER(jt_nvml_utilisation, compute, nvmlUtilization_t, gpu)

_Static_assert(sizeof(struct jt_nvml_process) == sizeof(nvmlProcessUtilizationSample_t), "process");
MEMBER(jt_nvml_process, pid, nvmlProcessUtilizationSample_t, pid)
MEMBER(jt_nvml_process, compute, nvmlProcessUtilizationSample_t, smUtil)
MEMBER(jt_nvml_process, encoder, nvmlProcessUtilizationSample_t, encUtil)
MEMBER(jt_nvml_process, decoder, nvmlProcessUtilizationSample_t, decUtil)

_Static_assert(sizeof(struct jt_nvml_context) == sizeof(nvmlProcessInfo_t), "context");
MEMBER(jt_nvml_context, pid, nvmlProcessInfo_t, pid)

/* With NVIDIA's names for the structures, each function's type must be the same. */
#define jt_nvml_device nvmlDevice_st
#define jt_nvml_pci nvmlPciInfo_st
#define jt_nvml_field nvmlFieldValue_st
#define jt_nvml_utilisation nvmlUtilization_st
#define jt_nvml_process nvmlProcessUtilizationSample_st
#define jt_nvml_context nvmlProcessInfo_v2_st
#define FUNCTION(member, name, required, ...) \
    _Static_assert(__builtin_types_compatible_p(typeof(name), unsigned(__VA_ARGS__)), #name);
JT_NVML_FUNCTIONS(FUNCTION)
JT_NVML_SETTERS(FUNCTION)
END
echo "The declarations agree with $header"

grep -q 'JOULETAP_DLOPEN 1' "$build/src/library/config.h" || exit 0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
ln -s "$(find "$package" -name libnvidia-ml.so | head -n 1)" "$scratch/libnvidia-ml.so.1"
LD_LIBRARY_PATH=$scratch JOULETAP_SYSROOT=$scratch "$build/jouletap" doctor --all >"$scratch/report" || :
grep 'NVML cannot start: the driver is not loaded' "$scratch/report"

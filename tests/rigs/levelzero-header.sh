#!/bin/sh
# Compiles jouletap's declarations of Level Zero against Intel's header.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
if [ ! -e /usr/include/level_zero/zes_api.h ]; then
    echo "Skipped: level_zero/zes_api.h is missing (Debian: libze-dev)." >&2
    exit 77
fi

"${CC:-cc}" -std=c11 -fsyntax-only -I"$root/src" -x c - <<'END'
#include "library/sources/common/levelzero_api.h"

#include <level_zero/zes_api.h>

#define SAME(a, b) _Static_assert((long)(a) == (long)(b), #b);
#define MEMBER(ours, member, theirs, field) \
    SAME(offsetof(struct ours, member), offsetof(theirs, field)) \
    SAME(sizeof(((struct ours *)0)->member), sizeof(((theirs *)0)->field))

SAME(JT_ZES_TYPE_PCI_PROPERTIES, ZES_STRUCTURE_TYPE_PCI_PROPERTIES)
SAME(JT_ZES_TYPE_POWER_PROPERTIES, ZES_STRUCTURE_TYPE_POWER_PROPERTIES)
SAME(JT_ZES_ERROR_INSUFFICIENT_PERMISSIONS, ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS)

SAME(sizeof(struct jt_zes_pci), sizeof(zes_pci_properties_t))
MEMBER(jt_zes_pci, domain, zes_pci_properties_t, address.domain)
MEMBER(jt_zes_pci, bus, zes_pci_properties_t, address.bus)
MEMBER(jt_zes_pci, device, zes_pci_properties_t, address.device)
MEMBER(jt_zes_pci, function, zes_pci_properties_t, address.function)

SAME(sizeof(struct jt_zes_power), sizeof(zes_power_properties_t))
MEMBER(jt_zes_power, on_tile, zes_power_properties_t, onSubdevice)
MEMBER(jt_zes_power, tile, zes_power_properties_t, subdeviceId)
MEMBER(jt_zes_power, default_milliwatts, zes_power_properties_t, defaultLimit)
MEMBER(jt_zes_power, highest_milliwatts, zes_power_properties_t, maxLimit)

SAME(sizeof(struct jt_zes_energy), sizeof(zes_power_energy_counter_t))
MEMBER(jt_zes_energy, microjoules, zes_power_energy_counter_t, energy)
END
echo "The declarations agree with level_zero/zes_api.h"

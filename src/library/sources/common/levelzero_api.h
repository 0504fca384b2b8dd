/* What jouletap uses of Level Zero's Sysman. tests/rigs/levelzero-header.sh checks the layouts. */
#ifndef JT_SOURCES_COMMON_LEVELZERO_API_H
#define JT_SOURCES_COMMON_LEVELZERO_API_H

#include <stdint.h>

enum {
    JT_ZES_TYPE_PCI_PROPERTIES = 0x2,
    JT_ZES_TYPE_POWER_PROPERTIES = 0xd,
    JT_ZES_ERROR_INSUFFICIENT_PERMISSIONS = 0x70010000,
};

struct jt_zes_pci {
    unsigned type;
    void *next;
    uint32_t domain, bus, device, function;
    int32_t generation, width;
    int64_t bandwidth;
    uint8_t has_counters[3];
};

struct jt_zes_power {
    unsigned type;
    void *next;
    uint8_t on_tile;
    uint32_t tile;
    uint8_t controls[2];
    int32_t default_milliwatts, lowest_milliwatts, highest_milliwatts; /* -1 if unknown */
};

struct jt_zes_energy {
    uint64_t microjoules, microseconds;
};

/* Handles are opaque. Each function returns a status, which is 0 for success. */
struct jt_zes {
    unsigned (*init)(uint32_t flags);
    unsigned (*drivers)(uint32_t *count, void **drivers);
    unsigned (*devices)(void *driver, uint32_t *count, void **devices);
    unsigned (*pci)(void *device, struct jt_zes_pci *pci);
    unsigned (*meters)(void *device, uint32_t *count, void **meters);
    unsigned (*describe)(void *meter, struct jt_zes_power *power);
    unsigned (*energy)(void *meter, struct jt_zes_energy *energy);
    unsigned (*card_meter)(void *device, void **meter); /* may be NULL */
};

#endif

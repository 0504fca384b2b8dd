/*
 * libze_loader.so.1. Card N is the folder /levelzero/N, with its `address`, and microjoules in
 * `tile0`, `tile1`, `package` and `card`, as far as it has those meters. `denied` holds an error,
 * and `limit` the default limit in milliwatts.
 */
#include "gpu/fake.h"
#include "library/sources/common/levelzero_api.h"

FAKE_API zesInit(uint32_t flags);
FAKE_API zesDriverGet(uint32_t *count, void **drivers);
FAKE_API zesDeviceGet(void *driver, uint32_t *count, void **devices);
FAKE_API zesDevicePciGetProperties(void *device, struct jt_zes_pci *pci);
FAKE_API zesDeviceEnumPowerDomains(void *device, uint32_t *count, void **meters);
FAKE_API zesDeviceGetCardPowerDomain(void *device, void **meter);
FAKE_API zesPowerGetProperties(void *meter, struct jt_zes_power *power);
FAKE_API zesPowerGetEnergyCounter(void *meter, struct jt_zes_energy *energy);

enum {
    TILES = 2,
    CARD = 3,
    ERROR_UNSUPPORTED = 0x78000003,
};

static const char *const files[] = {"tile0", "tile1", "package", [CARD] = "card"};

static struct handle {
    unsigned card, meter;
} handles[FAKE_MOST_GPUS][JT_COUNT(files)];

static void *handle_of(unsigned card, unsigned meter)
{
    handles[card][meter] = (struct handle){card, meter};
    return &handles[card][meter];
}

static bool read_meter(unsigned card, unsigned meter, unsigned long long *value)
{
    fake_touch("/levelzero", card);
    return fake_number(value, "/levelzero/%u/%s", card, files[meter]);
}

FAKE_API zesInit(uint32_t flags)
{
    for (unsigned card = 0; card < FAKE_MOST_GPUS; card++)
        fake_touch("/levelzero", card);
    return flags;
}

FAKE_API zesDriverGet(uint32_t *count, void **drivers)
{
    *count = 1;
    *drivers = handles;
    return 0;
}

FAKE_API zesDeviceGet(void *driver, uint32_t *count, void **devices)
{
    unsigned address[3], found = 0;

    for (; found < *count && fake_address(address, "/levelzero", found); found++)
        devices[found] = handle_of(found, 0);
    *count = found;
    return driver == handles ? 0 : ERROR_UNSUPPORTED;
}

FAKE_API zesDevicePciGetProperties(void *device, struct jt_zes_pci *pci)
{
    unsigned address[3] = {0};

    fake_address(address, "/levelzero", ((struct handle *)device)->card);
    pci->domain = address[0];
    pci->bus = address[1];
    pci->device = address[2];
    return 0;
}

FAKE_API zesDeviceEnumPowerDomains(void *device, uint32_t *count, void **meters)
{
    unsigned card = ((struct handle *)device)->card, found = 0;
    unsigned long long value;

    for (unsigned meter = 0; meter < JT_COUNT(files) && found < *count; meter++)
        if (read_meter(card, meter, &value))
            meters[found++] = handle_of(card, meter);
    *count = found;
    return 0;
}

FAKE_API zesDeviceGetCardPowerDomain(void *device, void **meter)
{
    unsigned card = ((struct handle *)device)->card;
    unsigned long long value;

    *meter = handle_of(card, CARD);
    return read_meter(card, CARD, &value) ? 0 : ERROR_UNSUPPORTED;
}

FAKE_API zesPowerGetProperties(void *meter, struct jt_zes_power *power)
{
    unsigned long long limit;
    bool limited = fake_number(&limit, "/levelzero/%u/limit", ((struct handle *)meter)->card);

    power->tile = ((struct handle *)meter)->meter;
    power->on_tile = power->tile < TILES;
    power->default_milliwatts = limited && !power->on_tile ? (int32_t)limit : -1;
    power->highest_milliwatts = -1;
    return 0;
}

FAKE_API zesPowerGetEnergyCounter(void *meter, struct jt_zes_energy *energy)
{
    const struct handle *handle = meter;
    unsigned long long value;

    if (fake_number(&value, "/levelzero/%u/denied", handle->card))
        return (unsigned)value;
    if (!read_meter(handle->card, handle->meter, &value))
        return ERROR_UNSUPPORTED;
    energy->microjoules = value;
    return 0;
}

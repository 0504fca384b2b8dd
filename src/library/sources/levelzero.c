/* Intel's discrete GPUs, through Level Zero. Also says which of them are not this job's. */
#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/sources/common/built_in.h"
#include "library/sources/common/device_list.h"
#include "library/sources/common/gpus.h"
#include "library/sources/common/levelzero_api.h"
#include "library/sources/common/vendor_library.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_HANDLES = 64,
    MOST_TILES = 8,
};

#define MICROJOULES_PER_JOULE UINT64_C(1000000)

/*
 * From Battlemage on, Intel's library passes on a counter of 32 bits of 2^-14 J. To a user who may
 * not read the card's telemetry it gives the xe driver's, which has 64 bits. Cut to this range, the
 * two are alike. The cards of the i915 driver always have 64 bits.
 */
#define XE_RANGE_MICROJOULES ((UINT64_C(1) << 18) * MICROJOULES_PER_JOULE)

#define FUNCTION(member, name, required)                \
    {                                                   \
        name, offsetof(struct jt_zes, member), required \
    }
static const struct jt_vendor_function functions[] = {
    FUNCTION(init, "zesInit", true),
    FUNCTION(drivers, "zesDriverGet", true),
    FUNCTION(devices, "zesDeviceGet", true),
    FUNCTION(pci, "zesDevicePciGetProperties", true),
    FUNCTION(meters, "zesDeviceEnumPowerDomains", true),
    FUNCTION(describe, "zesPowerGetProperties", true),
    FUNCTION(energy, "zesPowerGetEnergyCounter", true),
    FUNCTION(card_meter, "zesDeviceGetCardPowerDomain", false),
};

static const struct jt_vendor_library library = {"libze_loader.so.1", "libze_tracing_layer.so.1",
                                                 functions, JT_COUNT(functions)};

struct zes_sensor {
    const struct jt_gpu *gpu;
    void *meter;
    uint64_t modulus, last;
};

struct card {
    const struct jt_gpu *gpu;
    struct zes_sensor whole, tiles[MOST_TILES];
    unsigned tile_count;
    unsigned our_tiles; /* a bit for each */
};

struct zes_source {
    struct jt_zes zes;
    struct card *cards;
    size_t count;
    bool unlisted;        /* /sys shows no Intel GPU, so the library's list must serve */
    unsigned next_number; /* for those */
    char why[256];        /* a card cannot be read */
};

static int errno_of(unsigned status)
{
    return status == 0 ? 0 : status == JT_ZES_ERROR_INSUFFICIENT_PERMISSIONS ? -EACCES : -EIO;
}

static int read_sensor(struct jtap_probe *probe, struct zes_sensor *sensor, uint64_t *value)
{
    struct zes_source *state = probe->state;
    struct jt_zes_energy energy = {.microjoules = sensor->last};
    int status =
        jt_gpu_asleep(probe, sensor->gpu) ? 0 : errno_of(state->zes.energy(sensor->meter, &energy));

    if (status == 0)
        *value = sensor->last =
            sensor->modulus ? energy.microjoules % sensor->modulus : energy.microjoules;
    return status;
}

static void levelzero_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        readings[i].status = read_sensor(probe, readings[i].handle, &readings[i].value);
}

/* xe has a folder for each tile, and i915 one for each tile's engines. */
static unsigned count_tiles(const char *root, const struct jt_gpu *gpu)
{
    JT_SCRATCH(arena);
    char **names;
    const char *card =
        jt_path_list(&names, &arena, root, "%s/drm", gpu->folder) > 0 ? names[0] : "";
    unsigned tiles = 1;

    while (tiles < MOST_TILES &&
           (jt_path_exists(root, "%s/tile%u", gpu->folder, tiles) ||
            jt_path_exists(root, "%s/drm/%s/gt/gt%u", gpu->folder, card, tiles)))
        tiles++;
    return tiles;
}

static struct card *add_unlisted(struct jtap_probe *probe, const char *address)
{
    struct zes_source *state = probe->state;
    struct jt_gpu *gpu = probe->alloc(probe, sizeof *gpu);

    if (!gpu || state->count == MOST_HANDLES)
        return NULL;
    snprintf(gpu->address, sizeof gpu->address, "%s", address);
    snprintf(gpu->part, sizeof gpu->part, "gpu/%u", state->next_number++);
    state->cards[state->count] = (struct card){.gpu = gpu, .tile_count = 1};
    return &state->cards[state->count++];
}

static struct card *card_of(struct jtap_probe *probe, void *device)
{
    struct zes_source *state = probe->state;
    struct jt_zes_pci pci = {.type = JT_ZES_TYPE_PCI_PROPERTIES};
    char address[48];

    if (state->zes.pci(device, &pci))
        return NULL;
    snprintf(address, sizeof address, "%04x:%02x:%02x.%x", pci.domain, pci.bus, pci.device,
             pci.function);
    for (size_t i = 0; i < state->count; i++)
        if (jt_equal(state->cards[i].gpu->address, address))
            return &state->cards[i];
    return state->unlisted && !jt_is_intel_integrated(address) ? add_unlisted(probe, address)
                                                               : NULL;
}

static void find_meters(const struct jt_zes *zes, struct card *card, void *device)
{
    void *meters[MOST_HANDLES];
    uint32_t count = MOST_HANDLES;

    /* Of several meters for the whole device, the card's includes the package's. */
    if (!zes->card_meter || zes->card_meter(device, &card->whole.meter))
        card->whole.meter = NULL;
    if (zes->meters(device, &count, meters))
        return;
    for (uint32_t i = 0; i < JT_MIN(count, (uint32_t)MOST_HANDLES); i++) {
        struct jt_zes_power power = {.type = JT_ZES_TYPE_POWER_PROPERTIES};

        if (zes->describe(meters[i], &power) || (power.on_tile && power.tile >= MOST_TILES))
            continue;

        struct zes_sensor *sensor = power.on_tile ? &card->tiles[power.tile] : &card->whole;

        if (!sensor->meter)
            sensor->meter = meters[i];
        if (power.on_tile)
            card->tile_count = JT_MAX(card->tile_count, power.tile + 1);
    }
}

static int start(struct jtap_probe *probe, struct zes_source *state)
{
    void *drivers[MOST_HANDLES], *devices[MOST_HANDLES];
    uint32_t driver_count = MOST_HANDLES;

    for (size_t i = 0; i < state->count; i++)
        if (jt_gpu_asleep(probe, state->cards[i].gpu)) {
            snprintf(state->why, sizeof state->why, "%s is suspended, and Level Zero would wake it",
                     state->cards[i].gpu->part);
            return -EAGAIN;
        }
    if (!jt_path_exists(probe->sysroot, "/dev/dri") && !jt_vendor_library_supplied(&library)) {
        snprintf(state->why, sizeof state->why, "there is an Intel GPU, but no /dev/dri");
        return -ENXIO;
    }

    int failure = jt_vendor_library_load(&library, &state->zes, state->why, sizeof state->why);

    if (failure)
        return failure;

    unsigned status = state->zes.init(0);

    if (status || (status = state->zes.drivers(&driver_count, drivers))) {
        snprintf(state->why, sizeof state->why, "Level Zero cannot start: error 0x%x", status);
        return errno_of(status);
    }
    for (uint32_t d = 0; d < JT_MIN(driver_count, (uint32_t)MOST_HANDLES); d++) {
        uint32_t count = MOST_HANDLES;

        if (state->zes.devices(drivers[d], &count, devices))
            continue;
        for (uint32_t i = 0; i < JT_MIN(count, (uint32_t)MOST_HANDLES); i++) {
            struct card *card = card_of(probe, devices[i]);

            if (card)
                find_meters(&state->zes, card, devices[i]);
        }
    }
    return 0;
}

static unsigned all_tiles(const struct card *card)
{
    return (1U << card->tile_count) - 1;
}

/* "1.0" is a card's tile. A plain number counts tiles too, unless the hierarchy is COMPOSITE. */
static void take_entry(struct zes_source *state, const char *entry, bool composite)
{
    uint64_t number, tile;
    const char *rest = jt_parse_u64(entry, &number);

    for (size_t i = 0; rest && i < state->count; i++) {
        struct card *card = &state->cards[i];

        if (*rest == '.') {
            if (i == number && jt_parse_u64(rest + 1, &tile) && tile < card->tile_count)
                card->our_tiles |= 1U << tile;
        } else if (composite) {
            if (i == number)
                card->our_tiles = all_tiles(card);
        } else if (number < card->tile_count) {
            card->our_tiles |= 1U << number;
            return;
        } else {
            number -= card->tile_count;
        }
    }
}

static void apply_affinity_mask(struct jtap_probe *probe, struct zes_source *state)
{
    const char *list = jt_device_list(probe, "ZE_AFFINITY_MASK");
    const char *hierarchy = secure_getenv("ZE_FLAT_DEVICE_HIERARCHY");
    bool masked = list && *list && !jt_equal(list, "default");
    char entry[JT_DEVICE_ENTRY_SIZE];

    for (size_t i = 0; i < state->count; i++)
        state->cards[i].our_tiles = masked ? 0 : all_tiles(&state->cards[i]);
    while (masked && jt_device_list_next(&list, entry))
        take_entry(state, entry, hierarchy && jt_equal(hierarchy, "COMPOSITE"));
}

static double rating_of(const struct jt_zes *zes, void *meter)
{
    struct jt_zes_power power = {.type = JT_ZES_TYPE_POWER_PROPERTIES};

    if (zes->describe(meter, &power))
        return 0;
    return JT_MAX(JT_MAX(power.highest_milliwatts, power.default_milliwatts), 0) / 1e3;
}

/* `tile` is negative for the whole card. */
static int add_channel(struct jtap_probe *probe, struct card *card, int tile)
{
    struct zes_source *state = probe->state;
    struct zes_sensor *sensor = tile < 0 ? &card->whole : &card->tiles[tile];
    struct jtap_channel_spec spec = {
        .size = sizeof spec,
        .name = JT_WORDS(probe, "%td%s.energy", card - state->cards,
                         tile < 0 ? "" : JT_WORDS(probe, ".tile%d", tile)),
        .identity = card->gpu->address,
        .handle = sensor,
        .domain = tile < 0 ? card->gpu->part : JT_WORDS(probe, "%s/tile%d", card->gpu->part, tile),
        .kind = JTAP_KIND_ENERGY,
        .point = JTAP_POINT_DC,
        .scale_den = MICROJOULES_PER_JOULE,
        .modulus =
            card->gpu->driver && jt_equal(card->gpu->driver, "i915") ? 0 : XE_RANGE_MICROJOULES,
        .period_ns = 10 * JT_MILLISECOND, /* Intel does not state it */
        .traits = tile < 0 && card->our_tiles != all_tiles(card) ? JTAP_TRAIT_SHARED : 0,
    };
    uint64_t value;

    sensor->gpu = card->gpu;
    sensor->modulus = spec.modulus;

    int status = sensor->meter ? read_sensor(probe, sensor, &value) : -ENOTSUP;

    if (status < 0)
        return status;
    spec.rated_watts = rating_of(&state->zes, sensor->meter);
    /* The telemetry of an Alchemist comes in whole joules. */
    if (value > 0 && value % MICROJOULES_PER_JOULE == 0)
        spec.step = MICROJOULES_PER_JOULE;
    return probe->add_channel(probe, &spec);
}

static int add_card(struct jtap_probe *probe, struct card *card, int failure)
{
    struct zes_source *state = probe->state;

    if (!failure) {
        failure = add_channel(probe, card, -1);
        for (unsigned tile = 0; tile < card->tile_count; tile++)
            add_channel(probe, card, (int)tile);
        snprintf(state->why, sizeof state->why, "Level Zero %s the energy of %s",
                 failure == -EACCES ? "denies this user" : "does not give", card->gpu->part);
    }
    probe->add_part(probe, card->gpu->part, card->our_tiles ? 0 : JTAP_PART_HIDDEN,
                    failure ? state->why : NULL);
    return failure ? probe->explain(probe, failure, NULL, "%s", state->why) : 0;
}

static int levelzero_detect(struct jtap_probe *probe)
{
    if (jt_gpus_include(probe, "i915") || jt_gpus_include(probe, "xe") ||
        jt_vendor_library_supplied(&library))
        return 0;
    return probe->explain(probe, -ENOENT, NULL,
                          "no discrete GPU in %s/sys/bus/pci/drivers/i915 or xe", probe->sysroot);
}

static int levelzero_open(struct jtap_probe *probe)
{
    struct zes_source *state = probe->state = probe->alloc(probe, sizeof *state);
    struct jt_gpu *gpus;
    int count = jt_gpus_list(probe, &gpus);

    if (!state)
        return -ENOMEM;
    state->cards = probe->alloc(probe, (size_t)JT_MAX(count, MOST_HANDLES) * sizeof *state->cards);
    if (!state->cards)
        return -ENOMEM;
    for (int i = 0; i < count; i++)
        if (jt_equal(gpus[i].driver, "i915") || jt_equal(gpus[i].driver, "xe"))
            state->cards[state->count++] =
                (struct card){.gpu = &gpus[i], .tile_count = count_tiles(probe->sysroot, &gpus[i])};
    state->unlisted = state->count == 0;
    state->next_number = (unsigned)count;

    int failure = start(probe, state), status = -ENODEV;

    if (state->count == 0)
        return probe->explain(probe, -ENODEV, NULL, "%s",
                              failure ? state->why : "Level Zero shows no discrete GPU");
    apply_affinity_mask(probe, state);
    for (size_t i = 0; i < state->count; i++) {
        int card_status = add_card(probe, &state->cards[i], failure);

        status = status == 0 ? 0 : card_status;
    }
    return status;
}

JTAP_SOURCE(levelzero, .summary = "Intel GPUs, through Level Zero", .timeout_ns = 10 * JT_SECOND,
            .detect = levelzero_detect, .open = levelzero_open, .read = levelzero_read);

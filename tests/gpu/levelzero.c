/* Intel GPUs through Level Zero. */
#include "gpu/support.h"
#include "library/sources/common/levelzero_api.h"
#include "sim/machines/gpus.h"

/* Two tiles at 200 W, in a package with 50 W more, on a card with `board_watts` more or no meter.
 */
static const char *add_card(struct sim_machine *machine, unsigned index, double board_watts)
{
    static const char *const files[] = {"tile0", "tile1", "package", "card"};
    const double watts[] = {200, 200, 50, board_watts};
    const char *address = sim_path(machine, "0000:%u8:00.0", index + 1);
    struct sim_sensor_spec all = {.period_ns = 10 * JT_MILLISECOND, .unit = 1e-6};

    sim_gpu_device(machine, SIM_GPU_I915, address);
    sim_write(machine, sim_path(machine, "/levelzero/%u/address", index), "%s", address);
    for (size_t i = 0; i < JT_COUNT(files) && watts[i] > 0; i++) {
        const char *path = sim_path(machine, "/levelzero/%u/%s", index, files[i]);
        struct sim_sensor_spec tile = {.period_ns = all.period_ns, .unit = all.unit};

        tile.parts[0] = all.parts[i] =
            sim_part_new(machine, sim_path(machine, "%s_%u", files[i], index), watts[i]);
        sim_sensor_file(machine, path, sim_sensor_new(machine, i < 2 ? &tile : &all), 1);
    }
    return address;
}

static void tiles_and_package_are_not_added_to_the_card(void **state)
{
    add_card(*state, 0, 30);
    add_card(*state, 1, 0);

    struct measurement run = begin(*state, "levelzero", 0);
    struct jtap_span *span = end_after(*state, run, 5);

    assert_string_equal(domain_names(run.meter),
                        "gpu gpu/0 gpu/0/tile0 gpu/0/tile1 gpu/1 gpu/1/tile0 gpu/1/tile1");
    assert_domain(span, "gpu/0", 5 * 480, 0);
    assert_domain(span, "gpu/1/tile1", 5 * 200, 0);
    assert_domain(span, "gpu", 5 * (480 + 450), 0);
}

static void the_affinity_mask_names_tiles_or_cards(void **state)
{
    static const struct {
        const char *mask, *hierarchy;
        double watts;
        unsigned flags;
    } cases[] = {
        {"", "FLAT", 930, 0},
        {"1", "FLAT", 480, JTAP_FLAG_SHARED},
        {"2,3,17,x", "FLAT", 450, 0},
        {"1", "COMPOSITE", 450, 0},
        {"1.0,0.99", "COMPOSITE", 450, JTAP_FLAG_SHARED},
        {"0.0,0.1", "COMPOSITE", 480, 0},
    };

    add_card(*state, 0, 30);
    add_card(*state, 1, 0);
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        setenv("ZE_AFFINITY_MASK", cases[i].mask, 1);
        setenv("ZE_FLAT_DEVICE_HIERARCHY", cases[i].hierarchy, 1);

        struct jtap_span *span = end_after(*state, begin(*state, "levelzero", 0), 2);

        assert_domain(span, "gpu", 2 * cases[i].watts, cases[i].flags);
    }
}

static void a_card_that_cannot_be_read_is_named(void **state)
{
    add_card(*state, 0, 30);
    add_card(*state, 1, 30);
    sim_write(*state, "/levelzero/0/denied", "%d", JT_ZES_ERROR_INSUFFICIENT_PERMISSIONS);

    struct measurement run = begin(*state, "levelzero", 0);
    struct jtap_span *span = end_after(*state, run, 2);

    assert_contains(reason_for(run.meter, "gpu/0"), "denies this user");
    assert_int_equal(source_named(run.meter, "levelzero")->error, EACCES);
    assert_domain(span, "gpu", 960, JTAP_FLAG_PARTIAL);
}

static void a_suspended_card_is_not_woken(void **state)
{
    const char *address = add_card(*state, 0, 30);

    sim_gpu_set_asleep(*state, address, false);

    struct measurement run = begin(*state, "levelzero", 0);

    sim_run(*state, 5);
    sim_gpu_set_asleep(*state, address, true);

    struct jtap_span *span = end_after(*state, run, 5);

    assert_domain(span, "gpu/0", 5 * 480, 0);
    assert_contains(reason_for(open_meter(*state, NULL), "gpu/0"), "suspended");
}

/* With the library out of use, only /sys can say that a card has two tiles. */
static void tiles_are_counted_without_the_library(void **state)
{
    const char *first = sim_gpu_device(*state, SIM_GPU_I915, "0000:18:00.0");
    const char *second = sim_gpu_device(*state, SIM_GPU_XE, "0000:28:00.0");

    sim_gpu_device(*state, SIM_GPU_XE, "0000:38:00.0");
    sim_write(*state, sim_path(*state, "%s/drm/card1/gt/gt1/id", first), "1\n");
    sim_write(*state, sim_path(*state, "%s/tile1/gt1/id", second), "1\n");
    setenv("ZE_AFFINITY_MASK", "1,4", 1);
    assert_string_equal(domain_names(open_meter(*state, NULL)), "gpu/0 gpu/2");
}

static void without_sys_the_librarys_list_serves(void **state)
{
    const char *const addresses[] = {"0000:00:02.0", "0000:03:00.0"};

    for (unsigned i = 0; i < 2; i++) {
        const struct sim_sensor_spec spec = {.parts = {sim_part_new(*state, addresses[i], 90 + i)},
                                             .period_ns = JT_MILLISECOND,
                                             .unit = 1e-6};

        sim_write(*state, sim_path(*state, "/levelzero/%u/address", i), "%s", addresses[i]);
        sim_sensor_file(*state, sim_path(*state, "/levelzero/%u/package", i),
                        sim_sensor_new(*state, &spec), 1);
    }

    struct measurement run = begin(*state, "levelzero", 0);
    struct jtap_span *span = end_after(*state, run, 10);

    assert_string_equal(domain_names(run.meter), "gpu gpu/0");
    assert_domain(span, "gpu/0", 910, 0);
}

/* Card 0 has the telemetry's 32 bits of 2^-14 J, and card 1 the driver's 64 bits. */
static void a_battlemages_counter_wraps(void **state)
{
    for (unsigned i = 0; i < 2; i++) {
        const char *address = sim_path(*state, "0000:0%u:00.0", i + 3);
        const struct sim_sensor_spec spec = {.parts = {sim_part_new(*state, address, 190)},
                                             .period_ns = JT_MILLISECOND,
                                             .unit = 1.0 / 16384,
                                             .modulus = i == 0 ? UINT64_C(1) << 32 : 0,
                                             .start = (UINT64_C(1) << 32) - UINT64_C(1000) * 16384};

        sim_gpu_device(*state, SIM_GPU_XE, address);
        sim_write(*state, sim_path(*state, "/levelzero/%u/address", i), "%s", address);
        sim_write(*state, sim_path(*state, "/levelzero/%u/limit", i), "190000");
        sim_sensor_file(*state, sim_path(*state, "/levelzero/%u/card", i),
                        sim_sensor_new(*state, &spec), 1e6L / 16384);
    }

    struct jtap_span *span = end_after(*state, begin(*state, "levelzero", 0), 10);

    for (unsigned i = 0; i < 2; i++) {
        const struct jtap_energy *energy = energy_of(span, sim_path(*state, "gpu/%u", i));

        assert_near(energy->joules, 1900, 1);
        assert_int_equal(energy->flags, 0);
    }
}

static void cards_beyond_the_librarys_list_are_named(void **state)
{
    add_card(*state, 0, 30);
    for (unsigned i = 1; i <= 64; i++)
        sim_gpu_device(*state, SIM_GPU_XE, sim_path(*state, "0001:%02x:00.0", i));

    struct jtap_meter *meter = open_meter(*state, &(struct jtap_options){.sources = "levelzero"});

    assert_contains(reason_for(meter, "gpu/64"), "does not give");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(tiles_and_package_are_not_added_to_the_card),
        gpu_test(the_affinity_mask_names_tiles_or_cards),
        gpu_test(a_card_that_cannot_be_read_is_named),
        gpu_test(a_suspended_card_is_not_woken),
        gpu_test(tiles_are_counted_without_the_library),
        gpu_test(cards_beyond_the_librarys_list_are_named),
        gpu_test(a_battlemages_counter_wraps),
        gpu_test(without_sys_the_librarys_list_serves),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Telling dies that mirror one counter from independent ones, while the counters move. */
#include "library/sources/common/rapl.h"
#include "support/check.h"

#include <errno.h>
#include <stdio.h>

static const uint64_t modulus = 256000001;

/* A counter of microjoules that is updated every millisecond. */
struct die {
    uint64_t start;
    uint64_t watts;
    uint64_t phase_us; /* of its updates */
    uint64_t late_us;  /* each new value shows this long after its update */
    bool flickers;     /* is empty for a while at each update, like a file being rewritten */
};

struct package {
    struct jt_built_in source;
    struct sim_machine *machine;
    uint64_t now_us;
    unsigned reads;
    char domains[256];
};

/* Time moves with the readings, so that no test depends on the real clock. */
static int read_die(struct jtap_probe *probe, void *handle, uint64_t *value)
{
    struct package *package = probe->state;
    const struct die *die = handle;

    package->now_us += 90;
    package->reads++;

    uint64_t shown_us = package->now_us - die->late_us;
    uint64_t age_us = (shown_us - die->phase_us) % 1000;

    *value = (die->start + (shown_us - age_us) * die->watts) % modulus;
    return die->flickers && age_us < 300 ? -ENODATA : 0;
}

static int note_domain(struct jtap_probe *probe, const struct jtap_channel_spec *spec)
{
    struct package *package = probe->state;
    size_t used = strlen(package->domains);

    snprintf(package->domains + used, sizeof package->domains - used, "%s%s", used ? " " : "",
             spec->domain);
    return 0;
}

/* Discovery, 20 ms after the counters started. */
static struct package *discover(struct sim_machine *machine, struct die *dies, size_t count)
{
    struct package *package = sim_alloc(machine, sizeof *package);
    struct jt_rapl_counter *counters = sim_alloc(machine, count * sizeof *counters);

    package->source.probe = (struct jtap_probe){.state = package, .add_channel = note_domain};
    package->machine = machine;
    package->now_us = 20000;
    for (unsigned i = 0; i < count; i++)
        counters[i] = (struct jt_rapl_counter){
            .spec = {.name = "die", .handle = &dies[i], .scale_den = 1000000, .modulus = modulus},
            .die = i,
        };
    jt_rapl_add(&package->source.probe, counters, count, read_die);
    assert_false(package->source.arena.exhausted);
    assert_int_equal(package->source.refusal, 0);
    jt_arena_free(&package->source.arena);
    return package;
}

static const char *domains_of(struct sim_machine *machine, struct die first, struct die second)
{
    return discover(machine, (struct die[]){first, second}, 2)->domains;
}

static const char mirrored[] = "cpu/0 cpu/0", independent[] = "cpu/0/die0 cpu/0/die1";

static void mirrors_may_be_updated_a_moment_apart(void **state)
{
    for (int trial = 0; trial < 20; trial++) {
        struct die first = {.start = (uint64_t)sim_random(*state, 0, (double)modulus),
                            .watts = (uint64_t)sim_random(*state, 1, 400),
                            .flickers = trial % 2};
        struct die second = first;

        second.phase_us = (uint64_t)sim_random(*state, 0, 1000);
        second.late_us = (uint64_t)sim_random(*state, 0, 1000);
        second.flickers = false;
        assert_string_equal(domains_of(*state, first, second), mirrored);
    }
}

static void mirrors_may_be_on_either_side_of_a_wrap(void **state)
{
    struct die first = {.start = modulus - UINT64_C(68) * 20000, .watts = 68}, second = first;

    second.late_us = 900;
    assert_string_equal(domains_of(*state, first, second), mirrored);
}

static void dies_that_start_together_and_part_are_independent(void **state)
{
    assert_string_equal(domains_of(*state, (struct die){.watts = 68}, (struct die){.watts = 55}),
                        independent);
}

static void close_dies_at_equal_power_are_independent(void **state)
{
    struct die first = {.watts = 68}, second = {.start = 1000000, .watts = 68};

    assert_string_equal(domains_of(*state, first, second), independent);
}

static void counters_at_zero_are_no_evidence(void **state)
{
    assert_string_equal(domains_of(*state, (struct die){0}, (struct die){0}), independent);
}

static void distant_counters_need_no_wait(void **state)
{
    struct die dies[] = {{.watts = 68}, {.start = 100000000, .watts = 68}};
    const struct package *package = discover(*state, dies, JT_COUNT(dies));

    assert_string_equal(package->domains, independent);
    assert_int_equal(package->reads, 3);
}

static void four_dies_may_be_two_pairs(void **state)
{
    struct die even = {.watts = 68}, odd = {.start = 100000000, .watts = 50};

    assert_string_equal(discover(*state, (struct die[]){even, odd, even, odd}, 4)->domains,
                        "cpu/0/die0 cpu/0/die1 cpu/0/die0 cpu/0/die1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(mirrors_may_be_updated_a_moment_apart),
        machine_test(mirrors_may_be_on_either_side_of_a_wrap),
        machine_test(dies_that_start_together_and_part_are_independent),
        machine_test(close_dies_at_equal_power_are_independent),
        machine_test(counters_at_zero_are_no_evidence),
        machine_test(distant_counters_need_no_wait),
        machine_test(four_dies_may_be_two_pairs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

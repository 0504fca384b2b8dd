/* A result on its way to another process. */
#include "fuzz.h"
#include "machines.h"

#include "library/result/serial.h"

#include <stdlib.h>

struct sent {
    struct jt_wire wire;
    char *json;
};

/* Of 2 s at 310 W, with something in every part that a result has. */
static struct sent send_full_result(struct sim_machine *machine)
{
    struct jt_function functions[] = {{.name = "solver"},
                                      {"main", "/bin/solver", 0.5, 0.75, JTAP_FLAG_FITTED}};
    struct jt_stack_cost stacks[] = {{.caller = JT_NO_CALLER}, {.caller = 0, .function = 1}};
    struct jt_profile profile = {.domain = "cpu",
                                 .joules = 200,
                                 .hertz = 99,
                                 .functions = functions,
                                 .function_count = 2,
                                 .stacks = stacks,
                                 .stack_count = 2};
    struct recording recording = recording_begin(machine, node_new(machine, 0.05).meter,
                                                 (const char *const[]){"sim:spare", NULL});
    struct jt_arena arena = {0};
    struct sent sent = {0};

    stacks[1].self = (struct jt_cost){
        .samples = 5, .cpu_seconds = 5.0 / 99, .joules = 150, .watt_seconds = 5, .seconds = 1};
    run_with_regions(&recording, 20);
    recording_end(&recording);

    struct jt_walk *walk = open_walk(recording.path, (struct jt_walk_options){0});
    struct jt_summary result = *summary_of(walk);

    assert_true(result.regions.count == 2 && result.channel_count == 1);
    result.profile = &profile;
    result.exit_status = JT_STILL_RUNNING;
    result.attribution = (struct jt_attribution){.known = true, .joules = 20, .others_joules = 600};
    jt_summary_add_job(&result, &arena, 4, 1, "srun jouletap run");
    jt_wire_summary(&sent.wire, &result);
    assert_false(sent.wire.failed);
    sent.json = json_of(&result);
    jt_arena_free(&arena);
    jt_walk_close(walk);
    recording_free(&recording);
    return sent;
}

static struct jt_summary receive(const struct jt_wire *sent, struct jt_arena *arena)
{
    struct jt_wire wire = {.bytes = sent->bytes, .size = sent->at, .arena = arena};
    struct jt_summary result;

    jt_wire_summary(&wire, &result);
    assert_true(!wire.failed && wire.at == wire.size);
    return result;
}

static void a_result_arrives_with_the_same_json(void **state)
{
    struct jt_arena arena = {0};
    struct sent sent = send_full_result(*state);
    struct jt_summary result = receive(&sent.wire, &arena);
    char *json = json_of(&result);

    assert_bounds(&result.total.energy, 620);
    assert_string_equal(json, sent.json);
    free(json);
    free(sent.json);
    free(sent.wire.bytes);
    jt_arena_free(&arena);
}

static void one_without_figures_is_small_and_its_total_unknown(void **state)
{
    struct jt_arena arena = {0};
    struct jt_wire wire = {0};

    (void)state;
    jt_wire_summary(&wire, &(struct jt_summary){.host = "n1"});

    struct jt_summary result = receive(&wire, &arena);

    assert_in_range(wire.at, 1, 32);
    assert_string_equal(result.host, "n1");
    assert_true(isnan(result.total.energy.joules));
    assert_true(read_as_result(wire.bytes, wire.at));
    free(wire.bytes);
    jt_arena_free(&arena);
}

static void text_that_may_be_missing_is_not_relied_on(void **state)
{
    static const char *const bases[] = {"components", "estimate", "node", "none", "mixed"};

    (void)state;
    for (size_t i = 0; i < JT_COUNT(bases) * (JTAP_METHOD_MODEL + 1); i++) {
        struct jt_domain_result bare = {.info.name = bases[i % JT_COUNT(bases)],
                                        .info.method = (enum jtap_method)(i / JT_COUNT(bases))};
        struct jt_wire wire = {0};

        jt_wire_summary(&wire,
                        &(struct jt_summary){.total = bare, .domains = &bare, .domain_count = 1});
        assert_true(read_as_result(wire.bytes, wire.at));
        free(wire.bytes);
    }
}

static void one_that_is_cut_short_or_of_another_layout_is_refused(void **state)
{
    struct sent sent = send_full_result(*state);

    for (size_t size = 0; size < sent.wire.at; size++)
        assert_false(read_as_result(sent.wire.bytes, size));
    sent.wire.bytes[0]++;
    assert_false(read_as_result(sent.wire.bytes, sent.wire.at));
    free(sent.json);
    free(sent.wire.bytes);
}

static void nonsense_does_no_harm(void **state)
{
    const size_t rounds = 1000;
    struct sent sent = send_full_result(*state);
    size_t readable = 0;

    for (size_t round = 0; round < rounds; round++) {
        unsigned char *byte = &sent.wire.bytes[(size_t)sim_random(*state, 0, (double)sent.wire.at)];
        unsigned char kept = *byte;

        *byte = (unsigned char)sim_random(*state, 0, 256);
        readable += read_as_result(sent.wire.bytes, sent.wire.at);
        *byte = kept;
    }
    /* Both the refusals and what lies behind them were reached. */
    assert_in_range(readable, 20, rounds - 20);
    free(sent.json);
    free(sent.wire.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_result_arrives_with_the_same_json),
        cmocka_unit_test(one_without_figures_is_small_and_its_total_unknown),
        cmocka_unit_test(text_that_may_be_missing_is_not_relied_on),
        machine_test(one_that_is_cut_short_or_of_another_layout_is_refused),
        machine_test(nonsense_does_no_harm),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

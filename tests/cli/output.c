/* Numbers, text and the table, for results that are made up on the spot. */
#include "library/base/text.h"
#include "library/model/profile.h"
#include "output/formats.h"
#include "output/number.h"
#include "support/check.h"

#include <errno.h>
#include <stdlib.h>

static struct jt_arena arena;

static int free_arena(void **state)
{
    (void)state;
    jt_arena_free(&arena);
    return 0;
}

static void a_figure_ends_where_its_bound_does(void **state)
{
    static const struct {
        double value, bound;
        const char *figure, *margin;
    } cases[] = {
        {1760.7312, 0.4, "1760.7", "0.4"},
        {1760.7312, 0.31, "1760.7", "0.4"},
        {1760.7312, 0.112, "1760.73", "0.12"},
        {1760.7312, 270, "1800", "300"},
        {1760.7312, 1e-9, "1760.73", "0.01"},
        {999.96, 0.5, "1000.0", "0.5"},
        {0.00001, 0.6, "0.0", "0.6"},
        {-0.00001, 0.6, "0.0", "0.6"},
        {261.5, 1912, "300", "2000"},
        {1416, 3600, "1400", "4000"},
        {0, 400, "0", "400"},
        {0, 0, "0", "0"},
        {2.5, NAN, "2.50000", "?"},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        assert_string_equal(jt_number_within(&arena, cases[i].value, cases[i].bound, 6),
                            cases[i].figure);
        assert_string_equal(jt_number_bound(&arena, cases[i].value, cases[i].bound, 6),
                            cases[i].margin);
    }
}

static void a_skewed_interval_is_shown_by_its_ends(void **state)
{
    static const struct {
        struct jt_amount amount;
        const char *words;
    } cases[] = {
        {{108, 432, 345.6}, "110 (20 to 540)"},
        {{250, 1000, 800}, "250 (50 to 1250)"},
        {{0.25, 1, 0.8}, "0.25 (0.05 to 1.25)"},
        {{10100, 402, 320}, "10100 (10010 to 10510)"},
        {{108, 134, 26}, "110 (0 to 250)"},
        {{-108, 432, -345.6}, "-110 (-540 to -20)"}, /* at a negative price */
        {{0.0074, 20.4539, 20.4465}, "0.0074 (0 to 21)"},
        {{0.046, 7.595, 7.549}, "0.046 (0 to 7.7)"},
        {{108, 2, 0}, "108 +/- 2"},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(cases); i++)
        assert_string_equal(jt_number_amount(&arena, cases[i].amount, 6, "+/-"), cases[i].words);
}

static double log_uniform(unsigned short *seed)
{
    double value = 1 + 9 * erand48(seed);

    for (long decades = nrand48(seed) % 14; decades > 0; decades--)
        value *= 10;
    return value * 1e-7;
}

static void rounding_never_narrows_the_bound_nor_leaves_it(void **state)
{
    unsigned short seed[3] = {1, 2, 3};

    for (int i = 0; i < 5000; i++) {
        double value = log_uniform(seed), bound = log_uniform(seed);
        double figure = strtod(jt_number_within(&arena, value, bound, 6), NULL);
        double margin = strtod(jt_number_bound(&arena, value, bound, 6), NULL);

        assert_true(margin >= bound * (1 - 1e-5));
        assert_true(margin <= 1.5 * bound + 2e-5 * value);
        assert_near(figure, value, margin / 2);
        free_arena(state);
    }
}

static void times_and_sizes_take_a_fitting_unit(void **state)
{
    (void)state;
    assert_string_equal(jt_number_seconds(&arena, 0.00123, 4), "1.2 ms");
    assert_string_equal(jt_number_seconds(&arena, 0.9996, 3), "1.00 s");
    assert_string_equal(jt_number_seconds(&arena, 8.0031, 4), "8.003 s");
    assert_string_equal(jt_number_seconds(&arena, 725, 4), "12 min 05 s");
    assert_string_equal(jt_number_seconds(&arena, 3599.7, 4), "1 h 00 min 00 s");
    assert_string_equal(jt_number_bytes(&arena, 1023), "1023 B");
    assert_string_equal(jt_number_bytes(&arena, 1536), "1.50 KiB");
    assert_string_equal(jt_number_bytes(&arena, 1048575), "1.00 MiB");
}

static void only_well_formed_harmless_text_is_drawn(void **state)
{
    static const char *const cases[][2] = {
        {"é 日 \xf0\x9f\x94\x8b", "é 日 \xf0\x9f\x94\x8b"},
        {"\033[2J\x7f", "\\x1b[2J\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},                   /* CSI */
        {"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},          /* line separator */
        {"\xc0\xaf", "\\xc0\\xaf"},                   /* overlong */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* surrogate */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past the last character */
        {"\xe6\x97", "\\xe6\\x97"},                   /* cut short */
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(cases); i++)
        assert_string_equal(jt_text_printable(&arena, cases[i][0], true), cases[i][1]);
    assert_string_equal(jt_text_printable(&arena, "é", false), "\\xc3\\xa9");
    assert_int_equal(jt_text_width("aé日", strlen("aé日")), 4);
    assert_int_equal(jt_text_width("ก\u0e34⌚", strlen("ก\u0e34⌚")), 3);
}

static void a_command_is_quoted_and_cut_between_characters(void **state)
{
    char echo[] = "echo", empty[] = "", quote[] = "it's", wide[] = "日本語";

    (void)state;
    assert_string_equal(jt_text_command(&arena, (char *[]){echo, empty, quote, NULL}, 60),
                        "echo '' 'it'\\''s'");
    assert_string_equal(jt_text_command(&arena, (char *[]){echo, wide, NULL}, 10), "echo '日...");
}

/* ---- Whole tables --------------------------------------------------------------------------- */

static struct jt_domain_result result(const char *name, enum jtap_method method, double joules,
                                      unsigned flags)
{
    return (struct jt_domain_result){.info = {.name = name, .covers = name, .method = method},
                                     .energy = {.joules = joules,
                                                .plus_minus = 0.5,
                                                .watts = joules / 10,
                                                .peak_watts = NAN,
                                                .seconds = 10,
                                                .method = method,
                                                .flags = flags}};
}

static struct jt_summary summary_of(const char *basis, const char *covers, double joules,
                                    unsigned flags)
{
    static char name[] = "work", *command[] = {name, NULL};
    struct jt_summary summary = {.command = command,
                                 .seconds = 10,
                                 .total = result(basis, JTAP_METHOD_SUM, joules, flags),
                                 .activity = {.cpus = 1}};

    summary.total.info.covers = covers;
    return summary;
}

static struct jt_domain_result *add(struct jt_summary *summary, const char *name,
                                    enum jtap_method method, double joules, unsigned flags)
{
    summary->domains =
        jt_arena_grow(&arena, summary->domains, summary->domain_count, sizeof *summary->domains);
    summary->domains[summary->domain_count] = result(name, method, joules, flags);
    return &summary->domains[summary->domain_count++];
}

static const char *table_within(size_t columns, const struct jt_summary *summary, bool all)
{
    enum {
        ROOM = 8000
    };
    char *text = jt_arena_alloc(&arena, ROOM);
    struct jt_page page = {
        .stream = fmemopen(text, ROOM, "w"), .arena = &arena, .columns = columns};

    jt_summary_text(&page, summary, all ? JT_DETAIL_ALL : JT_DETAIL_BRIEF);
    fclose(page.stream);
    return text;
}

static const char *table_of(const struct jt_summary *summary, bool all)
{
    return table_within(0, summary, all);
}

static struct jt_summary two_sockets(void)
{
    struct jt_summary summary = summary_of("components", "cpu,mem", 440, 0);

    add(&summary, "cpu", JTAP_METHOD_SUM, 400, 0);
    add(&summary, "cpu/0", JTAP_METHOD_COUNTER, 200, 0);
    add(&summary, "cpu/1", JTAP_METHOD_COUNTER, 200, 0);
    add(&summary, "mem", JTAP_METHOD_COUNTER, 40, 0);
    summary.attribution = (struct jt_attribution){.known = true,
                                                  .joules = 110.04,
                                                  .idle_joules = 200,
                                                  .others_joules = 129.96,
                                                  .idle_origin = JT_IDLE_GIVEN};
    return summary;
}

static void the_answer_comes_first_and_each_doubt_takes_a_line(void **state)
{
    struct jt_summary summary = two_sockets();

    (void)state;
    summary.total.energy.flags = JTAP_FLAG_COARSE;
    summary.attribution.crowded = true;
    assert_string_equal(
        table_of(&summary, false),
        "\n"
        "work ran for 10.00 s\n"
        "  total           440.0 +/- 0.5 J   44.00 W   coarse; cpu + mem\n"
        "  this command   ~110           J             25 %, modelled\n"
        "\n"
        "  cpu             400.0 +/- 0.5 J   40.00 W\n"
        "  mem              40.0 +/- 0.5 J    4.00 W\n"
        "\n"
        "  coarse  fewer than ten sensor updates; a longer run gives a tighter bound\n"
        "  busy    background work used much of the machine, so the share is less sure\n");
    assert_contains(table_of(&summary, true), "  background     ~130           J             30 %");
    assert_contains(table_of(&summary, true), "  |- cpu/0 ");
    assert_contains(table_of(&summary, true), "  peak memory ");
}

static void a_share_ends_no_later_than_its_total(void **state)
{
    struct jt_summary summary = two_sockets();

    (void)state;
    summary.total.energy.plus_minus = 40;
    summary.attribution.joules = 123.4;
    assert_contains(table_of(&summary, false), "  this command   ~120 ");
}

static void a_dwarfed_figure_is_left_out_or_shown_by_its_upper_end(void **state)
{
    struct jt_summary summary = summary_of("node", "node", 200, 0);

    (void)state;
    add(&summary, "other", JTAP_METHOD_SUM, 70, 0)->energy.plus_minus = 990;
    assert_null(strstr(table_of(&summary, false), "other"));
    assert_contains(table_of(&summary, true), "  other   < 1100 ");
    summary.domains->energy.flags = JTAP_FLAG_GAP;
    assert_contains(table_of(&summary, false), "  other   < 1100 ");
    summary.total.energy.plus_minus = 230;
    assert_contains(table_of(&summary, false), "  total    < 500 J   node\n");
}

static void a_total_that_is_only_an_upper_end_says_why_and_its_share_has_one_digit(void **state)
{
    struct jt_summary summary = two_sockets();

    (void)state;
    summary.total.energy.plus_minus = 500;
    summary.total.energy.skew = 60;
    summary.attribution.joules = 234.5;
    assert_contains(table_of(&summary, false), "  total          < 1000 ");
    assert_contains(table_of(&summary, false), "  this command     ~200 ");
    assert_contains(table_of(&summary, false), "  unsure  too short for the sensor");
}

static void a_dwarfed_figure_stays_so_in_any_unit(void **state)
{
    (void)state;
    for (int i = 1; i < 1000; i++)
        assert_true(jt_is_dwarfed(jt_amount_times((struct jt_amount){1, 5, 4}, 1.0 / i)));
}

static struct jt_summary an_estimate(void)
{
    struct jt_summary summary = summary_of("estimate", "estimate", 20, JTAP_FLAG_ESTIMATED);

    summary.total.energy.plus_minus = 60;
    summary.total.energy.skew = 50;
    return summary;
}

static void an_estimate_s_regions_have_their_range_and_repeat_nothing(void **state)
{
    struct jt_summary summary = an_estimate();
    struct jt_region_result region = {
        .name = "solve", .calls = 1, .seconds = 10, .work = 1000, .unit = "sweep"};

    (void)state;
    region.total.energy = summary.total.energy;
    region.total.energy.flags |= JTAP_FLAG_COARSE;
    summary.regions = (struct jt_regions){.list = &region, .count = 1};
    summary.regions.outside.name = "outside regions";
    assert_contains(table_of(&summary, false), " ~20 (10 to 80) J     100 %  ~20 mJ/sweep\n");
    assert_contains(table_of(&summary, true), " ~20 (10 to 80) mJ/sweep  coarse, estimated\n");
}

/* One function has `joules` of the total, and the rest was not sampled. */
static const char *profile_of(struct jt_summary summary, double joules, double plus_minus, bool all)
{
    struct jt_function function = {.name = "f", .module = "m", .self_plus_minus = plus_minus};
    struct jt_stack_cost stack = {.caller = JT_NO_CALLER, .self = {.joules = joules, .samples = 1}};
    struct jt_profile profile = {.domain = "total",
                                 .joules = summary.total.energy.joules,
                                 .flags = summary.total.energy.flags,
                                 .functions = &function,
                                 .function_count = 1,
                                 .stacks = &stack,
                                 .stack_count = 1};

    summary.profile = &profile;
    return table_of(&summary, all);
}

static void a_function_is_shown_as_other_parts_are(void **state)
{
    (void)state;
    assert_contains(profile_of(two_sockets(), 123.4, 30, false), " 120 +/- 30 ");
    assert_contains(profile_of(two_sockets(), 12.3, 30, false), " < 50 ");
    assert_contains(profile_of(two_sockets(), 12.3, 30, true), " 12 (0 to 43) ");
    assert_contains(profile_of(two_sockets(), 400, 400, false), " 400 (0 to 450) ");
    assert_contains(profile_of(an_estimate(), 10, 30, false), " ~10 (5 to 40) ");
}

static void a_narrow_terminal_gets_the_remark_on_the_next_line(void **state)
{
    struct jt_summary summary = two_sockets();

    (void)state;
    assert_contains(table_within(50, &summary, false),
                    "  total           440.0 +/- 0.5 J   44.00 W\n"
                    "      cpu + mem\n");
    assert_contains(table_within(55, &summary, false), "44.00 W   cpu + mem\n");
}

static void many_siblings_are_cut_to_the_largest_and_the_troubled(void **state)
{
    struct jt_summary summary = summary_of("components", "gpu", 828, 0);

    (void)state;
    add(&summary, "gpu", JTAP_METHOD_SUM, 828, 0);
    for (int i = 0; i < 8; i++) {
        add(&summary, jt_text(&arena, "gpu/%d", i), JTAP_METHOD_COUNTER, 100 + i,
            i == 1 ? JTAP_FLAG_GAP : 0);
        if (i == 0 || i == 7)
            add(&summary, jt_text(&arena, "gpu/%d/pkg", i), JTAP_METHOD_COUNTER, 50, 0);
    }
    for (int i = 0; i < 30; i++)
        add(&summary, jt_text(&arena, "sensor/r%d", i), JTAP_METHOD_INTEGRATED,
            i < 22 ? i : (double)NAN, i < 22 ? 0 : JTAP_FLAG_STUCK);

    assert_contains(table_of(&summary, false),
                    "  total        828.0 +/- 0.5 J   82.80 W   gpu\n"
                    "  gpu/1        101.0 +/- 0.5 J   10.10 W   gap\n"
                    "  sensor/r19    19.0 +/- 0.5 J    1.90 W   not in the total\n"
                    "  sensor/r20    20.0 +/- 0.5 J    2.00 W   not in the total\n"
                    "  sensor/r21    21.0 +/- 0.5 J    2.10 W   not in the total\n"
                    "  27 more under sensor/ (see --all)\n\n");
    for (size_t i = 0; i < summary.domain_count; i++)
        assert_contains(table_of(&summary, true),
                        jt_text(&arena, "%s ", summary.domains[i].info.name));
}

static void an_estimate_and_a_measured_gpu_are_shown_apart(void **state)
{
    struct jt_summary summary = summary_of("estimate", "estimate,gpu", 500, JTAP_FLAG_ESTIMATED);

    (void)state;
    add(&summary, "gpu", JTAP_METHOD_SUM, 400, 0);
    add(&summary, "gpu/0", JTAP_METHOD_COUNTER, 400, 0);
    add(&summary, "estimate", JTAP_METHOD_MODEL, 100, JTAP_FLAG_ESTIMATED);
    assert_contains(
        table_of(&summary, false),
        "  total      ~500.0 (499.5 to 500.5) J   ~50.00 W   estimated; estimate + gpu\n"
        "  gpu/0       400.0 +/- 0.5          J    40.00 W\n"
        "  estimate   ~100.0 (99.5 to 100.5)  J   ~10.00 W   estimated\n");

    struct jtap_energy *total = &summary.total.energy, *estimate = &summary.domains[2].energy;

    estimate->plus_minus = 400;
    total->plus_minus = 400.5;
    total->skew = estimate->skew = 320;
    assert_contains(table_of(&summary, false),
                    "  total      ~500   (410 to 910) J   ~50    W   estimated; estimate + gpu\n"
                    "  gpu/0       400.0 +/- 0.5      J    40.00 W\n"
                    "  estimate   ~100   (20 to 500)  J   ~10    W   estimated\n");
}

static void a_sensor_for_several_parts_says_so(void **state)
{
    struct jt_summary summary = summary_of("components", "gpu", 400, 0);

    (void)state;
    add(&summary, "gpu/1", JTAP_METHOD_COUNTER, 400, JTAP_FLAG_SHARED)->info.covers = "gpu/0,gpu/1";
    assert_contains(table_of(&summary, false), " W   shared; one sensor for gpu/0 + gpu/1\n");
}

static void one_sensor_gets_one_row(void **state)
{
    struct jt_summary summary = summary_of("components", "cpu", 400, 0);

    (void)state;
    add(&summary, "cpu/0", JTAP_METHOD_COUNTER, 400, 0);
    assert_null(strstr(table_of(&summary, false), "cpu/0"));
    add(&summary, "gpu/0", JTAP_METHOD_COUNTER, 90, 0)->info.covers = "gpu/0,gpu/1";
    add(&summary, "gpu/1", JTAP_METHOD_COUNTER, 90, 0)->info.covers = "gpu/0,gpu/1";
    assert_contains(table_of(&summary, true), "one sensor for gpu/0 + gpu/1\n\n");
    assert_null(strstr(table_of(&summary, true), "  gpu/1 "));
}

static void unreadable_parts_are_named_with_their_reason(void **state)
{
    struct jt_summary summary = summary_of("components", "cpu", 100, JTAP_FLAG_PARTIAL);

    (void)state;
    add(&summary, "gpu/0", JTAP_METHOD_NONE, NAN, 0)->info.reason = "no driver";
    add(&summary, "gpu/1", JTAP_METHOD_NONE, NAN, 0)->info.reason = "no driver";
    add(&summary, "gpu/2", JTAP_METHOD_NONE, NAN, 0)->info.reason = "lost";
    assert_contains(table_of(&summary, false), "  unreadable  gpu/0, gpu/1: no driver\n"
                                               "  unreadable  gpu/2: lost\n");
}

static void a_denied_source_is_mentioned_unless_all_is_measured(void **state)
{
    struct jt_summary summary = summary_of("node", "node", 100, 0);

    (void)state;
    summary.sources = &(struct jtap_source_info){
        .name = "occ", .reason = "/sys/x is locked", .remedy = "unlock", .error = EACCES};
    summary.source_count = 1;
    add(&summary, "node", JTAP_METHOD_COUNTER, 100, 0);
    assert_contains(table_of(&summary, false), "occ: /sys/x is locked; to allow it: unlock\n");
    add(&summary, "cpu", JTAP_METHOD_COUNTER, 50, 0);
    assert_null(strstr(table_of(&summary, false), "denied"));
}

static void a_peak_is_shown_where_the_load_varied(void **state)
{
    struct jt_summary summary = summary_of("components", "cpu,mem", 2e6, 0);

    (void)state;
    add(&summary, "cpu", JTAP_METHOD_COUNTER, 1.5e6, 0)->energy.peak_watts = 312345;
    add(&summary, "mem", JTAP_METHOD_COUNTER, 0.5e6, 0)->energy.peak_watts = 50100;
    assert_contains(table_of(&summary, false),
                    "  cpu     1500.00  +/- 0.01  kJ   150.0  kW  peak 312 kW\n"
                    "  mem      500.000 +/- 0.001 kJ    50.00 kW\n");
}

static void a_source_that_timed_out_explains_a_partial_total(void **state)
{
    struct jt_summary summary = summary_of("components", "cpu", 100, JTAP_FLAG_PARTIAL);

    (void)state;
    summary.sources = &(struct jtap_source_info){
        .name = "nvml", .reason = "it did not answer within 5000 ms", .error = ETIMEDOUT};
    summary.source_count = 1;
    add(&summary, "cpu", JTAP_METHOD_COUNTER, 100, 0);
    assert_contains(table_of(&summary, false),
                    "timed out  nvml: it did not answer within 5000 ms\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_figure_ends_where_its_bound_does),
        cmocka_unit_test(rounding_never_narrows_the_bound_nor_leaves_it),
        cmocka_unit_test(a_skewed_interval_is_shown_by_its_ends),
        cmocka_unit_test(times_and_sizes_take_a_fitting_unit),
        cmocka_unit_test(only_well_formed_harmless_text_is_drawn),
        cmocka_unit_test(a_command_is_quoted_and_cut_between_characters),
        cmocka_unit_test(the_answer_comes_first_and_each_doubt_takes_a_line),
        cmocka_unit_test(a_share_ends_no_later_than_its_total),
        cmocka_unit_test(a_dwarfed_figure_is_left_out_or_shown_by_its_upper_end),
        cmocka_unit_test(a_total_that_is_only_an_upper_end_says_why_and_its_share_has_one_digit),
        cmocka_unit_test(a_dwarfed_figure_stays_so_in_any_unit),
        cmocka_unit_test(an_estimate_s_regions_have_their_range_and_repeat_nothing),
        cmocka_unit_test(a_function_is_shown_as_other_parts_are),
        cmocka_unit_test(a_narrow_terminal_gets_the_remark_on_the_next_line),
        cmocka_unit_test(one_sensor_gets_one_row),
        cmocka_unit_test(many_siblings_are_cut_to_the_largest_and_the_troubled),
        cmocka_unit_test(an_estimate_and_a_measured_gpu_are_shown_apart),
        cmocka_unit_test(a_sensor_for_several_parts_says_so),
        cmocka_unit_test(unreadable_parts_are_named_with_their_reason),
        cmocka_unit_test(a_denied_source_is_mentioned_unless_all_is_measured),
        cmocka_unit_test(a_peak_is_shown_where_the_load_varied),
        cmocka_unit_test(a_source_that_timed_out_explains_a_partial_total),
    };

    return cmocka_run_group_tests(tests, NULL, free_arena);
}

/* The page's size and safety, for the worst results that can be made up. */
#include "library/base/text.h"
#include "library/model/profile.h"
#include "output/html/html.h"
#include "support/check.h"

#include <stdlib.h>

enum {
    GPUS = 16,
    DOMAINS = GPUS + 200,
    REGIONS = 4000,
    FUNCTIONS = 5000,
    STACKS = 30000,
    STEPS = 16384,
    STEP_NS = 1 << 30,
};

#define HOSTILE "</script><!--<script>\"'&\\\xff\x1b"

static struct jt_arena arena;
static struct jt_description description = {.interval_ns = STEP_NS};
static struct jt_summary summary;
static struct jt_history history;

static void *allocate(size_t count, size_t size)
{
    void *memory = jt_arena_alloc(&arena, count * size);

    assert_non_null(memory);
    return memory;
}

static double noise(void)
{
    static uint64_t seed;

    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(seed >> 40) / (1 << 24);
}

static struct jtap_energy some_energy(void)
{
    return (struct jtap_energy){
        .joules = 1e5 * noise(), .plus_minus = noise(), .watts = 50, .seconds = 100};
}

static void make_domains(void)
{
    static const struct jtap_channel_info channel = {.kind = JTAP_KIND_POWER};
    static const struct jtap_channel_info *channels = &channel;
    struct jt_tree *tree = &description.tree;
    size_t *tracks = allocate(DOMAINS, sizeof *tracks);

    tree->tracks = allocate(DOMAINS, sizeof *tree->tracks);
    tree->domains = allocate(DOMAINS, sizeof *tree->domains);
    summary.domains = allocate(DOMAINS, sizeof *summary.domains);
    tree->track_count = tree->domain_count = summary.domain_count = DOMAINS;
    for (size_t i = 0; i < DOMAINS; i++) {
        struct jtap_domain_info info = {
            .name = jt_text(&arena, "%s%zu", i < GPUS ? "gpu/" : "sensor/" HOSTILE, i),
            .method = JTAP_METHOD_COUNTER};

        tracks[i] = i;
        tree->tracks[i] = (struct jt_track){.channels = &channels, .channel_count = 1};
        tree->domains[i] = (struct jt_domain){.info = info, .terms = &tracks[i], .term_count = 1};
        summary.domains[i] = (struct jt_domain_result){info, some_energy()};
    }
    tree->total = (struct jt_domain){
        .info = {.name = "components", .covers = HOSTILE}, .terms = tracks, .term_count = GPUS};
    summary.total = (struct jt_domain_result){tree->total.info, some_energy()};
}

static void make_regions(void)
{
    static const char *warning = HOSTILE;
    struct jt_region_energy *domains = allocate(DOMAINS, sizeof *domains);
    char *name = allocate(1000, 1);

    memset(name, '<', 999);
    for (size_t i = 0; i < DOMAINS; i++)
        domains[i].energy = some_energy();
    summary.regions = (struct jt_regions){.list = allocate(REGIONS, sizeof *summary.regions.list),
                                          .count = REGIONS,
                                          .outside = {.domains = domains},
                                          .warnings = &warning,
                                          .warning_count = 1};
    for (uint32_t i = 0; i < REGIONS; i++)
        summary.regions.list[i] = (struct jt_region_result){.name = name,
                                                            .number = i,
                                                            .depth = i % 10,
                                                            .calls = 1000,
                                                            .seconds = 1,
                                                            .work = 1,
                                                            .unit = HOSTILE,
                                                            .total = {some_energy(), 1, 1, 0},
                                                            .domains = domains};
}

static void make_profile(void)
{
    static struct jt_profile profile = {
        .domain = "cpu", .joules = STACKS, .function_count = FUNCTIONS, .stack_count = STACKS};

    profile.functions = allocate(FUNCTIONS, sizeof *profile.functions);
    profile.stacks = allocate(STACKS, sizeof *profile.stacks);
    for (size_t i = 0; i < FUNCTIONS; i++)
        profile.functions[i] = (struct jt_function){
            .name = jt_text(&arena, "%s漢字%zu", summary.regions.list->name, i),
            .module = i ? HOSTILE : NULL};
    for (uint32_t i = 0; i < STACKS; i++)
        profile.stacks[i] = (struct jt_stack_cost){.caller = i ? i / 3 : JT_NO_CALLER,
                                                   .function = i ? 1 + i % (FUNCTIONS - 1) : 0,
                                                   .self = {1, 0.01, noise(), 1, 0.01}};
    summary.profile = &profile;
}

static void add(struct jt_item item)
{
    jt_history_add(&history, &item);
}

/* No two bins are alike, and all have gaps and peaks. */
static void make_history(void)
{
    double joules[DOMAINS + 1];

    assert_int_equal(jt_history_init(&history, &arena, &description), 0);
    for (int64_t step = 0; step < STEPS; step++) {
        int64_t from_ns = step * STEP_NS, to_ns = from_ns + STEP_NS;

        for (size_t i = 0; i <= DOMAINS; i++)
            joules[i] = noise() < 0.2 ? NAN : noise();
        add((struct jt_item){JT_STEP, .step = {from_ns, to_ns, joules, true}});
        for (size_t i = 0; i < description.series_count; i++)
            add((struct jt_item){JT_LEVEL, .level = {from_ns, to_ns, i, 1e9 * joules[i]}});
        for (int i = 0; i < 2; i++)
            add((struct jt_item){JT_SHARE, .share = {from_ns, to_ns, (uint32_t)(noise() * REGIONS),
                                                     1, STEP_NS / 2, joules}});
        for (int i = 0; step < JT_DRAWN_SLICES_MAX && i < 2; i++)
            add((struct jt_item){JT_TRACE, .trace = {.at_ns = from_ns + i * STEP_NS / 2,
                                                     .region = (uint32_t)(step % REGIONS),
                                                     .begins = i == 0}});
    }
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static char *page_of(bool all)
{
    char *page;
    size_t size;
    FILE *stream = open_memstream(&page, &size);

    assert_int_equal(jt_summary_html(stream, &summary, &history, all), 0);
    fclose(stream);
    return page;
}

static void the_worst_page_is_small_and_its_names_are_text(void **state)
{
    static char word[] = HOSTILE, *const command[] = {word, NULL};
    struct jt_series series[JT_HISTORY_LEVELS_MAX + 1];

    (void)state;
    for (size_t i = 0; i < JT_COUNT(series); i++)
        series[i] = (struct jt_series){.info = {.name = HOSTILE, .unit = HOSTILE}};
    description.series = series;
    description.series_count = JT_COUNT(series);
    summary = (struct jt_summary){.command = command, .host = HOSTILE, .seconds = 100};
    make_domains();
    make_regions();
    make_profile();
    make_history();

    char *page = page_of(false);

    /* The run's length decides the chart's part. Tables and names have their own limits. */
    assert_in_range(strlen(strstr(page, "<script id=\"data\"")), 1000000, 3000000);
    assert_in_range(strlen(page), 1000000, 9000000);
    assert_contains(page, "1900 more: the smaller regions");
    assert_contains(page, "no room for another 2000;");
    assert_contains(page, "smallest frames");
    assert_contains(page, "no room for all names");
    assert_contains(page, "\"crowded\":false");
    assert_int_equal(count_of(page, "<script"), 3);
    assert_int_equal(count_of(page, "</script"), 3);
    assert_int_equal(count_of(page, "<!--"), 0);
    assert_int_equal(count_of(page, "\x1b"), 0);
    for (const char *text = page; *text;)
        assert_int_not_equal(jt_text_next(&text), JT_NOT_UTF8);
    free(page);

    page = page_of(true);
    assert_int_equal(count_of(page, "has no room"), 0);
    assert_int_equal(count_of(page, "folded\">"), 0);
    assert_int_equal(count_of(page, "&#60;漢字"), FUNCTIONS);
    assert_int_equal(count_of(page, "&#60;…"), 0);
    free(page);
    jt_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worst_page_is_small_and_its_names_are_text)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

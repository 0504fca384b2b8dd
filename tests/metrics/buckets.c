/* The counters of cgroups, and the text that their names become. */
#include "commands/serve/metrics/buckets.h"

#include "page.h"
#include "support/check.h"

#define CGROUPS "jouletap_cgroup_energy_joules_total{"
#define CGROUP(path) CGROUPS "cgroup=\"" path "\""

static struct jt_buckets buckets;

static int forget(void **state)
{
    (void)state;
    jt_buckets_free(&buckets);
    buckets = (struct jt_buckets){0};
    return 0;
}

static void lap(double idle_joules, double rest_joules)
{
    jt_buckets_lap(&buckets, buckets.now_ns + JT_SECOND, idle_joules, rest_joules);
}

static void add(const char *path, double joules)
{
    jt_buckets_add(&buckets, path, &(struct jt_owner){0}, joules);
}

static void add_numbered(const char *kind, unsigned number, double joules)
{
    char path[64];

    snprintf(path, sizeof path, "/%s/%u", kind, number);
    add(path, joules);
}

static void scrape_as(uint64_t client)
{
    jt_buckets_expose(&buckets, client, new_page(), false);
}

static void scrape(void)
{
    scrape_as(1);
}

static void the_format_is_exact(void **state)
{
    static const struct jt_metric counter = {"a_total", "Counts."}, gauge = {"b", "Varies."};
    struct jt_exposition *page = new_page();

    (void)state;
    jt_expose(page, &gauge, NAN, NULL);
    jt_expose(page, &counter, 1234567890.125, JT_LABELS("x", "1", "none", NULL, "y", ""));
    jt_expose(page, &counter, INFINITY, JT_LABELS("x", "2"));
    jt_expose(page, &counter, 0, JT_LABELS("x", "\"\\\n\xff\xc3\xa9\xe2\x80\xae\xe2\x80\xac\xc3"));
    jt_expose(page, &gauge, 1, NULL);
    assert_string_equal(page_text(), "# HELP a_total Counts.\n"
                                     "# TYPE a_total counter\n"
                                     "a_total{x=\"1\",y=\"\"} 1234567890.125\n"
                                     "a_total{x=\"\\\"\\\\\\\\x0a\\\\xff\xc3\xa9"
                                     "\\\\xe2\\\\x80\\\\xae\\\\xe2\\\\x80\\\\xac\\\\xc3\"} 0\n"
                                     "# HELP b Varies.\n"
                                     "# TYPE b gauge\n"
                                     "b 1\n");
}

static void a_job_between_two_scrapes_is_seen_to_rise_from_zero(void **state)
{
    (void)state;
    lap(0, 0);
    scrape();
    lap(0, 0);
    add("/job", 70);
    scrape();
    assert_near(sample(CGROUP("/job")), 0, 0);
    scrape();
    assert_near(sample(CGROUP("/job")), 70, 0);

    /* With no scrape for an hour, that hour's energy must not pass for the next interval's. */
    for (int second = 0; second < 3600; second++) {
        lap(0, 0);
        add("/long", 1);
    }
    scrape();
    assert_near(sample(CGROUP("/long")), 3600, 0);
}

/* Two servers scrape every 15 and 60 s, a third has gone, and somebody looks once by hand. */
static void every_server_sees_all_of_a_short_job(void **state)
{
    const int intervals[] = {15, 60}, job_second = 302;
    double first[] = {NAN, NAN}, last[] = {0, 0};

    (void)state;
    for (int second = 1; second < job_second + 120; second++) {
        lap(0, 0);
        if (second == job_second)
            add("/job", 70);
        if (second % 10 == 0 && second < job_second)
            scrape_as(100);
        if (second == job_second + 1)
            scrape_as(200);
        for (size_t i = 0; i < JT_COUNT(intervals); i++) {
            if (second % intervals[i] != 0)
                continue;
            scrape_as(i + 1);
            if (second < job_second)
                continue;

            double joules = sample(CGROUP("/job"));

            assert_true(joules >= last[i]);
            first[i] = isnan(first[i]) ? joules : first[i];
            last[i] = joules;
        }
    }
    for (size_t i = 0; i < JT_COUNT(intervals); i++)
        assert_near(last[i] - first[i], 70, 0);
}

static void paths_that_look_alike_share_a_series(void **state)
{
    char path[1000] = "/";

    (void)state;
    lap(0, 0);
    add("/\xff", 1);
    add("/\\xff", 2);
    for (char *end = path + 1; end < path + 900;) {
        end = stpcpy(end, "\xc3\xa9");
        if (end > path + 890)
            add(path, 10);
    }
    scrape();
    assert_near(sample(CGROUP("/\\\\xff")), 3, 0);
    assert_near(sample(CGROUPS "cgroup=\"/\xc3\xa9"), 60, 0);
    assert_contains(page_text(), "\xc3\xa9...\",");
}

static void an_ended_cgroup_stays_long_enough_to_be_scraped(void **state)
{
    (void)state;
    lap(5, 1);
    add("/ended", 7);
    add("/asleep", 2);
    for (int second = 1; second <= 301; second++) {
        scrape();
        assert_near(sample(CGROUP("/ended")), 7, 0);
        lap(NAN, -1e-3);
        add("/asleep", 0);
        add("/never", 0);
    }
    scrape();
    assert_true(isnan(sample(CGROUP("/ended"))));
    assert_true(isnan(sample(CGROUP("/never"))));
    assert_near(sample(CGROUP("/asleep")), 2, 0);
    assert_near(sample(CGROUP("(idle)")), 5, 0);
    assert_near(sample(CGROUP("(rest)")), 1, 0);
}

static void only_a_much_larger_cgroup_takes_a_full_bucket(void **state)
{
    (void)state;
    for (int second = 0; second < 600; second++) {
        lap(0, 0);
        for (unsigned i = 0; i < JT_MOST_BUCKETS; i++)
            add_numbered("service", i, i == 42 ? 0.5 : 1);
        if (second >= 590) {
            add("/similar", 1.5);
            add("/large", 50);
        }
    }
    scrape();
    assert_true(isnan(sample(CGROUP("(idle)"))));
    assert_near(sample(CGROUP("/large")), 500, 0);
    assert_true(isnan(sample(CGROUP("/similar"))));
    assert_true(isnan(sample(CGROUP("/service/42"))));
    assert_near(sample(CGROUP("(rest)")), 10 * 1.5 + 9 * 0.5, 0);
}

/* Of one lap, as Prometheus would add it up: by series, from 0 where a series is new. */
static double rise_since(const struct jt_bucket *before, size_t count, unsigned *new_series)
{
    const struct jt_bucket *end = before + count;
    double rise = 0;

    for (const struct jt_bucket *now = buckets.named; now < buckets.named + buckets.count; now++) {
        while (before < end && strcmp(before->name, now->name) < 0)
            before++;

        bool is_new = before == end || !jt_equal(before->name, now->name);
        double from = is_new ? 0 : before->joules;

        assert_true(now->joules >= from);
        rise += now->joules - from;
        *new_series += is_new;
    }
    return rise;
}

static void churn_loses_no_joule_and_makes_few_series(void **state)
{
    static char names[JT_MOST_BUCKETS][JT_BUCKET_NAME_SIZE];
    static struct jt_bucket before[JT_MOST_BUCKETS];
    unsigned new_series = 0;

    for (unsigned second = 0; second < 900; second++) {
        size_t count = buckets.count;
        double rest = buckets.rest_joules, used = 0;

        for (size_t i = 0; i < count; i++)
            before[i] = (struct jt_bucket){
                .name = memcpy(names[i], buckets.named[i].name, strlen(buckets.named[i].name) + 1),
                .joules = buckets.named[i].joules};
        lap(0, 0);
        for (unsigned job = 5 * second; job < 5 * (second + 150); job++) {
            double joules = sim_random(*state, 0, job % 7 ? 1 : 100);

            add_numbered("job", job, joules);
            used += joules;
        }
        assert_near(rise_since(before, count, &new_series) + buckets.rest_joules - rest, used,
                    1e-6);
    }
    assert_in_range(new_series, 2 * JT_MOST_BUCKETS, 3 * JT_MOST_BUCKETS);
    forget(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_format_is_exact),
        cmocka_unit_test_teardown(paths_that_look_alike_share_a_series, forget),
        cmocka_unit_test_teardown(a_job_between_two_scrapes_is_seen_to_rise_from_zero, forget),
        cmocka_unit_test_teardown(every_server_sees_all_of_a_short_job, forget),
        cmocka_unit_test_teardown(an_ended_cgroup_stays_long_enough_to_be_scraped, forget),
        cmocka_unit_test_teardown(only_a_much_larger_cgroup_takes_a_full_bucket, forget),
        machine_test(churn_loses_no_joule_and_makes_few_series),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* From live tables to metrics. The test plays the service. */
#include "commands/serve/metrics/follower.h"

#include "page.h"
#include "support/check.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define ENERGY(domain) "jouletap_energy_joules_total{domain=\"" domain "\""
#define HOST "jouletap_host_energy_joules_total{"
#define SOURCE_UP(name) "jouletap_source_up{source=\"" name "\""

#define assert_absent(start) assert_true(isnan(sample(start)))

enum {
    MOST = 8
};

static struct {
    struct jt_live_entry entries[MOST];
    struct jt_live_source sources[MOST];
    struct jt_live_description description;
    struct jt_live_snapshot *snapshot;
    struct jt_live table;
    int folder;
} service;

static struct jt_follower follower;

static int set_up(void **state)
{
    machine_set_up(state);
    sim_write(*state, JT_LIVE_FOLDER "/lock", "\n");
    memset(&service, 0, sizeof service);
    service.description = (struct jt_live_description){.epoch = 1,
                                                       .interval_ns = 100 * JT_MILLISECOND,
                                                       .entries = service.entries,
                                                       .sources = service.sources};
    service.snapshot = calloc(1, jt_live_snapshot_size(MOST));
    service.snapshot->heartbeat_ns = 1000 * JT_SECOND;
    service.folder = jt_live_open_folder(sim_sysroot(*state));
    follower = (struct jt_follower){.sysroot = sim_sysroot(*state)};
    return service.folder < 0;
}

static int tear_down(void **state)
{
    jt_follower_free(&follower);
    jt_live_close(&service.table);
    close(service.folder);
    free(service.snapshot);
    return machine_tear_down(state);
}

static struct jt_live_entry *add_entry(const char *domain, const char *channel)
{
    struct jt_live_entry *entry = &service.entries[service.description.entry_count++];

    *entry = (struct jt_live_entry){.period_ns = 100 * JT_MILLISECOND, .max_watts = 1000};
    snprintf(entry->domain, sizeof entry->domain, "%s", domain);
    snprintf(entry->covers, sizeof entry->covers, "%s", domain);
    snprintf(entry->channel, sizeof entry->channel, "%s", channel);
    return entry;
}

static void add_source(const char *name, enum jtap_source_state state, int error)
{
    struct jt_live_source *source = &service.sources[service.description.source_count++];

    *source = (struct jt_live_source){.state = state, .error = error};
    snprintf(source->name, sizeof source->name, "%s", name);
}

static void replace_table(const char *name)
{
    struct jt_live old = service.table;

    service.description.generation++;
    assert_int_equal(jt_live_create(&service.table,
                                    &(struct jt_live_place){.folder = service.folder, .name = name},
                                    &service.description, service.snapshot),
                     0);
    if (old.shared)
        jt_live_retire(&old);
    jt_live_close(&old);
}

static struct jt_tally *tally(size_t entry)
{
    return &service.snapshot->tallies[entry];
}

static void scrape(void)
{
    jt_follower_update(&follower, service.snapshot->heartbeat_ns);
    jt_follower_expose(&follower, new_page());
}

/* A second in which the entries use these joules. */
#define PUBLISH(...) publish((const uint64_t[MOST]){__VA_ARGS__})

static void publish(const uint64_t *joules)
{
    for (size_t i = 0; i < MOST; i++)
        tally(i)->counts += joules[i] * JT_LIVE_COUNTS_PER_JOULE;
    service.snapshot->heartbeat_ns += JT_SECOND;
    jt_live_publish(&service.table, service.snapshot);
}

static double host_joules(void)
{
    size_t count;

    return sum_of_samples(HOST, &count);
}

static void start_two_sockets(void)
{
    add_entry("cpu/0", "powercap:0");
    add_entry("cpu/1", "powercap:1");
    add_entry("cpu/0/cores", "powercap:0:0");
    add_source("powercap", JTAP_SOURCE_ON, 0);
    replace_table(JT_LIVE_PUBLIC);
}

/* Seconds in which the first socket shows `watts`, its cores 48 W, and the second socket 80 W. */
static void publish_timed(int seconds, uint64_t watts)
{
    for (int second = 0; second < seconds; second++) {
        for (size_t i = 0; i < MOST; i++)
            tally(i)->until_ns = service.snapshot->heartbeat_ns + JT_SECOND;
        PUBLISH(watts, 80, 48);
        scrape();
    }
}

static void a_whole_that_is_less_than_its_parts_is_not_believed(void **state)
{
    (void)state;
    start_two_sockets();
    publish_timed(3, 5);
    assert_absent(ENERGY("cpu/0"));
    assert_absent(ENERGY("cpu"));
    assert_near(sample(ENERGY("cpu/0/cores")), 3 * 48, 0);
    assert_near(sample("jouletap_domain_up{domain=\"cpu/0\""), 0, 0);
    assert_near(sample("jouletap_host_partial"), 1, 0);
    assert_near(host_joules(), 3 * 80, 0);

    publish_timed(200, 60);
    assert_near(sample("jouletap_host_partial"), 0, 0);
    assert_near(sample("jouletap_unmeasured_seconds_total{domain=\"cpu/0\""), 119, 1);
    assert_near(sample(ENERGY("cpu/0")), 83 * 60, 60);
}

static void the_total_counts_each_joule_once(void **state)
{
    (void)state;
    add_entry("platform", "powercap:2");
    start_two_sockets();
    PUBLISH(500, 100, 80, 60);
    scrape();
    assert_near(sample(ENERGY("cpu") ",estimated=\"false\"}"), 180, 0);
    assert_near(sample(ENERGY("cpu/0/cores")), 60, 0);
    assert_near(sample(ENERGY("platform")), 500, 0);
    assert_near(sample(HOST "basis=\"components\",domain=\"cpu/1\",estimated=\"false\"}"), 80, 0);
    assert_near(host_joules(), 180, 0);
    assert_near(sample("jouletap_host_partial"), 0, 0);
}

static void an_estimate_stays_apart_from_a_measured_gpu(void **state)
{
    (void)state;
    add_entry("estimate", "estimate:host")->model_error = 0.5;
    add_entry("gpu/0", "nvml:0.energy");
    replace_table(JT_LIVE_PUBLIC);
    PUBLISH(30, 200);
    scrape();
    assert_near(sample(ENERGY("estimate") ",estimated=\"true\"}"), 30, 0);
    assert_near(sample(HOST "basis=\"estimate\",domain=\"estimate\",estimated=\"true\"}"), 30, 0);
    assert_near(sample(HOST "basis=\"estimate\",domain=\"gpu/0\",estimated=\"false\"}"), 200, 0);
}

static void an_unbelieved_sensor_is_absent_until_it_returns(void **state)
{
    (void)state;
    start_two_sockets();
    for (uint32_t health = JT_SILENT; health <= JT_IMPLAUSIBLE; health++) {
        tally(1)->health = health;
        PUBLISH(100);
        scrape();
        assert_absent(ENERGY("cpu/1"));
        assert_absent(ENERGY("cpu"));
        assert_near(host_joules(), 100 * health, 0);
        assert_near(sample("jouletap_host_partial"), 1, 0);
        assert_near(sample("jouletap_domain_up{domain=\"cpu/1\""), 0, 0);
        assert_near(sample(SOURCE_UP("powercap")), 0, 0);
    }
    *tally(1) = (struct jt_tally){.health = JT_LIVE, .lost_ns = 3 * JT_SECOND};
    PUBLISH(100, 80);
    scrape();
    assert_near(sample(ENERGY("cpu")), 480, 0);
    assert_near(sample("jouletap_unmeasured_seconds_total{domain=\"cpu/1\""), 3, 0);
    assert_near(sample(SOURCE_UP("powercap")), 1, 0);
}

static void counters_carry_on_when_sensors_go_and_come(void **state)
{
    (void)state;
    start_two_sockets();
    PUBLISH(100, 80);
    scrape();
    PUBLISH(100, 80);
    service.entries[1].flags = JT_LIVE_ABSENT;
    replace_table(JT_LIVE_PUBLIC);
    PUBLISH(100);
    scrape();
    assert_absent(ENERGY("cpu/1"));
    assert_near(sample(ENERGY("cpu")), 460, 0);
    assert_near(sample("jouletap_host_partial"), 1, 0);

    service.entries[1].flags = 0;
    add_entry("gpu/0", "nvml:0.energy");
    replace_table(JT_LIVE_PUBLIC);
    PUBLISH(100, 80, 0, 7);
    scrape();
    assert_near(sample(ENERGY("cpu/1")), 240, 0);
    assert_near(host_joules(), 647, 0);

    service.description.epoch++;
    memset(tally(0), 0, MOST * sizeof *tally(0));
    replace_table(JT_LIVE_PUBLIC);
    PUBLISH(1, 1, 0, 1);
    scrape();
    assert_near(host_joules(), 650, 0);
}

static void a_change_of_basis_counts_nothing_twice(void **state)
{
    (void)state;
    add_entry("node", "cray:energy")->flags = JT_LIVE_ABSENT;
    start_two_sockets();
    for (int turn = 0; turn < 3; turn++) {
        scrape();
        PUBLISH(turn == 1 ? 300 : 0, 100, 80);
        scrape();
        assert_near(host_joules(), turn == 0 ? 180 : turn == 1 ? 300 : 360, 0);
        service.entries[0].flags ^= JT_LIVE_ABSENT;
        replace_table(JT_LIVE_PUBLIC);
    }
}

static void the_remainder_never_falls_nor_takes_in_a_gap(void **state)
{
    (void)state;
    add_entry("node", "hwmon:meter");
    add_entry("cpu/0", "powercap:0");
    replace_table(JT_LIVE_PUBLIC);
    for (int second = 1; second <= 9; second++) {
        PUBLISH(second % 3 ? 0 : 3 * 150, 100);
        scrape();
        assert_near(sample(ENERGY("other")), 50 * (second - second % 3), 0);
    }
    tally(1)->health = JT_SILENT;
    PUBLISH(150);
    scrape();
    assert_absent(ENERGY("other"));
    tally(1)->health = JT_LIVE;
    tally(1)->lost_ns = JT_SECOND;
    PUBLISH(0);
    scrape();
    PUBLISH(150, 100);
    scrape();
    assert_near(sample(ENERGY("other")), 500, 0);
}

static void a_stopped_service_gives_no_frozen_figure(void **state)
{
    (void)state;
    start_two_sockets();
    PUBLISH(100, 80);
    service.snapshot->heartbeat_ns += JT_SECOND;
    scrape();
    assert_near(sample("jouletap_table_up"), 0, 0);
    assert_null(strstr(page_text(), "joules"));
    PUBLISH(100, 80);
    scrape();
    assert_near(sample("jouletap_table_up"), 1, 0);
    assert_near(host_joules(), 360, 0);
}

static void the_fast_table_is_never_read(void **state)
{
    (void)state;
    add_entry("cpu/0", "powercap:0");
    replace_table(JT_LIVE_FAST);
    PUBLISH(100);
    scrape();
    assert_near(sample("jouletap_table_up"), 0, 0);
    assert_null(strstr(page_text(), "joules"));
}

static void each_source_has_one_state(void **state)
{
    (void)state;
    add_source("perf", JTAP_SOURCE_STANDBY, 0);
    add_source("msr", JTAP_SOURCE_OFF, EACCES);
    add_source("nvml", JTAP_SOURCE_OFF, ENOENT);
    add_source("redfish", JTAP_SOURCE_ON, 0);
    add_source("redfish", JTAP_SOURCE_OFF, ECONNREFUSED);
    start_two_sockets();
    scrape();
    assert_near(sample(SOURCE_UP("perf")), 1, 0);
    assert_near(sample(SOURCE_UP("msr")), 0, 0);
    assert_near(sample(SOURCE_UP("redfish")), 0, 0);
    assert_absent(SOURCE_UP("nvml"));
    assert_contains(page_text(), "{source=\"msr\",state=\"denied\"} 1\n");
    assert_contains(page_text(), "{source=\"nvml\",state=\"absent\"} 1\n");
}

#define table_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        table_test(a_whole_that_is_less_than_its_parts_is_not_believed),
        table_test(the_total_counts_each_joule_once),
        table_test(an_estimate_stays_apart_from_a_measured_gpu),
        table_test(an_unbelieved_sensor_is_absent_until_it_returns),
        table_test(counters_carry_on_when_sensors_go_and_come),
        table_test(a_change_of_basis_counts_nothing_twice),
        table_test(the_remainder_never_falls_nor_takes_in_a_gap),
        table_test(a_stopped_service_gives_no_frozen_figure),
        table_test(the_fast_table_is_never_read),
        table_test(each_source_has_one_state),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

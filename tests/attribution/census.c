/* All cgroups and processes at once. */
#include "analysis/attribution/census.h"
#include "analysis/attribution/process_table.h"
#include "attribution/host.h"

#include <stdio.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"

static void set_v2(struct sim_machine *machine, const char *path, double seconds)
{
    sim_write(machine, CGROUPS "/cgroup.controllers", "cpu\n");
    sim_write(machine, sim_path(machine, CGROUPS "%s/cpu.stat", path), "usage_usec %.0f\nx 1\n",
              seconds * 1e6);
}

static void set_v1(struct sim_machine *machine, const char *path, double first, double second)
{
    sim_write(machine, CGROUPS "/cpu,cpuacct/cpuacct.usage", "0\n");
    sim_write(machine, sim_path(machine, CGROUPS "/cpu,cpuacct%s/cpuacct.usage_percpu", path),
              "%.0f 0 0 %.0f \n", first * 1e9, second * 1e9);
}

static struct jt_census *open_census(struct sim_machine *machine, size_t most, unsigned depth)
{
    const struct jt_census_options options = {sim_sysroot(machine), "cpu=60,mem=10",
                                              .most_cgroups = most, .cgroup_depth = depth};
    struct jt_census *census = jt_census_open(open_meter(machine, NULL), &options);

    assert_non_null(census);
    return census;
}

/* Asserts that the step adds up. */
static const struct jt_consumers *step(struct jt_census *census, double true_watts)
{
    const struct jt_census_result *result = jt_census_step(census);
    double watts = result->idle_watts + result->cgroups.others_watts;

    for (size_t i = 0; i < result->cgroups.count; i++)
        watts += result->cgroups.list[i].watts;
    assert_near(watts, PARTS_IDLE_WATTS + true_watts, 0.5);
    return &result->cgroups;
}

/* NaN if it is not listed. */
static double joules_of(const struct jt_consumers *consumers, const char *name)
{
    for (size_t i = 0; i < consumers->count; i++)
        if (jt_equal(consumers->list[i].name, name))
            return consumers->list[i].joules;
    return NAN;
}

static void v1_cgroups_get_the_energy_of_their_own_sockets(void **state)
{
    struct host host = host_new(*state, true);

    set_v1(*state, "", 5, 5);
    set_v1(*state, "/a", 1, 1);

    struct jt_census *census = open_census(*state, 10, 2);

    host_run(&host, 1, 1, 2);
    set_v1(*state, "", 6, 7);
    set_v1(*state, "/a", 2, 1);
    set_v1(*state, "/new \xff\x1b", 0, 1.5);

    const struct jt_consumers *all = step(census, PARTS_WATTS_A_CPU(0) + 2 * PARTS_WATTS_A_CPU(1));

    assert_string_equal(all->list[0].name, "/new \xff\x1b");
    assert_near(all->list[0].joules, 1.5 * PARTS_WATTS_A_CPU(1), 0.5);
    assert_near(joules_of(all, "/a"), PARTS_WATTS_A_CPU(0), 0.5);
    assert_near(joules_of(all, "/"), 0.5 * PARTS_WATTS_A_CPU(1), 0.5);
    jt_census_close(census);
}

static void cgroups_beyond_the_limits_count_as_their_parents(void **state)
{
    static const char *const paths[] = {"", "/a", "/a/b", "/a/b/c", "/d"};
    struct host host = host_new(*state, true);

    for (size_t i = 0; i < JT_COUNT(paths); i++)
        set_v2(*state, paths[i], 0);

    struct jt_census *shallow = open_census(*state, 10, 2), *few = open_census(*state, 3, 9);

    host_run(&host, 1, 1, 0);
    for (size_t i = 0; i < 4; i++)
        set_v2(*state, paths[i], 1);

    const struct jt_consumers *all = step(shallow, PARTS_WATTS_A_CPU(0));

    assert_int_equal(all->count, 4);
    assert_near(joules_of(all, "/a/b"), PARTS_WATTS_A_CPU(0), 0.5);
    assert_near(joules_of(all, "/a"), 0, 1e-9);
    all = step(few, PARTS_WATTS_A_CPU(0));
    assert_int_equal(all->count, 3);
    assert_near(joules_of(all, "/a"), PARTS_WATTS_A_CPU(0), 0.5);

    /* A place comes free. What /a/b used before it got one is not counted again. */
    assert_int_equal(rename(sim_path(*state, "%s" CGROUPS "/d", sim_sysroot(*state)),
                            sim_path(*state, "%s/removed", sim_sysroot(*state))),
                     0);
    host_run(&host, 1, 0, 0);
    all = step(few, 0);
    assert_true(isnan(joules_of(all, "/d")));
    assert_near(joules_of(all, "/a/b"), 0, 1e-9);
    assert_near(joules_of(all, "/a"), PARTS_WATTS_A_CPU(0), 0.5);
    jt_census_close(shallow);
    jt_census_close(few);
}

static void a_cpuset_places_a_v2_cgroup(void **state)
{
    struct host host = host_new(*state, true);

    set_v2(*state, "/job", 0);
    sim_write(*state, CGROUPS "/job/cpuset.cpus.effective", "2-3\n");

    struct jt_census *census = open_census(*state, 10, 1);

    host_run(&host, 1, 1, 1);
    set_v2(*state, "/job", 1);

    const struct jt_consumers *all = step(census, PARTS_WATTS_A_CPU(0) + PARTS_WATTS_A_CPU(1));

    assert_near(joules_of(all, "/job"), PARTS_WATTS_A_CPU(1), 0.5);
    assert_near(all->others_joules, PARTS_WATTS_A_CPU(0), 0.5);
    jt_census_close(census);
}

static void a_name_cannot_shift_the_fields(void **state)
{
    struct jt_process process;

    (void)state;
    assert_true(jt_process_parse(&process, "7 (a) Z 9 (\n\xff)) S 3 7 7 0 -1 4 1 1 0 0 10 10 20 30 "
                                           "20 0 2 0 555 1 1 1 1 1 1 0 0 0 0 0 0 0 0 0 17 3 0"));
    assert_string_equal(process.name, "a) Z 9 (\n\xff)");
    assert_true(process.parent == 3 && process.threads == 2 && process.start == 555);
    assert_true(process.last_cpu == 3 && !process.ended);
    assert_near(jt_seconds(process.children_ns), 50.0 / (double)sysconf(_SC_CLK_TCK), 1e-9);
    assert_false(jt_process_parse(&process, "7 (a) S 3 7"));
    assert_false(jt_process_parse(&process, "7 (a)"));
}

/* Uses 20 ms, then returns what a scan finds that this process used. */
static double spin_and_scan(struct jt_process_table *table, struct jt_listed_process **own)
{
    static const struct jt_gpu_users no_users;
    const struct jt_cpus cpus = {.socket_count = 1};

    for (int64_t end = jt_process_cpu_ns(getpid()) + 20 * JT_MILLISECOND;
         jt_process_cpu_ns(getpid()) < end;)
        continue;
    assert_int_equal(jt_process_table_scan(table, &cpus, &no_users), 0);
    for (size_t i = 0; i < table->runner_count; i++) {
        *own = &table->listed[table->runners[i].index];
        if ((*own)->pid == getpid())
            return table->runners[i].cpu_seconds;
    }
    return NAN;
}

static void a_reused_id_starts_afresh(void **state)
{
    struct jt_process_table table = {0};
    struct jt_listed_process unlisted = {0}, *own = &unlisted;

    (void)state;
    assert_true(isnan(spin_and_scan(&table, &own)));

    double seconds = spin_and_scan(&table, &own);

    assert_true(seconds >= 0.02 && seconds <= jt_seconds(own->cpu_ns) - 0.02);
    own->joules = 5;
    spin_and_scan(&table, &own);
    assert_near(own->joules, 5, 0);

    /* As if the entry were of an earlier process. */
    own->start += 1;
    seconds = spin_and_scan(&table, &own);
    assert_near(seconds, jt_seconds(own->cpu_ns), 1e-9);
    assert_near(own->joules, 0, 0);
    jt_process_table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(v1_cgroups_get_the_energy_of_their_own_sockets),
        machine_test(cgroups_beyond_the_limits_count_as_their_parents),
        machine_test(a_cpuset_places_a_v2_cgroup),
        cmocka_unit_test(a_name_cannot_shift_the_fields),
        cmocka_unit_test(a_reused_id_starts_afresh),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

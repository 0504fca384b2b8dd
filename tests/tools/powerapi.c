/* The Power API, as a program written to its specification uses it. */
#include "truth.h"

#include "library/base/clock.h"

#include <pwr.h>
#include <stdlib.h>

#define assert_ok(call) assert_int_equal(call, PWR_RET_SUCCESS)

static PWR_Cntxt context;

static int open_context(void **state)
{
    (void)state;
    return PWR_CntxtInit(PWR_CNTXT_DEFAULT, PWR_ROLE_APP, "test", &context);
}

/* With the groups and statistics that the test has left. */
static int destroy_context(void **state)
{
    (void)state;
    return PWR_CntxtDestroy(context);
}

static PWR_Obj named(const char *name)
{
    PWR_Obj object = NULL;

    assert_ok(PWR_CntxtGetObjByName(context, name, &object));
    return object;
}

static PWR_Grp group_of(const char *first, const char *second)
{
    PWR_Grp group = NULL;

    assert_ok(PWR_GrpCreate(context, &group));
    assert_ok(PWR_GrpAddObj(group, named(first)));
    assert_ok(PWR_GrpAddObj(group, named(second)));
    return group;
}

static void assert_members(PWR_Grp group, const char *expected)
{
    char names[256] = "";
    PWR_Obj object;

    for (int i = 0; PWR_GrpGetObjByIndx(group, i, &object) == PWR_RET_SUCCESS; i++) {
        size_t length = strlen(names);

        names[length] = ' ';
        assert_ok(PWR_ObjGetName(object, names + length + 1, sizeof names - length - 1));
    }
    assert_string_equal(names + 1, expected);
}

static void assert_type(const char *name, PWR_ObjType expected)
{
    PWR_ObjType type;

    assert_ok(PWR_ObjGetType(named(name), &type));
    assert_int_equal(type, expected);
}

static void the_domains_are_a_tree_of_objects(void **state)
{
    PWR_Obj object;
    PWR_Grp children;
    char name[4];

    (void)state;
    assert_ok(PWR_CntxtGetEntryPoint(context, &object));
    assert_int_equal(PWR_ObjGetParent(object, &object), PWR_RET_WARN_NO_PARENT);
    assert_ok(PWR_ObjGetChildren(object, &children));
    assert_members(children, "cpu mem");
    assert_ok(PWR_ObjGetChildren(named("cpu"), &children));
    assert_members(children, "cpu/0 cpu/1");
    assert_ok(PWR_ObjGetParent(named("cpu/1/cores"), &object));
    assert_ptr_equal(object, named("cpu/1"));
    assert_int_equal(PWR_ObjGetChildren(named("mem/0"), &children), PWR_RET_WARN_NO_CHILDREN);
    assert_int_equal(PWR_CntxtGetObjByName(context, "gpu", &object), PWR_RET_WARN_NO_OBJ_BY_NAME);
    assert_int_equal(PWR_ObjGetName(named("cpu/0"), name, sizeof name), PWR_RET_WARN_TRUNC);
    assert_string_equal(name, "cpu");
    assert_type("total", PWR_OBJ_NODE);
    assert_type("cpu/1", PWR_OBJ_SOCKET);
    assert_type("mem/0", PWR_OBJ_MEM);
    assert_type("cpu/0/cores", PWR_OBJ_POWER_PLANE);
}

static void groups_are_sets(void **state)
{
    PWR_Grp first = group_of("cpu/0", "cpu/1"), second = group_of("cpu/1", "mem"), result;

    (void)state;
    assert_members(group_of("mem", "mem"), "mem");
    assert_ok(PWR_GrpIntersection(first, second, &result));
    assert_members(result, "cpu/1");
    assert_ok(PWR_GrpDifference(first, second, &result));
    assert_members(result, "cpu/0");
    assert_ok(PWR_GrpSymDifference(first, second, &result));
    assert_members(result, "cpu/0 mem");
    assert_ok(PWR_GrpUnion(first, second, &result));
    assert_ok(PWR_GrpDuplicate(result, &first));
    assert_ok(PWR_GrpRemoveObj(result, named("cpu/0")));
    assert_members(result, "cpu/1 mem");
    assert_members(first, "cpu/0 cpu/1 mem");
    assert_ok(PWR_GrpDestroy(result));
}

static void energy_is_the_truth(void **state)
{
    struct moment begin, end;
    double first, last;
    PWR_Time stamp, before = (PWR_Time)time(NULL);

    (void)state;
    AT(begin, assert_ok(PWR_ObjAttrGetValue(named("cpu/0"), PWR_ATTR_ENERGY, &first, NULL)));
    nap();
    AT(end, assert_ok(PWR_ObjAttrGetValue(named("cpu/0"), PWR_ATTR_ENERGY, &last, &stamp)));
    assert_used_between(last - first, begin, end);
    assert_in_range(stamp / JT_SECOND, before - 1, (PWR_Time)time(NULL) + 1);
}

static PWR_Stat started(PWR_Grp group, PWR_AttrName attr, PWR_AttrStat statistic)
{
    PWR_Stat stat = NULL;

    assert_ok(PWR_GrpCreateStat(group, attr, statistic, &stat));
    assert_ok(PWR_StatStart(stat));
    return stat;
}

static void statistics_follow_their_window(void **state)
{
    PWR_Grp group = group_of("mem/0", "cpu/0");
    PWR_Stat sum, mean = started(group, PWR_ATTR_POWER, PWR_ATTR_STAT_AVG);
    PWR_Stat peak = started(group, PWR_ATTR_POWER, PWR_ATTR_STAT_MAX);
    struct moment begin, end;
    PWR_TimePeriod periods[2];
    double joules[2], watts[2], result;
    PWR_Time instant;
    int index;

    (void)state;
    AT(begin, (sum = started(group, PWR_ATTR_ENERGY, PWR_ATTR_STAT_SUM), PWR_StatClear(mean)));
    while (PWR_StatGetReduce(peak, PWR_ATTR_STAT_MAX, &index, &result, &instant) == PWR_RET_EMPTY)
        nap();
    AT(end, (PWR_StatStop(sum), PWR_StatStop(mean)));
    nap();
    assert_int_equal(index, 1);
    assert_near(result, 100, 50);
    assert_int_not_equal(instant, PWR_TIME_UNKNOWN);
    assert_ok(PWR_StatGetValues(sum, joules, NULL));
    assert_used_between(joules[1], begin, end);
    assert_ok(PWR_StatGetReduce(sum, PWR_ATTR_STAT_SUM, &index, &result, NULL));
    assert_near(result, joules[0] + joules[1], 1e-9);
    assert_ok(PWR_StatGetReduce(sum, PWR_ATTR_STAT_STDEV, &index, &result, NULL));
    assert_near(result, (joules[1] - joules[0]) / 2, 1e-9);
    assert_ok(PWR_StatGetValues(mean, watts, periods));
    assert_used_between(watts[1] * 1e-9 * (double)(periods[1].stop - periods[1].start), begin, end);

    sum = started(group_of("cpu/0", "cpu/0/cores"), PWR_ATTR_ENERGY, PWR_ATTR_STAT_SUM);
    assert_int_equal(PWR_StatGetReduce(sum, PWR_ATTR_STAT_SUM, &index, &result, NULL),
                     PWR_RET_INVALID);
}

static void windows_that_are_read_and_cleared_add_up(void **state)
{
    PWR_Stat sum = NULL;
    struct moment begin, end;
    double joules = 0, window;

    (void)state;
    assert_ok(PWR_ObjCreateStat(named("cpu/0"), PWR_ATTR_ENERGY, PWR_ATTR_STAT_SUM, &sum));
    AT(begin, PWR_StatStart(sum));
    for (int64_t until_ns = jt_now(NULL) + 1200 * JT_MILLISECOND; jt_now(NULL) < until_ns;) {
        assert_ok(PWR_StatGetValue(sum, &window, NULL));
        assert_ok(PWR_StatClear(sum));
        joules += window;
    }
    AT(end, PWR_StatGetValue(sum, &window, NULL));

    double least = end.before - begin.after, most = end.after - begin.before;

    assert_near(joules + window, (least + most) / 2, (most - least) / 2 + least / 100);
}

static void metadata_describes_the_sensor(void **state)
{
    PWR_Obj socket = named("cpu/0");
    char text[PWR_MAX_STRING_LEN];
    uint64_t number;
    double rate;

    (void)state;
    assert_ok(PWR_ObjAttrGetMeta(socket, PWR_ATTR_ENERGY, PWR_MD_UPDATE_RATE, &rate));
    assert_near(rate, 1000, 25);
    assert_ok(PWR_ObjAttrGetMeta(socket, PWR_ATTR_POWER, PWR_MD_MEASURE_METHOD, &number));
    assert_int_equal(number, 0);
    assert_ok(PWR_ObjAttrGetMeta(socket, PWR_ATTR_ENERGY, PWR_MD_VENDOR_INFO_LEN, &number));
    assert_ok(PWR_ObjAttrGetMeta(socket, PWR_ATTR_ENERGY, PWR_MD_VENDOR_INFO, text));
    assert_int_equal(number, strlen(text) + 1);
    assert_contains(text, "powercap:intel-rapl:0");
    assert_int_equal(PWR_ObjAttrGetMeta(socket, PWR_ATTR_TEMP, PWR_MD_NUM, &number),
                     PWR_RET_NO_ATTRIB);
}

static void the_rest_is_not_implemented(void **state)
{
    const PWR_AttrName attrs[] = {PWR_ATTR_ENERGY, PWR_ATTR_FREQ};
    PWR_AttrAccessError error;
    PWR_Status status;
    double values[4];

    (void)state;
    assert_ok(PWR_StatusCreate(context, &status));
    assert_int_equal(PWR_GrpAttrGetValues(group_of("cpu", "mem"), 2, attrs, values, NULL, status),
                     PWR_RET_FAILURE);
    for (int index = 1; index < 4; index += 2) {
        assert_ok(PWR_StatusPopError(status, &error));
        assert_int_equal(error.index, index);
        assert_int_equal(error.error, PWR_RET_NOT_IMPLEMENTED);
        assert_true(isnan(values[index]) && !isnan(values[index - 1]));
    }
    assert_int_equal(PWR_StatusPopError(status, &error), PWR_RET_EMPTY);
    assert_int_equal(PWR_ObjAttrSetValue(named("cpu"), PWR_ATTR_POWER_LIMIT_MAX, values),
                     PWR_RET_NOT_IMPLEMENTED);
    assert_int_equal(PWR_ObjAttrGetValue(NULL, PWR_ATTR_ENERGY, values, NULL), PWR_RET_FAILURE);
}

/* From here on, tests move the sysroot. */
static void a_part_does_not_pass_for_the_total(void **state)
{
    struct sim_machine *machine = *state;
    PWR_Stat stat;
    double joules;

    setenv("JOULETAP_SYSROOT", sim_sysroot(machine), 1);
    sim_build(machine, "two_sockets");
    sim_write(machine, "/sys/class/powercap/intel-rapl:1/energy_uj", "%s", "");
    assert_ok(open_context(state));
    assert_int_equal(PWR_ObjAttrGetValue(named("total"), PWR_ATTR_ENERGY, &joules, NULL),
                     PWR_RET_NOT_IMPLEMENTED);
    assert_true(isnan(joules));
    assert_int_equal(PWR_ObjCreateStat(named("cpu"), PWR_ATTR_POWER, PWR_ATTR_STAT_MAX, &stat),
                     PWR_RET_NOT_IMPLEMENTED);
    assert_ok(PWR_ObjAttrGetValue(named("cpu/0/cores"), PWR_ATTR_ENERGY, &joules, NULL));
    assert_ok(destroy_context(state));
}

static void the_total_fails_once_the_program_has_turned_to_another_gpu(void **state)
{
    double joules;
    int status = PWR_RET_FAILURE;

    setenv("ROCR_VISIBLE_DEVICES", "0", 1);
    assert_ok(open_context(state));
    /* On a busy machine the GPU's own thread can be late, and then there is rightly no figure. */
    for (int tries = 0; tries < 100 && status != PWR_RET_SUCCESS; tries++) {
        nanosleep(&(struct timespec){.tv_nsec = 100 * JT_MILLISECOND}, NULL);
        status = PWR_ObjAttrGetValue(named("total"), PWR_ATTR_ENERGY, &joules, NULL);
    }
    assert_ok(status);
    setenv("ROCR_VISIBLE_DEVICES", "2", 1);
    assert_int_equal(PWR_ObjAttrGetValue(named("total"), PWR_ATTR_ENERGY, &joules, NULL),
                     PWR_RET_FAILURE);
    assert_ok(destroy_context(state));
}

static void a_silent_sensor_fails_and_an_estimate_says_so(void **state)
{
    static const char counter[] = "/sys/class/powercap/intel-rapl:0:1/energy_uj";
    struct sim_machine *machine = *state;
    uint64_t method;
    double joules;

    setenv("JOULETAP_SYSROOT", sim_sysroot(machine), 1);
    sim_build(machine, "two_sockets");
    assert_ok(open_context(state));

    PWR_Obj cores = named("cpu/0/cores"); /* may stand still, and be believed */

    assert_ok(PWR_ObjAttrGetValue(cores, PWR_ATTR_ENERGY, &joules, NULL));
    sim_write(machine, counter, "%s", "");
    assert_int_equal(PWR_ObjAttrGetValue(cores, PWR_ATTR_ENERGY, &joules, NULL), PWR_RET_FAILURE);
    assert_true(isnan(joules));
    assert_ok(destroy_context(state));

    setenv("JOULETAP_SOURCES", "estimate", 1);
    sim_write(machine, "/proc/stat", "cpu  1 0 1 8 0 0 0 0 0 0\ncpu0 1 0 1 8 0 0 0 0 0 0\n");
    assert_ok(open_context(state));
    assert_ok(PWR_ObjAttrGetMeta(named("total"), PWR_ATTR_ENERGY, PWR_MD_MEASURE_METHOD, &method));
    assert_int_equal(method, 1);
    assert_ok(destroy_context(state));
}

#define context_test(test) cmocka_unit_test_setup_teardown(test, open_context, destroy_context)

/* With an argument, the machine is mi250x. */
int main(int argc, char **argv)
{
    const struct CMUnitTest with_gpus[] = {
        cmocka_unit_test(the_total_fails_once_the_program_has_turned_to_another_gpu),
    };
    const struct CMUnitTest tests[] = {
        context_test(the_domains_are_a_tree_of_objects),
        context_test(groups_are_sets),
        context_test(energy_is_the_truth),
        context_test(statistics_follow_their_window),
        context_test(windows_that_are_read_and_cleared_add_up),
        context_test(metadata_describes_the_sensor),
        context_test(the_rest_is_not_implemented),
        machine_test(a_part_does_not_pass_for_the_total),
        machine_test(a_silent_sensor_fails_and_an_estimate_says_so),
    };

    (void)argv;
    return argc > 1 ? cmocka_run_group_tests(with_gpus, NULL, NULL)
                    : cmocka_run_group_tests(tests, NULL, NULL);
}

/* What a capture must not wait for or touch, and captures of recorded machines. */
#include "commands/capture/capture.h"
#include "support/check.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHIP "/sys/class/hwmon/hwmon0/"
#define GPU "/sys/devices/pci0000:00/0000:03:00.0/"

enum {
    LOG_SIZE = 1 << 16
};

static char *opened; /* the paths so far, shared with the capture's children */
static const char *blocking;

int real_open(const char *path) __asm__("__real_jt_open_for_reading");
int watched_open(const char *path) __asm__("__wrap_jt_open_for_reading");

int watched_open(const char *path)
{
    size_t used = strlen(opened);

    snprintf(opened + used, LOG_SIZE - used, "%s\n", path);
    while (blocking && strstr(path, blocking))
        pause();
    return real_open(path);
}

/* Returns the files that were not read, a line each. */
static const char *capture_of(struct sim_machine *machine, size_t expected_files)
{
    struct jt_arena arena = {0};
    struct jt_capture capture = {&arena, sim_sysroot(machine), .patience_ns = 3 * JT_SECOND};
    FILE *archive = tmpfile();
    const char *unread = "";

    *opened = '\0';
    assert_int_equal(jt_capture(&capture, archive), 0);
    assert_int_equal(capture.files, expected_files);
    for (size_t i = 0; i < capture.unread_count; i++)
        unread = sim_path(machine, "%s%s: %s\n", unread, strrchr(capture.unread[i].path, '/') + 1,
                          capture.unread[i].why);
    fclose(archive);
    jt_arena_free(&arena);
    return unread;
}

static void a_file_that_blocks_costs_its_chip_only(void **state)
{
    sim_write(*state, CHIP "name", "slow\n");
    sim_write(*state, CHIP "power1_input", "1\n");
    sim_write(*state, CHIP "power2_input", "2\n");
    sim_write(*state, "/sys/class/hwmon/hwmon1/name", "quick\n");
    blocking = "power1_input";
    assert_string_equal(capture_of(*state, 2),
                        "power1_input: no answer\n"
                        "power2_input: not tried, as its device gives no answer\n");
    blocking = NULL;
}

static void a_suspended_gpu_is_left_asleep(void **state)
{
    sim_symlink(*state, "/sys/bus/pci/drivers/amdgpu/0000:03:00.0", "../../../../.." GPU);
    sim_symlink(*state, "/sys/class/hwmon/hwmon0", "../../.." GPU "hwmon/hwmon0");
    sim_write(*state, GPU "device", "0x73bf\n");
    sim_write(*state, GPU "gpu_metrics", "table");
    sim_write(*state, GPU "hwmon/hwmon0/name", "amdgpu\n");
    sim_write(*state, GPU "hwmon/hwmon0/power1_label", "PPT\n");
    sim_write(*state, GPU "hwmon/hwmon0/power1_average", "9000000\n");

    sim_write(*state, GPU "power/runtime_status", "suspended\n");
    assert_string_equal(capture_of(*state, 4),
                        "gpu_metrics: the GPU is suspended, and was not woken\n"
                        "power1_average: the GPU is suspended, and was not woken\n");
    assert_null(strstr(opened, "gpu_metrics"));
    assert_null(strstr(opened, "power1_average"));

    sim_write(*state, GPU "power/runtime_status", "active\n");
    assert_string_equal(capture_of(*state, 6), "");
    assert_contains(opened, "gpu_metrics");
    assert_contains(opened, "power1_average");
}

/* Each channel of the tree or of a sensor, with its domain. */
static const char *channels_in(struct sim_machine *machine, const char *sysroot)
{
    struct jtap_meter *meter = open_meter(machine, &(struct jtap_options){.sysroot = sysroot});
    const char *text = sim_path(machine, "%s\n", domain_names(meter));
    const struct jtap_channel_info *channel;

    for (size_t i = 0; (channel = jtap_meter_channel(meter, i)); i++)
        if (channel->kind != JTAP_KIND_COUNTER)
            text = sim_path(machine, "%s%s %s\n", text, channel->name,
                            channel->domain ? channel->domain : "");
    return text;
}

static void assert_comes_back(struct sim_machine *machine, const char *channel)
{
    struct jt_arena arena = {0};
    struct jt_capture capture = {&arena, sim_sysroot(machine), .patience_ns = 60 * JT_SECOND};
    const char *copy = sim_path(machine, "%s/copy", capture.sysroot);
    const char *path = sim_path(machine, "%s/sensors.tar", capture.sysroot);
    const char *const command[] = {"tar", "-xf", path, "-C", copy, NULL};
    FILE *archive = fopen(path, "we");
    pid_t tar;
    int status = -1;

    assert_int_equal(jt_capture(&capture, archive), 0);
    assert_int_equal(fclose(archive), 0);
    assert_int_equal(mkdir(copy, 0755), 0);
    assert_int_equal(posix_spawnp(&tar, "tar", NULL, NULL, (char *const *)command, environ), 0);
    waitpid(tar, &status, 0);
    assert_int_equal(status, 0);
    jt_arena_free(&arena);

    const char *replayed = channels_in(machine, copy);

    assert_contains(replayed, channel);
    assert_string_equal(replayed, channels_in(machine, sim_sysroot(machine)));
}

static void node_exporters_tree_comes_back(void **state)
{
    unpack_ttar(*state, "sysfs/node_exporter-power.ttar", "");
    assert_comes_back(*state, "hwmon:nct6779-virtual-0.in0_input");
}

static void procfs_tree_comes_back(void **state)
{
    unpack_ttar(*state, "sysfs/procfs-power.ttar", "fixtures/");
    assert_comes_back(*state, "battery:BAT0.power");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_file_that_blocks_costs_its_chip_only),
        machine_test(a_suspended_gpu_is_left_asleep),
        machine_test(node_exporters_tree_comes_back),
        machine_test(procfs_tree_comes_back),
    };

    opened = mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return opened == MAP_FAILED ? 1 : cmocka_run_group_tests(tests, NULL, NULL);
}

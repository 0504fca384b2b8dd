/* What users, launchers and the kernel say in text. */
#include "analysis/attribution/cpus.h"
#include "analysis/attribution/process.h"
#include "analysis/job/merge_stages.h"
#include "commands/common/launch/advice.h"
#include "commands/common/meter_options.h"
#include "commands/common/share.h"
#include "commands/common/window.h"
#include "commands/compare/baseline.h"
#include "common/password.h"
#include "fuzz.h"
#include "library/base/parse.h"
#include "library/base/secret.h"
#include "library/session/launcher.h"
#include "library/sources/common/device_list.h"
#include "library/sources/common/gpu_metrics.h"
#include "library/sources/common/pattern.h"
#include "library/sources/common/procfs.h"
#include "output/json.h"
#include "output/page.h"

#include <math.h>

/* One argument a line. They are taken apart, but no command is carried out. */
FUZZ_TARGET(arguments)
{
    struct jt_call call = {0};
    struct jt_meter_config config;
    struct jt_walk_options window = {0};
    struct jt_target target;

    if (jt_call_parse(&call, jt_commands, fuzz_lines(input)) < 0) {
        fuzz_require(*jtap_last_error());
    } else if (call.command) {
        fuzz_require(!call.operand_count || !call.operands[call.operand_count]);
        if (jt_call_meter_config(&call, &config) == 0)
            fuzz_require(config.options.interval_seconds >= 0);
        if (jt_call_window(&call, &window) == 0)
            fuzz_require(window.from_ns >= 0 && window.to_ns >= 0);
        jt_call_target(&call, &target);
    }
    jt_arena_free(&call.arena);
}

FUZZ_TARGET(baseline)
{
    struct jt_baseline baseline;

    if (jt_baseline_read(&baseline, input->arena, fuzz_file(input)) < 0)
        fuzz_require(*jtap_last_error());
    else
        jt_setting_differences(input->arena, &baseline.setting, &baseline.setting, true);
}

/* As the file that holds a password, and as URLs that must not. */
FUZZ_TARGET(credentials)
{
    struct jt_url_option file = {"password-file", fuzz_file(input)};
    struct jt_remote remote = {.url = {.options = &file, .option_count = 1}};
    const char *first, *second;

    if (jt_remote_passwords(&remote, "FIRST", &first, "SECOND", &second) == 0)
        fuzz_require(*first && !strpbrk(first, "\r\n") && !strpbrk(second, "\r\n"));
    jt_arena_free(&remote.arena);
    jt_refuse_secret_urls(input->text);
    jt_is_secret_variable(input->text);
}

FUZZ_TARGET(hosts)
{
    struct jt_hosts hosts = {0};

    if (jt_hosts_expand(&hosts, input->arena, input->text))
        fuzz_require(jt_hosts_words(&hosts, input->arena));
}

/* Each line is the value of the variable that its first byte picks. */
FUZZ_TARGET(launcher)
{
    static const char *const variables[] = {
        "SLURM_PROCID",     "SLURM_STEP_ID",        "SLURM_STEP_TASKS_PER_NODE",
        "SLURM_NODEID",     "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_NODES",
        "SLURM_JOB_ID",     "SLURM_STEP_NODELIST",  "SLURMD_NODENAME",
        "PMIX_NAMESPACE",   "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
        "PMIX_SERVER_URI2", "PALS_RANKID",          "PMI_SIZE",
        "ALPS_APP_PE"};
    struct jt_launch launch;

    for (size_t i = 0; i < JT_COUNT(variables); i++)
        unsetenv(variables[i]);
    for (char **line = fuzz_lines(input); *line; line++)
        if (**line)
            setenv(variables[(uint8_t) * *line % JT_COUNT(variables)], *line + 1, true);
    if (jt_launch_detect(&launch, input->arena))
        fuzz_require(launch.rank >= 0 && launch.job.local_ranks >= 0 && launch.node);
}

/* A line of shell, as `compare` is given. */
FUZZ_TARGET(command)
{
    const char *instead = jt_line_for_all_nodes(input->arena, input->text);

    fuzz_require(!instead || strstr(instead, "jouletap") || strstr(instead, "..."));
}

/* The activity files, and what attribution reads of processes and cpusets. */
FUZZ_TARGET(procfs)
{
    static jt_scanner *const scanners[] = {jt_scan_stat,
                                           jt_scan_meminfo,
                                           jt_scan_net_dev,
                                           jt_scan_task_stat,
                                           jt_scan_task_io,
                                           jt_scan_process_status,
                                           jt_scan_process_schedstat,
                                           jt_scan_thread_schedstat};
    static signed char socket_of[8192];
    struct jt_process process;

    jt_process_parse(&process, input->text);
    jt_cpus_socket_of_list(&(struct jt_cpus){.socket_count = 2, .socket_of = socket_of},
                           input->text, 1);
    for (size_t i = 0; i < JT_COUNT(scanners); i++) {
        struct jt_fields fields = {0};

        scanners[i](&fields, memcpy(input->text, input->bytes, input->size));
        jt_arena_free(&fields.arena);
    }
}

FUZZ_TARGET(gpu_metrics)
{
    struct jt_gpu_metrics metrics;

    jt_gpu_metrics_parse(&metrics, input->bytes, input->size);
}

/* Numbers, names and lists of devices, and the escaping of anybody's text. */
FUZZ_TARGET(words)
{
    static const char *const ids[] = {"GPU-c0ffee00", "GPU-c0ffee01", "MIG-1", ""};
    struct jt_page page = jt_page_for(-1, stdout, input->arena);
    char entry[JT_DEVICE_ENTRY_SIZE];
    unsigned numbers[3];
    double real;

    if (jt_parse_double(input->text, &real))
        fuzz_require(isfinite(real));
    jt_parse_u64(input->text, &(uint64_t){0});
    jt_parse_hex(input->text, &(uint64_t){0});
    jt_parse_i64(input->text, &(int64_t){0});
    jt_match(input->text, "a#:%.#*", numbers);
    for (const char *list = input->text; jt_device_list_next(&list, entry);)
        fuzz_require(jt_device_list_find(entry, ids, JT_COUNT(ids)) < (int)JT_COUNT(ids));

    const char *safe = jt_safe_name(input->arena, input->text);
    struct jt_json json = jt_json_document(stdout);

    fuzz_require(strspn(safe, JT_SAFE_BYTES) == strlen(safe));
    jt_json_string(&json, "text", input->text);
    jt_print(&page, JT_PLAIN, "%s", input->text);
}

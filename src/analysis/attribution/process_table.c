#include "analysis/attribution/process_table.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/grow.h"
#include "library/base/parse.h"

static bool uses_gpu(const struct jt_gpu_users *users, int pid)
{
    for (size_t i = 0; i < users->count; i++)
        if (users->list[i].pid == pid)
            return true;
    return false;
}

/* Files are read only here, for the few that ran. `now` holds what was known before, if anything.
 */
static bool add_runner(struct jt_process_table *table, struct jt_listed_process *now,
                       int64_t cpu_ns, const struct jt_cpus *cpus)
{
    struct jt_process process;

    if (!jt_process_read(&process, now->pid))
        return true;
    if (!jt_grow(&table->runners, &table->runner_capacity, table->runner_count + 1,
                 sizeof *table->runners))
        return false;

    bool reused = now->start ? process.start != now->start : process.start > table->scanned;

    if (reused || cpu_ns < now->cpu_ns)
        *now = (struct jt_listed_process){.pid = now->pid};
    now->start = process.start;

    struct jt_runner *runner = &table->runners[table->runner_count++];

    runner->index = (size_t)(now - table->listed);
    runner->socket = jt_process_socket(&process, now->pid, cpus);
    runner->cpu_seconds = jt_seconds(cpu_ns - now->cpu_ns);
    memcpy(runner->name, process.name, sizeof runner->name);
    return true;
}

int jt_process_table_scan(struct jt_process_table *table, const struct jt_cpus *cpus,
                          const struct jt_gpu_users *users)
{
    uint64_t began = (uint64_t)(jt_now_with_suspend(NULL) / (JT_SECOND / sysconf(_SC_CLK_TCK)));
    const struct jt_process_table before = *table;
    size_t old = 0;

    if (!table->folder && !(table->folder = opendir("/proc")))
        return jt_fail(-errno, "/proc: %s", jt_status_text(-errno));
    table->listed = before.spare;
    table->capacity = before.spare_capacity;
    table->spare = before.listed;
    table->spare_capacity = before.capacity;
    table->count = table->runner_count = 0;
    rewinddir(table->folder);
    /* The kernel lists processes by rising id, so the two lists merge in one pass. */
    for (const struct dirent *entry; (entry = readdir(table->folder));) {
        uint64_t pid;
        int64_t cpu_ns = jt_parse_u64(entry->d_name, &pid) ? jt_process_cpu_ns((int)pid) : -1;

        if (cpu_ns < 0)
            continue;
        if (!jt_grow(&table->listed, &table->capacity, table->count + 1, sizeof *table->listed))
            return jt_fail_memory();
        while (old < before.count && before.listed[old].pid < (int)pid)
            old++;

        struct jt_listed_process *now = &table->listed[table->count++];
        bool known = old < before.count && before.listed[old].pid == (int)pid;

        *now = known ? before.listed[old] : (struct jt_listed_process){.pid = (int)pid};
        if (table->scanned && (cpu_ns != now->cpu_ns || uses_gpu(users, now->pid)) &&
            !add_runner(table, now, cpu_ns, cpus))
            return jt_fail_memory();
        now->cpu_ns = cpu_ns;
    }
    table->scanned = began;
    return 0;
}

void jt_process_table_free(struct jt_process_table *table)
{
    if (table->folder)
        closedir(table->folder);
    free(table->listed);
    free(table->spare);
    free(table->runners);
}

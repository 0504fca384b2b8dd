#include "analysis/attribution/process.h"

#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/base/sysroot.h"

#include <stdio.h>

bool jt_process_parse(struct jt_process *process, const char *text)
{
    /* As proc(5) numbers them. */
    enum {
        PARENT = 4,
        CHILDREN_USER = 16,
        CHILDREN_SYSTEM = 17,
        THREADS = 20,
        START = 22,
        LAST_CPU = 39,
    };
    /* The name may hold any bytes, brackets too, but nothing after it has one. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    uint64_t fields[LAST_CPU + 1] = {0};

    if (!open || !close || close < open || !close[1] || !close[2])
        return false;
    text = close + 2;
    for (size_t i = PARENT; i <= LAST_CPU; i++) {
        text = strchr(text, ' ');
        if (!text)
            return false;
        jt_parse_u64(++text, &fields[i]); /* the negative ones are of no use here */
    }

    uint64_t children_ticks = fields[CHILDREN_USER] + fields[CHILDREN_SYSTEM];
    int64_t tick_ns = JT_SECOND / sysconf(_SC_CLK_TCK);

    if (children_ticks > (uint64_t)(INT64_MAX / tick_ns))
        return false;
    *process = (struct jt_process){
        .start = fields[START],
        .children_ns = (int64_t)children_ticks * tick_ns,
        .parent = (int)fields[PARENT],
        .threads = (int)fields[THREADS],
        .last_cpu = (unsigned)fields[LAST_CPU],
        /* The state is the first thread's, which may end before the others. */
        .ended = close[2] == 'Z' && fields[THREADS] <= 1,
    };
    snprintf(process->name, sizeof process->name, "%.*s", (int)(close - open - 1), open + 1);
    return true;
}

bool jt_process_read(struct jt_process *process, int pid)
{
    char text[1280];

    return jt_path_text(text, sizeof text, "", "/proc/%d/stat", pid) > 0 &&
           jt_process_parse(process, text);
}

int64_t jt_process_cpu_ns(int pid)
{
    /* What clock_getcpuclockid() gives, without the system call in which it checks the id. */
    const unsigned scheduler_clock = 2;
    struct timespec time;

    if (clock_gettime((clockid_t)(~(unsigned)pid << 3 | scheduler_clock), &time) < 0)
        return -1;
    return time.tv_sec * JT_SECOND + time.tv_nsec;
}

int jt_process_socket(const struct jt_process *process, int pid, const struct jt_cpus *cpus)
{
    static const char label[] = "\nCpus_allowed_list:";
    char text[8192], *list;

    if (cpus->socket_count == 1 || process->threads <= 1)
        return jt_cpus_socket(cpus, process->last_cpu);
    if (jt_path_text(text, sizeof text, "", "/proc/%d/status", pid) <= 0 ||
        !(list = strstr(text, label)))
        return JT_ANYWHERE;
    list += strlen(label);
    list[strcspn(list, "\n")] = '\0';
    /* The list is the first thread's. One too short for all of them says nothing of the rest. */
    return jt_cpus_socket_of_list(cpus, list, (size_t)process->threads);
}

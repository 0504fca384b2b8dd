#include "analysis/attribution/family.h"

#include "library/base/ancestry.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/grow.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

static struct jt_descendant *find(const struct jt_family *family, int pid)
{
    for (size_t i = 0; i < family->count; i++)
        if (family->members[i].pid == pid && !family->members[i].gone)
            return &family->members[i];
    return NULL;
}

static bool add(struct jt_family *family, int pid)
{
    if (find(family, pid))
        return true;
    if (!jt_grow(&family->members, &family->capacity, family->count + 1, sizeof *family->members))
        return false;
    family->members[family->count++] = (struct jt_descendant){.pid = pid};
    return true;
}

static void add_child(void *family, int pid, int thread)
{
    (void)thread;
    add(family, pid);
}

static void add_children(struct jt_family *family, int pid, int threads)
{
    jt_visit_children(pid, threads > 1, &family->text, add_child, family);
}

int jt_family_watch(struct jt_family *family, int pid, const struct jt_cpus *cpus)
{
    family->root = pid;
    if (!add(family, pid))
        return jt_fail_memory();
    jt_family_read(family, cpus, &(struct jt_use){0});
    return family->root_ended ? jt_fail(-ESRCH, "there is no running process %d", pid) : 0;
}

int jt_family_adopt(struct jt_family *family, int pid)
{
    family->root = pid;
    family->adopted = true;
    if (!add(family, pid))
        return jt_fail_memory();
    /* A shell that ends by exec() leaves us its background jobs. */
    add_children(family, getpid(), 1);
    for (size_t i = 1; i < family->count; i++)
        family->members[i].stranger = true;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return 0;
}

/*
 * The CPU time of an ended child and of those that it waited for, or -1. Unlike libc's waitid(),
 * the kernel's gives it, and can leave the child in place.
 */
static int64_t peek_ended(idtype_t type, int *pid)
{
    siginfo_t state = {0};
    struct rusage usage = {0};

    if (syscall(SYS_waitid, type, *pid, &state, WEXITED | WNOHANG | WNOWAIT, &usage) < 0 ||
        state.si_pid == 0)
        return -1;
    *pid = state.si_pid;
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * JT_SECOND +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * JT_MICROSECOND;
}

void jt_family_reap(struct jt_family *family)
{
    int pid = 0;

    for (int64_t ns; family->adopted && (ns = peek_ended(P_ALL, &pid)) >= 0;) {
        if (pid == family->root || waitpid(pid, NULL, WNOHANG) != pid)
            return;

        struct jt_descendant *member = find(family, pid);

        if (member && member->stranger)
            member->gone = true;
        else
            family->reaped_ns += ns;
    }
}

/* What one reading finds. */
struct change {
    struct jt_use *use;
    int64_t waited_ns;   /* the rise of all time that was waited for */
    int64_t vanished_ns; /* the part of that which was counted before */
};

static void read_member(struct jt_family *family, size_t index, const struct jt_cpus *cpus,
                        struct change *change)
{
    struct jt_descendant *member = &family->members[index];
    int pid = member->pid;
    int64_t own_ns = jt_process_cpu_ns(pid);
    bool is_root = pid == family->root && !family->root_ended;
    struct jt_process process;

    /* Without running, it can neither have started a child nor waited for one. */
    if (member->start && own_ns == member->own_ns && !is_root)
        return;
    if (own_ns < 0 || !jt_process_read(&process, pid) ||
        (member->start && member->start != process.start)) {
        change->vanished_ns += member->inherited ? member->own_ns + member->children_ns : 0;
        member->gone = true;
        family->root_ended |= is_root;
        return;
    }
    /* /proc rounds to ticks, which would lose most of a short command's children. */
    if (is_root && process.ended && family->adopted)
        process.children_ns = JT_MAX(process.children_ns, peek_ended(P_PID, &pid) - own_ns);
    family->root_ended |= is_root && process.ended;
    jt_use_add_cpu(change->use, jt_process_socket(&process, pid, cpus),
                   jt_seconds(JT_MAX(own_ns - member->own_ns, 0)));
    change->waited_ns += process.children_ns - member->children_ns;
    *member = (struct jt_descendant){
        .pid = pid,
        .start = process.start,
        .own_ns = own_ns,
        .children_ns = process.children_ns,
        .inherited = family->adopted || find(family, process.parent),
    };
    if (!process.ended)
        add_children(family, pid, process.threads);
}

void jt_family_read(struct jt_family *family, const struct jt_cpus *cpus, struct jt_use *use)
{
    struct change change = {.use = use, .waited_ns = family->reaped_ns};

    if (family->adopted)
        add_children(family, getpid(), 1); /* orphans go to the first thread */
    for (size_t i = 0; i < family->count; i++)
        if (!family->members[i].stranger && !family->members[i].gone)
            read_member(family, i, cpus, &change);

    /*
     * A member that ends just after its parent was read shows there only at the next reading. What
     * has not shown by then never will: its parent ignores SIGCHLD.
     */
    int64_t new_ns = JT_MAX(change.waited_ns - family->owed_ns, 0) - change.vanished_ns;

    use->anywhere += jt_seconds(JT_MAX(new_ns, 0));
    family->owed_ns = JT_MAX(-new_ns, 0);
    family->reaped_ns = 0;
}

void jt_family_forget_gone(struct jt_family *family)
{
    size_t kept = 0;

    for (size_t i = 0; i < family->count; i++)
        if (!family->members[i].gone)
            family->members[kept++] = family->members[i];
    family->count = kept;
}

bool jt_family_has(const struct jt_family *family, int pid)
{
    for (size_t i = 0; i < family->count; i++)
        if (family->members[i].pid == pid && !family->members[i].stranger)
            return true;
    return false;
}

void jt_family_free(struct jt_family *family)
{
    free(family->members);
    free(family->text.text);
}

#include "commands/serve/service.h"

#include "commands/serve/folder.h"
#include "commands/serve/served_meter.h"
#include "commands/serve/user.h"
#include "library/base/error.h"
#include "library/meter/observer.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A collector's exit status is all that the parent takes from it once it is unprivileged. */
enum {
    FAILED = 1,
    START_ANOTHER = 64 /* plus the next one's `retries` */
};

#define SIGNAL_READY SIGUSR1
#define RESTART_DELAY_NS JT_SECOND
#define STOPPING_PATIENCE_NS (2 * JT_SECOND)

struct child {
    pid_t pid; /* 0 while there is none */
    int64_t start_ns;
};

struct parent {
    const struct jt_service *service;
    struct jt_serving_plan plan;
    struct jt_service_folder home;
    struct jt_user user;
    sigset_t signals;
    pid_t pid;
    struct child collector, guest;
    bool has_served;
    /* Passed from one collector to the next, or each would try a wrong password once more. */
    unsigned char *rejections;
};

/* ---- The children. They end by _exit(), as a thread may be stuck in a driver. --------------- */

_Noreturn static void give_up(const struct parent *parent)
{
    parent->service->report_failure();
    _exit(FAILED);
}

static void hang_up(void)
{
    kill(getpid(), SIGHUP);
}

/* Not by the user's other processes, which could then ask for readings at times of their choice. */
static void await_dismissal(const struct parent *parent)
{
    siginfo_t sent;

    while (sigwaitinfo(&parent->signals, &sent) < 0 || sent.si_code != SI_USER ||
           (sent.si_pid != parent->pid && sent.si_pid != getpid()))
        continue;
}

_Noreturn static void collect(struct parent *parent)
{
    struct jt_meter_config config = parent->service->meter;
    uint64_t hardware = jt_hardware_digest(parent->plan.sysroot);
    /* Not on this stack, whose page tables the ticking thread would find cold every time. */
    static struct jt_served_meter served;

    config.options.flags |= JTAP_OPEN_ALL_GPUS;
    config.segment_path = "";
    config.serving = true;
    config.helper_user = parent->user.uid;
    config.helper_group = parent->user.gid;
    config.rejections = parent->rejections;
    parent->plan.end = hang_up;

    struct jtap_meter *meter = jt_meter_open(&config);

    if (!meter || jt_served_meter_open(&served, &parent->plan, meter, hardware))
        give_up(parent);
    if (jt_meter_tree(meter)->track_count == 0 && !parent->has_served) {
        jt_fail(-ENODEV, "there is no sensor to serve yet; 'jouletap doctor' tells why");
        parent->service->report_failure();
    }
    /* Its sensor may come later, and the other domains are of use meanwhile. */
    if (config.options.total && !jt_tree_find(jt_meter_tree(meter), config.options.total)) {
        char cause[512];

        snprintf(cause, sizeof cause, "%s", jtap_last_error());
        jt_fail(-ENOENT, "readers have no total until its sensor appears: %s", cause);
        parent->service->report_failure();
    }
    close(parent->home.folder);
    kill(parent->pid, SIGNAL_READY);
    if (jt_user_become(&parent->user, parent->pid))
        give_up(parent);
    await_dismissal(parent);
    jt_served_meter_close(&served);
    /* A BMC has few sessions, and a serial meter would go on sending. */
    if (jt_meter_has_urls(meter))
        jtap_meter_close(meter);
    _exit(START_ANOTHER + (served.ended ? (int)served.plan.retries : 0));
}

_Noreturn static void host(struct parent *parent)
{
    const struct jt_guest *guest = &parent->service->guest;

    close(parent->home.folder);
    munmap(parent->rejections, JT_REJECTION_FLAGS);
    (void)signal(SIGTERM, SIG_DFL);
    sigemptyset(&parent->signals);
    sigaddset(&parent->signals, SIGTERM);
    pthread_sigmask(SIG_UNBLOCK, &parent->signals, NULL);
    if (jt_user_become(&parent->user, parent->pid) == 0)
        guest->main(guest->context, parent->plan.sysroot);
    give_up(parent);
}

/* ---- The parent ----------------------------------------------------------------------------- */

static void start_if_due(struct parent *parent, struct child *child, void (*run)(struct parent *))
{
    if (child->pid || jt_now(NULL) < child->start_ns)
        return;
    child->pid = fork();
    if (child->pid == 0) {
        close(parent->home.lock);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        run(parent);
    }
    if (child->pid < 0) {
        jt_fail(-errno, "cannot start a process: %s", jt_status_text(-errno));
        parent->service->report_failure();
        *child = (struct child){.start_ns = jt_now(NULL) + RESTART_DELAY_NS};
    }
}

/* The exit status of a child that has ended, else -1. A crash is reported, and is -1 too. */
static int reap(const struct parent *parent, struct child *child, const char *name)
{
    int status;

    if (!child->pid || waitpid(child->pid, &status, WNOHANG) <= 0)
        return -1;
    *child = (struct child){.start_ns = jt_now(NULL) + RESTART_DELAY_NS};
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    jt_fail(-ECHILD, "the %s was ended by signal %d; starting another", name, WTERMSIG(status));
    parent->service->report_failure();
    return -1;
}

/* False if the service cannot go on. */
static bool tend_children(struct parent *parent)
{
    int status = reap(parent, &parent->collector, "collector");

    if (status >= START_ANOTHER && status <= START_ANOTHER + JT_MOST_RETRIES) {
        parent->plan.retries = (unsigned)(status - START_ANOTHER);
        parent->collector.start_ns = 0;
    } else if (status >= 0) {
        return false;
    }
    if (reap(parent, &parent->guest, "listener") >= 0)
        return false;
    start_if_due(parent, &parent->collector, collect);
    if (parent->has_served && parent->service->guest.main)
        start_if_due(parent, &parent->guest, host);
    return true;
}

static int supervise(struct parent *parent)
{
    while (tend_children(parent)) {
        const struct timespec delay = jt_timespec(RESTART_DELAY_NS);
        bool waits = !parent->collector.pid || (!parent->guest.pid && parent->guest.start_ns);
        int number = sigtimedwait(&parent->signals, NULL, waits ? &delay : NULL);

        if (number == SIGTERM || number == SIGINT)
            return 0;
        if (number == SIGHUP)
            memset(parent->rejections, 0, JT_REJECTION_FLAGS);
        if (number == SIGHUP && parent->collector.pid)
            kill(parent->collector.pid, SIGHUP);
        parent->has_served |= number == SIGNAL_READY;
    }
    return FAILED;
}

static void stop(const struct child *child)
{
    int64_t deadline_ns = jt_now(NULL) + STOPPING_PATIENCE_NS;

    if (!child->pid)
        return;
    kill(child->pid, SIGTERM);
    while (waitpid(child->pid, NULL, WNOHANG) == 0) {
        if (jt_now(NULL) > deadline_ns) {
            kill(child->pid, SIGKILL);
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = 2 * JT_MILLISECOND}, NULL);
    }
}

static int prepare(struct parent *parent)
{
    const struct jt_service *service = parent->service;
    const struct jtap_options *options = &service->meter.options;
    const char *sysroot = options->sysroot ? options->sysroot : getenv("JOULETAP_SYSROOT");

    /* Its options would then be an ordinary user's. */
    if (getauxval(AT_SECURE))
        return jt_fail(-EPERM, "serve does not run setuid or with file capabilities");
    parent->plan = (struct jt_serving_plan){
        .sysroot = sysroot && !jt_equal(sysroot, "/") ? sysroot : "",
        .total = options->total,
        .epoch = (uint64_t)jt_now_with_suspend(NULL),
        .interval_ns = llround(options->interval_seconds * 1e9),
        .fast = service->fast_group != NULL,
    };
    parent->rejections =
        mmap(NULL, JT_REJECTION_FLAGS, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (parent->rejections == MAP_FAILED)
        return jt_fail_memory();

    int status = jt_user_find(&parent->user, service->user);

    if (status == 0 && service->fast_group)
        status = jt_group_find(&parent->plan.fast_group, service->fast_group);
    if (status == 0)
        status = jt_service_folder_claim(&parent->home, parent->plan.sysroot);
    parent->plan.folder = parent->home.folder;
    return status;
}

int jt_serve(const struct jt_service *service)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD, SIGNAL_READY};
    struct parent parent = {.service = service, .pid = getpid()};

    sigemptyset(&parent.signals);
    for (size_t i = 0; i < JT_COUNT(numbers); i++)
        sigaddset(&parent.signals, numbers[i]);
    pthread_sigmask(SIG_BLOCK, &parent.signals, NULL);
    (void)signal(SIGCHLD, SIG_DFL);
    (void)signal(SIGPIPE, SIG_IGN);

    int status = prepare(&parent);

    if (status)
        return status;
    status = supervise(&parent);
    stop(&parent.guest);
    stop(&parent.collector);
    jt_service_folder_leave(&parent.home);
    return status;
}

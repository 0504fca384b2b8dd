/*
 * Linked into a program, makes one thing fail, and says afterwards what happened.
 *
 *   FAULT=allocation:N   the Nth allocation, libc's own included
 *   FAULT=memory:N       that one and all later ones
 *   FAULT=call:N         the Nth system call, of any thread, among those that can fail
 *
 * 0 only counts. The file FAULT_REPORT gets how many there were, the memory blocks and descriptors
 * that are left at the end, and the call that failed, after "loader:" if the dynamic loader made
 * it. Other processes are left alone. In a debugger, break at fault_strikes().
 */
#include "library/base/util.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    SKIP = 77,
    MOST_DESCRIPTORS = 256
};

static enum {
    NOTHING,
    ALLOCATION,
    MEMORY,
    CALL
} _Atomic manner;
static long victim;
static atomic_long attempts, blocks;
static pid_t process;
static const char *report_path, *_Atomic struck = "-";

__attribute__((noinline)) static void fault_strikes(const char *what)
{
    struck = what;
}

/* ---- Allocations ---------------------------------------------------------------------------- */

/* glibc's own. NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static bool refuses(void)
{
    if ((manner != ALLOCATION && manner != MEMORY) || getpid() != process)
        return false;

    long number = ++attempts;

    if (victim == 0 || number < victim || (number > victim && manner == ALLOCATION))
        return false;
    fault_strikes("malloc");
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    blocks += block != NULL;
    return block;
}

EXPORTED void *malloc(size_t size)
{
    return refuses() ? NULL : counted(__libc_malloc(size));
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    return refuses() ? NULL : counted(__libc_calloc(nmemb, size));
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return refuses() ? NULL : counted(__libc_memalign(alignment, size));
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    if (!ptr)
        return malloc(size);
    return refuses() ? NULL : __libc_realloc(ptr, size);
}

EXPORTED void free(void *ptr)
{
    blocks -= ptr != NULL;
    __libc_free(ptr);
}

/* ---- System calls --------------------------------------------------------------------------- */

#define FAILS(name, error)       \
    {                            \
#name, SYS_##name, error \
    }

/* Each with an error that a working machine can give. */
static const struct {
    const char *name;
    int number, error;
} calls[] = {
    FAILS(openat, EMFILE),     FAILS(read, EIO),         FAILS(pread64, EIO),
    FAILS(write, ENOSPC),      FAILS(pwrite64, ENOSPC),  FAILS(writev, ENOSPC),
    FAILS(fsync, EIO),         FAILS(fdatasync, EIO),    FAILS(ftruncate, ENOSPC),
    FAILS(fstat, EIO),         FAILS(newfstatat, EIO),   FAILS(statx, EIO),
    FAILS(faccessat, ENOMEM),  FAILS(getdents64, EIO),   FAILS(readlinkat, ENOMEM),
    FAILS(mkdirat, ENOSPC),    FAILS(renameat2, ENOSPC), FAILS(linkat, ENOSPC),
    FAILS(fchmod, EIO),        FAILS(fchown, EIO),       FAILS(mmap, ENOMEM),
    FAILS(mprotect, ENOMEM),   FAILS(mremap, ENOMEM),    FAILS(memfd_create, EMFILE),
    FAILS(clone, EAGAIN),      FAILS(pipe2, EMFILE),     FAILS(socket, EMFILE),
    FAILS(socketpair, EMFILE), FAILS(eventfd2, EMFILE),  FAILS(timerfd_create, EMFILE),
    FAILS(signalfd4, EMFILE),  FAILS(sendto, ENOBUFS),   FAILS(perf_event_open, EMFILE),
    FAILS(clone3, EAGAIN),     FAILS(flock, ENOLCK),
#ifdef SYS_access
    FAILS(access, ENOMEM),     FAILS(readlink, ENOMEM),  FAILS(mkdir, ENOSPC),
    FAILS(rename, ENOSPC),     FAILS(link, ENOSPC),
#endif
};

static atomic_int listener = -1;
static _Atomic uintptr_t struck_address;

static int verdict(const struct seccomp_notif *call)
{
    bool ours = syscall(SYS_tgkill, process, call->pid, 0) == 0;

    if (manner != CALL || !ours || ++attempts != victim)
        return 0;

    size_t i = 0;

    while (calls[i].number != call->data.nr)
        i++;
    struck_address = (uintptr_t)call->data.instruction_pointer;
    fault_strikes(calls[i].name);
    return -calls[i].error;
}

/* This thread is older than the filter, and so free of it. */
static void *supervise(void *unused)
{
    while (listener < 0)
        sched_yield();
    for (;;) {
        struct seccomp_notif call = {0};

        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
            continue;

        int error = verdict(&call);

        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
              &(struct seccomp_notif_resp){
                  .id = call.id,
                  .error = error,
                  .flags = error ? 0 : (uint32_t)SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    }
    return unused;
}

static void filter_calls(void)
{
    enum {
        COUNT = JT_COUNT(calls)
    };
    struct sock_filter code[COUNT + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [COUNT + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)};
    pthread_t supervisor;
    sigset_t all, before;

    for (unsigned i = 0; i < COUNT; i++)
        code[i + 1] = (struct sock_filter)BPF_JUMP(
            BPF_JMP | BPF_JEQ | BPF_K, (unsigned)calls[i].number, (uint8_t)(COUNT - i), 0);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (pthread_create(&supervisor, NULL, supervise, NULL))
        abort();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){JT_COUNT(code), code});
    if (listener < 0)
        _exit(SKIP);
}

/* ---- Before and after ----------------------------------------------------------------------- */

__attribute__((constructor(101))) static void begin(void)
{
    const char *fault = getenv("FAULT");

    if (!fault)
        return;
    process = getpid();
    report_path = getenv("FAULT_REPORT");
    victim = strtol(strchr(fault, ':') + 1, NULL, 10);
    unsetenv("FAULT");
    mallopt(M_PERTURB, 0x5a); /* so that using freed or fresh memory shows */
    if (jt_after(fault, "call"))
        filter_calls();
    manner = jt_after(fault, "call") ? CALL : jt_after(fault, "memory") ? MEMORY : ALLOCATION;
}

static bool struck_the_loader(void)
{
    Dl_info place;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return dladdr((void *)struck_address, &place) &&
           (uintptr_t)place.dli_fbase == getauxval(AT_BASE);
}

__attribute__((destructor(101))) static void end(void)
{
    int descriptors = 0;

    if (getpid() != process)
        return;
    manner = NOTHING;
    while (dlerror()) /* glibc keeps its last message */
        continue;
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        descriptors += fcntl(fd, F_GETFD) >= 0;
    dprintf(open(report_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), "%ld %ld %d %s%s\n",
            attempts, blocks, descriptors, struck_the_loader() ? "loader:" : "", struck);
}

/* The public markers: each thread joins the run on its first call, if there is a run. */
#include "config.h"
#include "library/base/clock.h"
#include "library/base/util.h"
#include "library/regions/marker.h"
#include "library/session/adopt.h"
#include "library/session/session.h"
#include "library/shm/segment.h"

#include <jouletap/jouletap.h>

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic bool unmeasured;

static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static pthread_key_t retiring;
static bool can_mark;

static pthread_mutex_t joining = PTHREAD_MUTEX_INITIALIZER;
static char *segment_path;
static struct jt_marking_process *process;
static struct jt_mapping roots_mapping;
static char roots_path[JT_SEGMENT_PATH_MAX]; /* if no variable names it */

static _Thread_local struct {
    struct jt_marker *marker;
    struct jt_marker *before_fork;
    bool left_out; /* it found no slot, or is still looking */
} self;

/* libjouletap.so's, if this is a static copy beside it: a process must have one set of markers. */
static struct {
    void (*begin)(const char *name);
    void (*end)(const char *name);
    void (*work)(double amount, const char *unit);
} shared;

static bool find_shared_markers(void)
{
#if JOULETAP_DLOPEN
    uintptr_t first = (uintptr_t)dlsym(RTLD_DEFAULT, "jt_markers_adopt");

    if (first && first != (uintptr_t)jt_markers_adopt) {
        *(void **)&shared.begin = dlsym(RTLD_DEFAULT, "jtap_region_begin");
        *(void **)&shared.end = dlsym(RTLD_DEFAULT, "jtap_region_end");
        *(void **)&shared.work = dlsym(RTLD_DEFAULT, "jtap_region_work");
    }
#endif
    return shared.begin;
}

static void retire(void *unused)
{
    (void)unused;
    if (self.marker)
        jt_marker_retire(self.marker, jt_now(NULL));
    self.marker = NULL;
}

static void hold_joining(void)
{
    pthread_mutex_lock(&joining);
}

static void allow_joining(void)
{
    pthread_mutex_unlock(&joining);
}

/* The inherited mapping would keep the parent's ticket alive, so a child makes its own. */
static void start_afresh(void)
{
    if (process)
        jt_marking_process_close(process);
    process = NULL;
    if (self.marker)
        self.before_fork = self.marker;
    self.marker = NULL;
    self.left_out = false;
    allow_joining();
}

/* After setuid() the segment can no longer be opened, by this process or its children. */
__attribute__((constructor)) static void map_while_root(void)
{
    int callers_errno = errno;
    char found[JT_SEGMENT_PATH_MAX];
    const char *path = geteuid() == 0 ? jt_segment_of_run(found) : NULL;

    if (path == found)
        memcpy(roots_path, found, sizeof found);
    if (path && jt_mapping_open(&roots_mapping, path)) {
        if (JT_PEEK(roots_mapping.tables->tracing))
            jt_mapping_add_traces(&roots_mapping);
        jt_mapping_let_go(&roots_mapping);
    }
    errno = callers_errno;
}

static void prepare(void)
{
    if (find_shared_markers())
        return;
    jt_session_start_from_environment();

    char found[JT_SEGMENT_PATH_MAX];
    const char *path = jt_segment_of_run(found);

    if (!path)
        path = roots_path;
    can_mark = pthread_key_create(&retiring, retire) == 0 &&
               pthread_atfork(hold_joining, allow_joining, start_afresh) == 0;
    if (*path && !(can_mark && (segment_path = strdup(path))))
        jt_tables_note_unfollowed(path);
}

const char *jt_markers_adopt(const char *path)
{
    pthread_once(&prepared, prepare);
    hold_joining();
    if (can_mark && path && !segment_path && (segment_path = strdup(path)))
        atomic_store(&unmeasured, false);

    const char *in_use = segment_path;

    allow_joining();
    return in_use;
}

static struct jt_marking_process *open_process(void)
{
    pthread_once(&prepared, prepare);
    hold_joining();
    if (!process && segment_path)
        process =
            jt_marking_process_open(segment_path, roots_mapping.tables ? &roots_mapping : NULL);
    if (!process && !shared.begin)
        atomic_store(&unmeasured, true);

    struct jt_marking_process *opened = process;

    allow_joining();
    return opened;
}

__attribute__((cold, noinline)) static struct jt_marker *join(void)
{
    int callers_errno = errno, callers_cancel_state;

    if (self.left_out)
        return NULL;
    self.left_out = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &callers_cancel_state);

    struct jt_marking_process *opened = open_process();

    if (opened)
        self.marker = jt_marker_new(opened, syscall(SYS_gettid) == getpid());
    self.left_out = opened ? !self.marker : shared.begin != NULL;
    if (self.marker) {
        pthread_setspecific(retiring, self.marker);
        if (self.before_fork)
            jt_marker_inherit(self.marker, &self.before_fork->stack);
    }
    free(self.before_fork);
    self.before_fork = NULL;
    pthread_setcancelstate(callers_cancel_state, NULL);
    errno = callers_errno;
    return self.marker;
}

static inline struct jt_marker *own_marker(void)
{
    struct jt_marker *marker = self.marker;

    return JT_UNLIKELY(!marker) ? join() : marker;
}

/* Out of line, so that with nothing measuring a call is one test and a return. */
__attribute__((noinline)) static void begin(const char *name)
{
    struct jt_marker *marker = own_marker();

    if (marker)
        jt_marker_begin(marker, name, jt_now(NULL));
    else if (shared.begin)
        shared.begin(name);
}

__attribute__((noinline)) static void end(const char *name)
{
    struct jt_marker *marker = own_marker();

    if (marker)
        jt_marker_end(marker, name, jt_now(NULL));
    else if (shared.end)
        shared.end(name);
}

void jtap_region_begin(const char *name)
{
    if (JT_UNLIKELY(!JT_PEEK(unmeasured)))
        begin(name);
}

void jtap_region_end(const char *name)
{
    if (JT_UNLIKELY(!JT_PEEK(unmeasured)))
        end(name);
}

void jtap_region_work(double amount, const char *unit)
{
    struct jt_marker *marker = JT_PEEK(unmeasured) ? NULL : own_marker();

    if (marker)
        jt_marker_work(marker, amount, unit);
    else if (shared.work)
        shared.work(amount, unit);
}

/* JOULETAP_OUTPUT: a program records itself. It has no way to complain, so failures are silent. */
#include "library/base/ancestry.h"
#include "library/base/clock.h"
#include "library/base/event.h"
#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/base/thread.h"
#include "library/files/open.h"
#include "library/node/member.h"
#include "library/record/chunk.h"
#include "library/shm/segment.h"
#include "library/shm/tables.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

/* Of our threads, and of those that vendors' libraries start for us. */
#define THREAD_NAME "jtap-recording"
#define VIGIL_INTERVAL_NS (200 * JT_MILLISECOND)
#define RELATIVE_PATIENCE_NS (5 * JT_SECOND)

static struct {
    pid_t owner; /* a forked child inherits the exit handler, but not the recording */
    int64_t began_ns;
    int segment;
    struct stat segment_file;
    struct jtap_meter *meter;
    struct jt_session *session;
    struct jt_member *member; /* in place of those two, for a rank */
    struct jt_arena arena;
} self;

/* With the children that it has waited for, as the wrapper would see it. */
static struct rusage own_usage(void)
{
    struct rusage usage = {0}, children = {0};

    getrusage(RUSAGE_SELF, &usage);
    getrusage(RUSAGE_CHILDREN, &children);
    timeradd(&usage.ru_utime, &children.ru_utime, &usage.ru_utime);
    timeradd(&usage.ru_stime, &children.ru_stime, &usage.ru_stime);
    usage.ru_maxrss = JT_MAX(usage.ru_maxrss, children.ru_maxrss);
    return usage;
}

static void release(void)
{
    jt_session_free(self.session);
    jtap_meter_close(self.meter);
    jt_arena_free(&self.arena);
    self.owner = 0;
}

/* If not, the program has closed descriptors that it does not know, and may be using their numbers.
 */
static bool descriptors_are_still_ours(void)
{
    struct stat file;

    return fstat(self.segment, &file) == 0 && jt_is_same_file(&file, &self.segment_file);
}

/* The program was still running at `seen_ns`. */
static void conclude(int exit_status, int64_t seen_ns)
{
    const struct jt_ending ending = {
        .exit_status = exit_status & 0xff,
        .usage = own_usage(),
        .lifetime = {{self.began_ns, self.began_ns}, {seen_ns, jt_now(NULL)}}};

    if (self.member)
        jt_member_end(self.member, &ending);
    /* A keeper that hangs in this process still uses the rest. */
    if (self.member && jt_member_leave(self.member) < 0)
        return;
    if (self.session)
        jt_session_note_command(self.session, &ending.lifetime, NULL);
    if (self.session && jt_session_stop(self.session) == 0)
        jt_session_conclude(self.session, &ending);
    release();
}

static void finish(int exit_status, void *unused)
{
    (void)unused;
    if (self.owner == getpid() && descriptors_are_still_ours())
        conclude(exit_status, jt_now(NULL));
}

/* ---- A program whose main thread leaves by pthread_exit() ----------------------------------- */

/* The link goes with the main thread, and reading it takes none of the program's descriptors. */
static bool main_thread_has_ended(void)
{
    char byte;

    return readlink("/proc/self/exe", &byte, 1) < 0 && errno == ENOENT;
}

static bool only_our_threads_are_left(void)
{
    JT_SCRATCH(arena);
    char **threads, name[sizeof THREAD_NAME + 2];
    int count = jt_path_list(&threads, &arena, "", "/proc/self/task");
    bool ours = count > 0;

    for (int i = 0; i < count && ours; i++) {
        uint64_t id = 0;

        jt_parse_u64(threads[i], &id);
        ours = id == (uint64_t)getpid() ||
               (jt_path_text(name, sizeof name, "", "/proc/self/task/%s/comm", threads[i]) > 0 &&
                jt_equal(name, THREAD_NAME));
    }
    return ours;
}

/* Such a process ends with its last thread, so ours would keep it for ever, deaf to signals. */
static void *keep_vigil(void *unused)
{
    const struct timespec interval = jt_timespec(VIGIL_INTERVAL_NS);
    int64_t seen_ns = jt_now(NULL);

    for (int64_t now_ns = seen_ns; !main_thread_has_ended() || !only_our_threads_are_left();
         now_ns = jt_now(NULL)) {
        seen_ns = now_ns;
        nanosleep(&interval, NULL);
    }
    conclude(0, seen_ns);
    return unused;
}

/* ---- Processes that are forked before the first marker -------------------------------------- */

/* They do not inherit JOULETAP_SEGMENT from the first that marks, so they find it here. */
static struct family {
    uint64_t mark; /* of the process that they all come from */
    atomic_bool claimed;
    struct jt_event begun;
    char segment_path[JT_SEGMENT_PATH_MAX];
} * family;

__attribute__((constructor)) static void found_family(void)
{
    if (!secure_getenv(JT_OUTPUT_VARIABLE))
        return;

    void *shared =
        mmap(NULL, sizeof *family, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    family = shared == MAP_FAILED ? NULL : shared;
    if (family)
        family->mark = jt_process_mark();
}

/* False if the relative that records has ended. */
static bool attach_to_relative(void)
{
    int64_t deadline_ns = jt_now(NULL) + RELATIVE_PATIENCE_NS;

    while (jt_event_peek(&family->begun) == 0 && jt_now(NULL) < deadline_ns)
        jt_event_wait_shared(&family->begun, 0, deadline_ns);

    int segment = jt_event_peek(&family->begun)
                      ? jt_segment_open(family->segment_path, JT_SEGMENT_BYTES)
                      : -1;

    if (segment < 0)
        return false;
    jt_segment_close(segment);
    return setenv(JT_SEGMENT_VARIABLE, family->segment_path, true) == 0;
}

/* "run.jtap" becomes "run-1234.jtap". In a folder, all have their own names already. */
static const char *beside_relatives(const char *output)
{
    if (!jt_has_recording_suffix(output))
        return output;
    return jt_arena_print(&self.arena, "%.*s-%d" JT_RECORDING_SUFFIX,
                          (int)(strlen(output) - strlen(JT_RECORDING_SUFFIX)), output,
                          (int)getpid());
}

/* ---- Starting ------------------------------------------------------------------------------- */

static bool begin(const char *output, bool beside, int segment, const char *segment_path)
{
    static char *const unknown[] = {NULL};
    char *const *command = jt_process_words(&self.arena, 0, "cmdline");
    struct jt_node_config config = {.meter.segment_path = segment_path,
                                    .session = {.command = command ? command : unknown,
                                                .if_refused = JT_KEEP_BOTH,
                                                .segment_path = segment_path}};

    jt_launch_detect(&config.session.launch, &self.arena);
    if (family && !config.session.launch.job.launcher)
        config.session.launch.job.origin = jt_arena_print(&self.arena, "%016" PRIx64, family->mark);

    bool parallel = jt_launch_is_parallel(&config.session.launch);

    config.session.output = beside && !parallel ? beside_relatives(output) : output;
    if (self.arena.exhausted || on_exit(finish, NULL) != 0)
        return false;
    if (parallel) {
        self.member = jt_member_join(
            &(struct jt_member_config){config, .segment = segment, .attachment = -1});
        return self.member != NULL;
    }
    self.meter = jt_meter_open(&config.meter);
    self.session = self.meter ? jt_session_begin(self.meter, &config.session) : NULL;
    return self.session != NULL;
}

static void start(void)
{
    const char *output = secure_getenv(JT_OUTPUT_VARIABLE),
               *run = secure_getenv(JT_SEGMENT_VARIABLE);
    char segment_path[JT_SEGMENT_PATH_MAX];

    /* Also when that run has ended: what its owner left or became must not replace its file. */
    if (!output || !*output || (run && *run))
        return;

    bool later = family && atomic_exchange(&family->claimed, true);

    if (later && attach_to_relative())
        return;

    int segment = jt_segment_create(segment_path);

    if (segment < 0)
        return;

    char callers_name[16] = "";
    pthread_t vigil;

    /* A thread inherits its name. */
    prctl(PR_GET_NAME, callers_name);
    prctl(PR_SET_NAME, THREAD_NAME);
    if (begin(output, later, segment, segment_path)) {
        if (setenv(JT_SEGMENT_VARIABLE, segment_path, true))
            jt_tables_note_unfollowed(segment_path);
        self.owner = getpid();
        self.began_ns = jt_now(NULL);
        self.segment = segment;
        fstat(segment, &self.segment_file);
        if (jt_thread_start(&vigil, keep_vigil, NULL) == 0)
            pthread_detach(vigil);
    } else if (errno != ETIMEDOUT) { /* a keeper that hangs here still uses these */
        release();
        close(segment);
    }
    prctl(PR_SET_NAME, callers_name);
    if (family && !later) {
        if (self.owner)
            memcpy(family->segment_path, segment_path, sizeof segment_path);
        jt_event_signal_shared(&family->begun);
    }
}

void jt_session_start_from_environment(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int callers_error = errno, callers_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &callers_state);
    pthread_once(&once, start);
    pthread_setcancelstate(callers_state, NULL);
    errno = callers_error;
}

#include "roster.h"

#include "library/model/energy.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER "/run/jouletap-slurm"
#define FILE_NAME "/roster-1"

/* Slurm asks whenever a task ends, and a step's tasks tend to end together. */
#define FRESH_NS (20 * JT_MILLISECOND)
#define PATIENCE_NS (2 * JT_SECOND)
/* So much may pass at a step's edges before the divider has woken. */
#define EDGE_SECONDS 0.1

/* The bytes that are locked. The kernel frees a lock when its holder ends, however it does. */
enum {
    CONTENT_BYTE,
    DIVIDER_BYTE,
    FIRST_STEP_BYTE,
};

static bool set_lock(const struct jt_roster *roster, int command, short type, off_t byte)
{
    struct flock lock = {.l_type = type, .l_start = byte, .l_len = 1};

    return TEMP_FAILURE_RETRY(fcntl(roster->fd, command, &lock)) == 0;
}

static bool is_held(const struct jt_roster *roster, off_t byte)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};

    return fcntl(roster->fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

bool jt_roster_open(struct jt_roster *roster, struct jt_slurm_node node)
{
    const char *sysroot = node.sysroot ? node.sysroot : "";
    void *file = MAP_FAILED;
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s" FOLDER, sysroot);
    mkdir(path, 0700);
    snprintf(path, sizeof path, "%s" FOLDER FILE_NAME, sysroot);

    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    /* Not sparse: on a full /run, a store would kill the daemon. */
    if (fd >= 0 && posix_fallocate(fd, 0, sizeof *roster->file) == 0)
        file = mmap(NULL, sizeof *roster->file, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (file == MAP_FAILED && fd >= 0)
        close(fd);
    *roster = (struct jt_roster){.node = node, .fd = fd, .file = file == MAP_FAILED ? NULL : file};
    return roster->file;
}

void jt_roster_close(struct jt_roster *roster)
{
    if (roster->own) {
        set_lock(roster, F_OFD_SETLK, F_UNLCK,
                 FIRST_STEP_BYTE + (roster->own - roster->file->steps));
        jt_event_signal_shared(&roster->file->asked);
    }
    if (roster->file) {
        munmap(roster->file, sizeof *roster->file);
        close(roster->fd);
    }
    *roster = (struct jt_roster){0};
}

bool jt_roster_claim(struct jt_roster *roster)
{
    return set_lock(roster, F_OFD_SETLK, F_WRLCK, DIVIDER_BYTE);
}

void jt_roster_lock(struct jt_roster *roster)
{
    struct jt_roster_file *file = roster->file;

    set_lock(roster, F_OFD_SETLKW, F_WRLCK, CONTENT_BYTE);
    for (uint32_t i = 0; i < file->step_count; i++)
        if (file->steps[i].job && !is_held(roster, FIRST_STEP_BYTE + (off_t)i))
            file->steps[i].job = 0;
    while (file->step_count > 0 && !file->steps[file->step_count - 1].job)
        file->step_count--;
}

void jt_roster_unlock(struct jt_roster *roster)
{
    set_lock(roster, F_OFD_SETLK, F_UNLCK, CONTENT_BYTE);
}

bool jt_roster_join(struct jt_roster *roster, struct jt_roster_step step)
{
    struct jt_roster_file *file = roster->file;
    uint32_t place = 0;

    jt_roster_lock(roster);
    step.joined_ns = jt_now(roster->node.clock);
    for (struct jt_roster_step *other = file->steps; other < file->steps + file->step_count;
         other++)
        if (other->job && (other->job != step.job || step.kind != JT_STEP_CONTAINED))
            other->shared = step.shared = true;
    while (place < file->step_count && file->steps[place].job)
        place++;
    if (place < JT_ROSTER_STEPS &&
        set_lock(roster, F_OFD_SETLK, F_WRLCK, FIRST_STEP_BYTE + (off_t)place)) {
        *(roster->own = &file->steps[place]) = step;
        file->step_count = JT_MAX(file->step_count, place + 1);
    }
    jt_roster_unlock(roster);
    jt_event_signal_shared(&file->asked);
    return roster->own;
}

static struct jt_roster_step own_step(struct jt_roster *roster)
{
    set_lock(roster, F_OFD_SETLKW, F_WRLCK, CONTENT_BYTE);

    struct jt_roster_step step = *roster->own;

    jt_roster_unlock(roster);
    return step;
}

void jt_roster_catch_up(struct jt_roster *roster)
{
    struct jt_roster_file *file = roster->file;
    int64_t wanted_ns = jt_now(NULL) - FRESH_NS, deadline_ns = wanted_ns + PATIENCE_NS;

    if (!roster->own || file->divided_ns >= wanted_ns || file->divided_ns < roster->wanted_ns ||
        !own_step(roster).shared || !is_held(roster, DIVIDER_BYTE))
        return;
    roster->wanted_ns = wanted_ns;
    jt_event_signal_shared(&file->asked);
    for (uint32_t seen; seen = jt_event_peek(&file->divided),
                        file->divided_ns < wanted_ns && jt_now(NULL) < deadline_ns;)
        jt_event_wait_shared(&file->divided, seen, deadline_ns);
}

static void withhold(struct jt_odometer_reading *reading, const char *why)
{
    reading->joules = reading->watts = reading->mean_watts = NAN;
    reading->trouble = reading->trouble ? reading->trouble : why;
    reading->needs_notice = false;
}

void jt_roster_take_share(struct jt_roster *roster, struct jt_odometer_reading *reading)
{
    if (!roster->own) {
        withhold(reading, "this step could not be entered in " FOLDER);
        return;
    }

    const struct jt_roster_step step = own_step(roster);
    double seconds = jt_seconds(jt_now(roster->node.clock) - step.joined_ns);
    double coverage = seconds > 0 ? (step.measured_seconds + EDGE_SECONDS) / seconds : 1;
    double lap_seconds = step.seconds - roster->lap_start.seconds;

    if (!step.shared || isnan(reading->joules))
        return;
    if (!jt_is_covered(coverage, JT_WITH_NOTICE)) {
        withhold(reading, "the node is shared, and slurmd has not divided its energy");
        return;
    }
    reading->joules = floor(step.joules);
    reading->needs_notice = !jt_is_covered(coverage, JT_SILENTLY);
    reading->watts = reading->mean_watts = step.seconds > 0 ? step.joules / step.seconds : 0;
    if (lap_seconds >= JT_SHORTEST_LAP_SECONDS) {
        reading->watts = (step.joules - roster->lap_start.joules) / lap_seconds;
        roster->lap_start = (struct jt_mileage){step.joules, step.seconds};
    }
}

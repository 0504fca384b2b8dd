#include "commands/limits/guardian/holding.h"

#include "commands/limits/guardian/knobs.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/file.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"

#include <jouletap/jouletap.h>

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

/* cpufreq applies a write later, and so may firmware. */
#define SETTLING_NS (400 * JT_MILLISECOND)
/* The kernel's FREQ_QOS_MAX_DEFAULT_VALUE. */
#define NO_REQUEST INT32_MAX

int jt_holding_find_control(struct jt_holding *holding)
{
    struct jt_limit limit = holding->journal.limit;
    struct jt_control_search search = {&holding->arena, holding->root, .kinds = 1U << limit.kind};

    jt_controls_find(&search);
    holding->control = jt_control_for(search.controls, search.count, limit);
    if (holding->arena.exhausted)
        return jt_fail_memory();
    return holding->control ? 0 : jt_fail(-ENODEV, "this machine has no such limit");
}

/* A journal only picks among the control's own knobs: it never names a file to write. */
static const struct jt_knob *knob_at(const struct jt_control *control, const char *place)
{
    for (size_t i = 0; i < control->knob_count; i++)
        if (jt_equal(control->knobs[i].place, place))
            return &control->knobs[i];
    jt_fail(-ENODEV, "%.300s cannot be read any more", place);
    return NULL;
}

static uint64_t target_of(const struct jt_holding *holding, const struct jt_knob *knob)
{
    /* The addition is far below a step, and makes up for the division's rounding. */
    return knob->is_switch ? 1 : (uint64_t)(holding->journal.limit.value / knob->unit + 1e-3);
}

static bool needs_turning(const struct jt_holding *holding, const struct jt_knob *knob,
                          uint64_t found)
{
    if (knob->is_switch)
        return found == 0;
    return knob->dormant || found > target_of(holding, knob);
}

/* In one piece. It need not outlast a crash of the machine, since the limits do not either. */
static int write_journal(struct jt_holding *holding)
{
    const struct jt_journal *journal = &holding->journal;
    struct jt_arena *arena = &holding->arena;
    const char *path = jt_journal_path(arena, holding->root, journal->limit);
    const char *draft =
        jt_text(arena, "%s.draft", jt_journal_lock_path(arena, holding->root, journal->limit));
    char boot[JT_BOOT_ID_SIZE];

    jt_boot_id(boot, holding->root);

    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
    bool written =
        fd >= 0 && dprintf(fd, "%s\n%s\n%u %d %d\n", jt_limit_text(arena, journal->limit), boot,
                           journal->user, journal->process, journal->guardian) > 0;

    for (size_t i = 0; written && i < journal->entry_count; i++)
        written = dprintf(fd, "%" PRIu64 " %s\n", journal->entries[i].found,
                          journal->entries[i].place) > 0;

    int status = arena->exhausted ? -ENOMEM : written && rename(draft, path) == 0 ? 0 : -errno;

    if (fd >= 0)
        close(fd);
    return status < 0 ? jt_fail(status, "cannot write %s: %s", path, jt_status_text(status)) : 0;
}

/* Hardware may round a cap down. One that it raises, ignores or turns off has not stuck. */
static int check_entry(struct jt_holding *holding, const struct jt_journal_entry *entry,
                       bool restored, int64_t until_ns)
{
    const struct jt_knob *knob = knob_at(holding->control, entry->place);

    if (!knob)
        return -ENODEV;

    uint64_t wanted = restored ? entry->found : target_of(holding, knob), count;

    for (;;) {
        int status = jt_knob_read(holding->root, holding->control, knob, &count);

        if (status == 0 && (count == wanted || (!restored && count > 0 && count < wanted)))
            return 0;
        if (jt_now(NULL) < until_ns)
            nanosleep(&(struct timespec){.tv_nsec = 2 * JT_MILLISECOND}, NULL);
        else if (status < 0)
            return status;
        else
            return jt_fail(-EIO, "it did not stick: %s reads %" PRIu64 ", not %" PRIu64,
                           entry->place, count, wanted);
    }
}

int jt_holding_set(struct jt_holding *holding)
{
    const struct jt_control *control = holding->control;
    struct jt_journal *journal = &holding->journal;
    size_t turned = 0;
    int status = 0;

    for (size_t i = 0; status == 0 && i < control->knob_count; i++) {
        const struct jt_knob *knob = &control->knobs[i];
        uint64_t found;

        status = jt_knob_read(holding->root, control, knob, &found);
        if (status == 0 && needs_turning(holding, knob, found))
            JT_APPEND(&holding->arena, journal->entries, journal->entry_count,
                      {knob->place, found});
    }
    if (status == 0)
        status = write_journal(holding);
    while (status == 0 && turned < journal->entry_count) {
        const struct jt_knob *knob = knob_at(control, journal->entries[turned].place);

        status = jt_knob_write(holding->root, control, knob, target_of(holding, knob));
        /* A reset after a refused lock would erase somebody else's. */
        turned += status == 0 || !control->blind;
    }
    journal->entry_count = turned;

    int64_t until_ns = jt_now(NULL) + SETTLING_NS;

    for (size_t i = 0; status == 0 && !control->blind && i < turned; i++)
        status = check_entry(holding, &journal->entries[i], false, until_ns);
    return status;
}

/*
 * Where nobody had a request, ours is withdrawn: what was found would become a cap once turbo is
 * turned on. A plain file cannot do that.
 */
static uint64_t count_to_restore(const struct jt_holding *holding, const struct jt_knob *knob,
                                 uint64_t found)
{
    return knob->at_rest && found == knob->at_rest && !*holding->root ? NO_REQUEST : found;
}

int jt_holding_restore(struct jt_holding *holding)
{
    const struct jt_control *control = holding->control;
    const struct jt_journal *journal = &holding->journal;
    const char *why = NULL;

    for (size_t i = journal->entry_count; i-- > 0;) {
        const struct jt_knob *knob = knob_at(control, journal->entries[i].place);

        if (!knob || jt_knob_write(holding->root, control, knob,
                                   count_to_restore(holding, knob, journal->entries[i].found)) < 0)
            why = jt_text(&holding->arena, "%s", jtap_last_error());
    }

    int64_t until_ns = jt_now(NULL) + SETTLING_NS;
    int status = 0;

    for (size_t i = 0; status == 0 && !control->blind && i < journal->entry_count; i++)
        status = check_entry(holding, &journal->entries[i], true, until_ns);
    /*
     * What reads as it was found is restored, even if it refuses writes. And once our request is
     * withdrawn, a lower reading is somebody else's, such as the thermal driver's.
     */
    if (control->blind || (status < 0 && (why || control->shares_say)))
        status = why ? jt_fail(-EIO, "%s", why) : 0;
    if (status == 0)
        unlink(jt_journal_path(&holding->arena, holding->root, journal->limit));
    return status;
}

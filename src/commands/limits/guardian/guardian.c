#include "commands/limits/guardian/guardian.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"

#include <jouletap/jouletap.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char needs_root[] =
    "it needs root, or an administrator who turns on the helper, jouletap-limits.socket";

/* ---- Leases --------------------------------------------------------------------------------- */

static bool has_lock(const struct jt_guardian *guardian, const char *path)
{
    for (size_t i = 0; i < guardian->lock_count; i++)
        if (jt_equal(guardian->locks[i].path, path))
            return true;
    return false;
}

/* From the lock's file, since a lease has no journal between two settings. */
static const char *holder_words(const struct jt_guardian *guardian, struct jt_arena *arena,
                                struct jt_limit limit)
{
    char holder[64];

    jt_path_text(holder, sizeof holder, "", "%s",
                 jt_journal_lock_path(arena, guardian->root, limit));
    return jt_text(arena, "%s has the lease on %s", *holder ? holder : "another jouletap",
                   jt_limit_domain(arena, limit));
}

/* Returns a descriptor that holds the lock, which the kernel frees however this process ends. */
static int lock_device(const struct jt_guardian *guardian, struct jt_arena *arena,
                       struct jt_limit limit, int64_t patience_ns)
{
    const char *path = jt_journal_lock_path(arena, guardian->root, limit);
    int64_t until_ns = jt_now(NULL) + patience_ns;

    mkdir(jt_text(arena, "%s/run", guardian->root), 0755);
    mkdir(jt_text(arena, "%s" JT_JOURNAL_FOLDER, guardian->root), 0755);

    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd < 0)
        return jt_fail(-errno, "cannot write %s: %s", path, jt_status_text(-errno));
    while (fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0) {
        if (jt_now(NULL) >= until_ns) {
            close(fd);
            return jt_fail(-EBUSY, "%s", holder_words(guardian, arena, limit));
        }
        nanosleep(&(struct timespec){.tv_nsec = 10 * JT_MILLISECOND}, NULL);
    }
    if (ftruncate(fd, 0) == 0 && guardian->caller.pid)
        dprintf(fd, "process %d of user %u\n", guardian->caller.pid, guardian->caller.uid);
    return fd;
}

/* ---- Restoring ------------------------------------------------------------------------------ */

static int refuse_restore(struct jt_holding *holding, int status)
{
    struct jt_limit limit = holding->journal.limit;

    return jt_fail(status,
                   "%s may still be in force: %s. Try 'jouletap limits --restore'; what was found "
                   "is in %s",
                   jt_limit_text(&holding->arena, limit), jtap_last_error(),
                   jt_journal_path(&holding->arena, holding->root, limit));
}

/* Those of one control, or all. One failure does not stop the others, and can be tried again. */
static int release(struct jt_guardian *guardian, const struct jt_limit *only)
{
    struct jt_arena arena = {0};
    const char *why = NULL;
    size_t left = 0;

    for (size_t i = 0; i < guardian->holding_count; i++) {
        struct jt_holding *holding = &guardian->holdings[i];
        bool wanted = !only || jt_limit_is_of(holding->journal.limit, *only);

        if (wanted && jt_holding_restore(holding) == 0) {
            jt_arena_free(&holding->arena);
            continue;
        }
        if (wanted && refuse_restore(holding, -EIO))
            why = jt_text(&arena, "%s", jtap_last_error());
        guardian->holdings[left++] = *holding;
    }
    guardian->holding_count = left;

    int status = why ? jt_fail(-EIO, "%s", why) : 0;

    jt_arena_free(&arena);
    return status;
}

/* Just after taking the device's lock, when each of its journals is a dead guardian's. */
static int recover_device(const struct jt_guardian *guardian, struct jt_arena *arena,
                          struct jt_limit limit, const char **recovered)
{
    const char *domain = jt_limit_domain(arena, limit), *why = NULL;
    struct jt_journal *journals;
    size_t count = jt_journals_read(&journals, arena, guardian->root);

    for (size_t i = 0; i < count; i++) {
        struct jt_holding holding = {.root = guardian->root, .journal = journals[i]};

        if (!jt_equal(jt_limit_domain(arena, journals[i].limit), domain))
            continue;
        if (jt_holding_find_control(&holding) == 0 && jt_holding_restore(&holding) == 0)
            *recovered =
                jt_text_join(arena, *recovered, ", ", jt_limit_text(arena, journals[i].limit));
        else if (refuse_restore(&holding, -EIO))
            why = jt_text(arena, "%s", jtap_last_error());
        jt_arena_free(&holding.arena);
    }
    return arena->exhausted ? jt_fail_memory() : why ? jt_fail(-EIO, "%s", why) : 0;
}

static int recover(const struct jt_guardian *guardian, struct jt_arena *arena, const char **text)
{
    const char *recovered = "", *why = NULL;
    struct jt_journal *journals;
    size_t count = jt_journals_read(&journals, arena, guardian->root);

    for (size_t i = 0; i < count; i++) {
        struct jt_limit limit = journals[i].limit;

        if (!jt_journal_is_orphaned(arena, guardian->root, &journals[i]))
            continue;
        if (!jt_owns_journals(guardian->root))
            return jt_fail(-EACCES,
                           "a run that was killed has left %s in force; root can undo that with "
                           "'jouletap limits --restore'",
                           jt_limit_text(arena, limit));

        /* Whoever has taken it since restores it first. */
        int fd = lock_device(guardian, arena, limit, 0);

        if (fd != -EBUSY && (fd < 0 || recover_device(guardian, arena, limit, &recovered) < 0))
            why = jt_text(arena, "%s", jtap_last_error());
        if (fd >= 0)
            close(fd);
    }
    if (*recovered)
        *text = jt_text(arena, "undid %s, which a run that was killed had left", recovered);
    return why ? jt_fail(-EIO, "%s", why) : 0;
}

/* ---- Setting -------------------------------------------------------------------------------- */

static void judge(const struct jt_guardian *guardian, struct jt_arena *arena,
                  struct jt_control *control)
{
    if (!control->refusal && !jt_owns_journals(guardian->root))
        control->refusal = geteuid() == 0 ? JT_JOURNAL_FOLDER
                               " cannot be written, or not by root alone"
                                          : needs_root;
    if (!control->refusal && guardian->policy)
        jt_policy_apply(guardian->policy, control);
    if (control->refusal)
        return;

    const char *place = control->knobs->place;

    /* As in most containers. */
    if (*place == '/' && access(jt_text(arena, "%s%s", guardian->root, place), W_OK) < 0)
        control->refusal = jt_text(arena, "cannot write %s: %s", place, jt_status_text(-errno));
}

static int describe(const struct jt_guardian *guardian, struct jt_arena *arena,
                    enum jt_limit_kind kind, struct jt_guardian_answer *answer)
{
    struct jt_control_search search = {arena, guardian->root, .kinds = 1U << kind};

    jt_controls_find(&search);
    if (arena->exhausted)
        return jt_fail_memory();
    for (size_t i = 0; i < search.count; i++) {
        struct jt_control *control = &search.controls[i];

        judge(guardian, arena, control);
        control->busy =
            !control->refusal &&
            !has_lock(guardian, jt_journal_lock_path(arena, guardian->root, control->found)) &&
            jt_journal_is_locked(arena, guardian->root, control->found) > 0;
        if (control->busy)
            control->refusal = holder_words(guardian, arena, control->found);
    }
    answer->controls = search.controls;
    answer->count = search.count;
    return 0;
}

static int take_lease(struct jt_guardian *guardian, struct jt_arena *arena, struct jt_limit limit)
{
    const char *path = jt_journal_lock_path(arena, guardian->root, limit), *recovered = "";

    if (has_lock(guardian, path))
        return 0;

    int fd = lock_device(guardian, arena, limit, JT_LEASE_PATIENCE_NS);
    int status = fd < 0 ? fd : recover_device(guardian, arena, limit, &recovered);

    if (status == 0 && !JT_APPEND(&guardian->arena, guardian->locks, guardian->lock_count,
                                  {jt_text(&guardian->arena, "%s", path), fd}))
        status = jt_fail_memory();
    if (status < 0 && fd >= 0)
        close(fd);
    return status;
}

/* Finds the control as it is now, and fails unless this caller may use it at all. */
static int find_allowed(const struct jt_guardian *guardian, struct jt_holding *holding,
                        struct jt_control *allowed)
{
    int status = jt_holding_find_control(holding);

    if (status < 0)
        return status;
    *allowed = *holding->control;
    judge(guardian, &holding->arena, allowed);
    return allowed->refusal ? jt_fail(-EACCES, "%s", allowed->refusal) : 0;
}

static int set(struct jt_guardian *guardian, struct jt_arena *arena, struct jt_limit limit)
{
    struct jt_holding holding = {
        .root = guardian->root,
        .journal = {limit, guardian->caller.uid, guardian->caller.pid, .guardian = getpid()}};
    struct jt_control allowed;
    /* Once, so that nobody takes a lease without the right, and again when no other can change it.
     */
    int status = find_allowed(guardian, &holding, &allowed);

    if (status == 0)
        status = take_lease(guardian, arena, limit);
    if (status == 0)
        status = release(guardian, &limit);
    if (status == 0)
        status = find_allowed(guardian, &holding, &allowed);

    bool refused = status == 0 && (status = jt_control_admit(&allowed, &holding.journal.limit)) < 0;
    struct jt_holding *room =
        status ? NULL
               : reallocarray(guardian->holdings, guardian->holding_count + 1, sizeof holding);

    if (room) {
        guardian->holdings = room;
        room[guardian->holding_count] = holding;
        status = jt_holding_set(&room[guardian->holding_count++]);
    } else {
        jt_arena_free(&holding.arena);
        status = status ? status : jt_fail_memory();
    }
    if (status == 0 || refused)
        return status;

    const char *why = jt_text(arena, "%s", jtap_last_error());

    release(guardian, &limit);
    return jt_fail(status, "cannot set %s: %s", jt_limit_text(arena, limit), why);
}

static int obey(struct jt_guardian *guardian, const char *request, struct jt_arena *arena,
                struct jt_guardian_answer *answer)
{
    enum jt_limit_kind kind = jt_limit_kind_named(request);
    struct jt_limit limit;

    if (jt_equal(request, JT_REQUEST_RELEASE))
        return release(guardian, NULL);
    if (jt_equal(request, JT_REQUEST_RECOVER))
        return recover(guardian, arena, &answer->text);
    if (kind != JT_LIMIT_KINDS)
        return describe(guardian, arena, kind, answer);
    return jt_limit_parse(&limit, request) < 0 ? -EINVAL : set(guardian, arena, limit);
}

struct jt_guardian_answer jt_guardian_serve(struct jt_guardian *guardian, const void *request,
                                            size_t size, struct jt_arena *arena)
{
    struct jt_guardian_answer answer = {.text = ""};
    char text[JT_LONGEST_REQUEST + 1] = "";

    memcpy(text, request, JT_MIN(size, sizeof text - 1));
    answer.status = strspn(text, "-./=0123456789abcdefghijklmnopqrstuvwxyzGHMW") == size
                        ? obey(guardian, text, arena, &answer)
                        : jt_fail(-EINVAL, "a request is a control and a number, as gpu/1=250W");
    if (answer.status < 0)
        answer.text = jt_text(arena, "%s", jtap_last_error());
    return answer;
}

int jt_guardian_end(struct jt_guardian *guardian)
{
    int status = release(guardian, NULL);

    for (size_t i = 0; i < guardian->holding_count; i++)
        jt_arena_free(&guardian->holdings[i].arena);
    for (size_t i = 0; i < guardian->lock_count; i++)
        close(guardian->locks[i].fd);
    free(guardian->holdings);
    jt_arena_free(&guardian->arena);
    return status;
}

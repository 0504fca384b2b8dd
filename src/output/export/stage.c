#include "output/export/stage.h"

#include "library/base/error.h"
#include "library/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct jt_staged {
    const char *fresh;
    struct jt_claim claim;
};

int jt_stage_fail(const struct jt_stage *stage, int status, const char *why)
{
    return jt_cannot_write(stage->out, status, why);
}

int jt_stage_check(const struct jt_stage *stage)
{
    return ferror_unlocked(stage->stream) ? jt_stage_fail(stage, errno ? -errno : -EIO, NULL) : 0;
}

/* With its claim checked. NULL on failure. */
static struct jt_staged *add_entry(struct jt_stage *stage, const char *name,
                                   const struct jt_file_kind *kind)
{
    if (stage->arena->exhausted ||
        !JT_APPEND(stage->arena, stage->entries, stage->count,
                   {.claim = jt_claim_for(name, kind, stage->if_refused)})) {
        jt_fail_memory();
        return NULL;
    }

    struct jt_staged *entry = &stage->entries[stage->count - 1];
    int status = jt_claim_check(&entry->claim);

    errno = -status;
    return status < 0 ? NULL : entry;
}

/* ---- Starting ------------------------------------------------------------------------------- */

static int start(struct jt_stage *stage, const char *place, const char *stem)
{
    char absolute[PATH_MAX];

    if (!realpath(place, absolute))
        return jt_stage_fail(stage, -errno, NULL);

    char *hidden = jt_arena_print(stage->arena, "%s/.jouletap-XXXXXX", absolute);

    if (!hidden)
        return jt_fail_memory();
    if (!mkdtemp(hidden))
        return jt_stage_fail(stage, -errno, NULL);
    stage->place = place;
    stage->stem = stem;
    stage->hidden = hidden;
    return 0;
}

static int start_beside(struct jt_stage *stage, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *stem = slash ? slash + 1 : path;

    if (!*stem)
        return jt_stage_fail(stage, -EISDIR, "it needs a file's name");
    return start(stage, slash ? jt_text(stage->arena, "%.*s", (int)(stem - path), path) : "./",
                 stem);
}

static int start_direct(struct jt_stage *stage, int fd)
{
    stage->stream = fd < 0 ? NULL : fdopen(fd, "w");
    stage->direct = stage->stream;
    if (stage->direct)
        return 0;

    int status = jt_stage_fail(stage, -errno, NULL);

    if (fd >= 0)
        close(fd);
    return status;
}

int jt_stage_file(struct jt_stage *stage, const struct jt_file_kind *kind, bool may_stream)
{
    struct jt_staged *entry = add_entry(stage, stage->out, kind);

    if (!entry)
        return -errno;
    if (entry->claim.is_stream || !entry->claim.path)
        return may_stream && entry->claim.is_stream
                   ? start_direct(stage, fcntl(entry->claim.fd, F_DUPFD_CLOEXEC, 0))
                   : jt_stage_fail(stage, -ESPIPE, "this format needs a regular file");

    /* A link stays, and leads to the new file. */
    int status = start_beside(stage, jt_text(stage->arena, "%s", entry->claim.path));

    if (status == 0)
        entry->fresh = jt_stage_path(stage, "");
    return status;
}

static int refuse_stream(const struct jt_stage *stage)
{
    return jt_stage_fail(stage, -ESPIPE, "this format has several files");
}

int jt_stage_siblings(struct jt_stage *stage, const char *extension)
{
    const char *out = stage->out;
    size_t length = strlen(out) - (jt_text_ends_with(out, extension) ? strlen(extension) : 0);

    if (jt_equal(out, "-"))
        return refuse_stream(stage);
    return start_beside(stage, jt_text(stage->arena, "%.*s", (int)length, out));
}

int jt_stage_folder(struct jt_stage *stage, const char *stem)
{
    const char *out = stage->out;

    if (jt_equal(out, "-"))
        return refuse_stream(stage);
    stage->made_place = mkdir(out, 0777) == 0;
    if (!stage->made_place && errno != EEXIST)
        return jt_stage_fail(stage, -errno, NULL);
    return start(stage, jt_text(stage->arena, "%s%s", out, jt_text_ends_with(out, "/") ? "" : "/"),
                 stem);
}

/* ---- Claiming ------------------------------------------------------------------------------- */

static bool holds_only(const char *path, const char *const *endings)
{
    DIR *folder = opendir(path);
    bool only = folder;

    for (const struct dirent *entry; only && (entry = readdir(folder));) {
        only = jt_equal(entry->d_name, ".") || jt_equal(entry->d_name, "..");
        for (const char *const *ending = endings; *ending; ending++)
            only |=
                strspn(entry->d_name, "0123456789") + strlen(*ending) == strlen(entry->d_name) &&
                jt_text_ends_with(entry->d_name, *ending) && entry->d_type != DT_DIR;
    }
    if (folder)
        closedir(folder);
    return only;
}

int jt_stage_claim_subfolder(struct jt_stage *stage, const char *const *endings)
{
    stage->subfolder = jt_text(stage->arena, "%s%s", stage->place, stage->stem);
    if (access(stage->subfolder, F_OK) < 0 || holds_only(stage->subfolder, endings))
        return 0;
    return jt_cannot_write(stage->subfolder, -EEXIST,
                           "it exists, and is no earlier export; choose another name");
}

int jt_stage_claim(struct jt_stage *stage, const char *suffix, const struct jt_file_kind *kind)
{
    const char *name = jt_text(stage->arena, "%s%s%s", stage->place, stage->stem, suffix);
    struct jt_staged *entry = add_entry(stage, name, kind);

    if (!entry)
        return -errno;
    entry->fresh = jt_stage_path(stage, suffix);
    return entry->claim.is_stream ? jt_cannot_write(name, -ESPIPE, "it is not a regular file") : 0;
}

/* ---- Writing -------------------------------------------------------------------------------- */

const char *jt_stage_path(const struct jt_stage *stage, const char *suffix)
{
    return jt_text(stage->arena, "%s/%s%s", stage->hidden, stage->stem, suffix);
}

int jt_stage_scratch(const struct jt_stage *stage)
{
    const char *path = jt_stage_path(stage, ".spool");
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0)
        return jt_stage_fail(stage, -errno, NULL);
    unlink(path);
    return fd;
}

static int close_stream(struct jt_stage *stage)
{
    int status = stage->stream ? jt_stage_check(stage) : 0;

    if (stage->stream && fclose(stage->stream) != 0)
        status = jt_stage_fail(stage, -errno, NULL);
    stage->stream = NULL;
    return status;
}

int jt_stage_open(struct jt_stage *stage, const char *suffix)
{
    int status = stage->direct ? 0 : close_stream(stage);

    if (status < 0 || stage->direct)
        return status;
    stage->stream = fopen(jt_stage_path(stage, suffix), "we");
    return stage->stream ? 0 : jt_stage_fail(stage, -errno, NULL);
}

/* ---- Ending --------------------------------------------------------------------------------- */

/* The earlier one goes into the hidden folder, and is removed with that. */
static int move_subfolder_in(const struct jt_stage *stage)
{
    const char *fresh = jt_stage_path(stage, "");
    const char *aside = jt_text(stage->arena, "%s/.replaced", stage->hidden);

    if (stage->arena->exhausted)
        return jt_fail_memory();
    if ((rename(stage->subfolder, aside) == 0 || errno == ENOENT) &&
        rename(fresh, stage->subfolder) == 0)
        return 0;

    int status = jt_cannot_write(stage->subfolder, -errno, NULL);

    (void)rename(aside, stage->subfolder);
    return status;
}

/* After a failure, freeing the claims puts the earlier files back. */
static int move_all_in(const struct jt_stage *stage)
{
    struct jt_staged *end = stage->entries + stage->count;
    int status = 0;

    for (struct jt_staged *entry = stage->entries; status == 0 && entry < end; entry++)
        status = jt_claim_take(&entry->claim);
    for (struct jt_staged *entry = stage->entries; status == 0 && entry < end; entry++)
        /* A lone file takes the old one's place in a single step. */
        if ((status = jt_claim_move_in(&entry->claim, entry->fresh, stage->count > 1)) < 0)
            jt_cannot_write(entry->claim.name, status, NULL);
    if (status == 0 && stage->subfolder)
        status = move_subfolder_in(stage);
    for (struct jt_staged *entry = stage->entries; status == 0 && entry < end; entry++)
        jt_claim_close(&entry->claim, true);
    return status;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *position)
{
    (void)file;
    (void)type;
    (void)position;
    (void)remove(path);
    return 0;
}

int jt_stage_end(struct jt_stage *stage, int status)
{
    if (status == 0)
        status = stage->arena->exhausted ? jt_fail_memory() : close_stream(stage);
    if (stage->stream)
        (void)fclose(stage->stream);
    if (status == 0 && !stage->direct)
        status = move_all_in(stage);
    for (size_t i = 0; i < stage->count; i++) {
        jt_claim_free(&stage->entries[i].claim);
        /* By name where that will do, since nftw() needs memory. */
        if (status < 0 && stage->entries[i].fresh)
            unlink(stage->entries[i].fresh);
    }
    if (stage->hidden && rmdir(stage->hidden) < 0)
        nftw(stage->hidden, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    if (status < 0 && stage->made_place)
        rmdir(stage->out);
    return status;
}

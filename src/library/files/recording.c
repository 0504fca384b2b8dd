#include "library/files/recording.h"

#include "library/base/error.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "library/record/reader.h"

#include <errno.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define SPARE_FOLDER "jouletap-recordings/"

static int take_in_folder(struct jt_claim *claim)
{
    struct utsname machine = {0};
    struct tm now = {0};

    uname(&machine);
    for (char *slash; (slash = strchr(machine.nodename, '/'));)
        *slash = '_';
    gmtime_r(&(time_t){time(NULL)}, &now);
    claim->name = jt_arena_print(&claim->arena, "%s%s%s-%04d%02d%02dT%02d%02d%02dZ-%d", claim->name,
                                 jt_text_ends_with(claim->name, "/") ? "" : "/", machine.nodename,
                                 now.tm_year + 1900, now.tm_mon + 1, now.tm_mday, now.tm_hour,
                                 now.tm_min, now.tm_sec, (int)getpid());
    return claim->name ? jt_claim_take_new(claim) : jt_fail_memory();
}

static int take(struct jt_output *output)
{
    const char *name = output->claim.name;
    struct stat file;

    if (!*name || jt_equal(name, "-"))
        return jt_fail(-EINVAL, "a recording needs a file or folder, such as 'run.jtap', not '%s'",
                       name);
    if (stat(name, &file) == 0 ? !S_ISDIR(file.st_mode) : jt_has_recording_suffix(name))
        return jt_claim_take(&output->claim);
    /* Another run may be making the same folder. */
    if (mkdir(name, 0777) == 0)
        output->made_folder = name;
    else if (errno != EEXIST)
        return jt_cannot_write(name, -errno, NULL);
    return take_in_folder(&output->claim);
}

/*
 * A lock proves nothing about a writer on another machine: Lustre and NFS can be mounted so that
 * each client has locks of its own, or none.
 */
static bool earlier_may_grow(const struct jt_claim *claim)
{
    struct jt_reader reader;
    char boot_id[JT_BOOT_ID_SIZE];

    if (claim->was_in_use || !jt_is_recording(claim->aside))
        return claim->was_in_use;
    jt_boot_id(boot_id, "");

    bool readable = jt_reader_open(&reader, claim->aside) == 0;
    bool lock_tells =
        readable && claim->is_locked && *boot_id && jt_equal(boot_id, reader.description.boot_id);
    bool has_ended = lock_tells || (readable && jt_reader_skim(&reader) == 0 && reader.closed);

    jt_reader_close(&reader);
    return !has_ended;
}

/* Finds a full disk now, while that can still stop the run. */
static int begin_file(struct jt_output *output)
{
    struct jt_claim *claim = &output->claim;
    unsigned char preamble[JT_PREAMBLE_BYTES];
    int status = jt_claim_start_afresh(claim);

    jt_preamble_fill(preamble);
    if (status == 0)
        status = jt_claim_append(claim, preamble, sizeof preamble);
    if (status < 0)
        return jt_cannot_write(claim->name, status, status == -EEXIST ? "it is in use" : NULL);
    output->earlier_may_grow = claim->aside && earlier_may_grow(claim);
    return 0;
}

static int open_as_named(struct jt_output *output, struct jt_claim wanted)
{
    *output = (struct jt_output){.claim = wanted};
    output->claim.name = jt_arena_copy(&output->claim.arena, wanted.name);

    int status = output->claim.name ? take(output) : jt_fail_memory();

    if (status == 0)
        status = begin_file(output);
    if (status < 0) {
        jt_output_discard(output);
        jt_output_free(output);
    }
    return status;
}

static bool is_fault_of_the_place(int status)
{
    return status == -ENOENT || status == -ENOTDIR || status == -EACCES || status == -EPERM ||
           status == -EROFS || status == -ENOSPC || status == -EDQUOT;
}

int jt_output_open(struct jt_output *output, struct jt_claim wanted)
{
    int status = open_as_named(output, wanted);

    if (wanted.if_refused != JT_KEEP_BOTH || !is_fault_of_the_place(status))
        return status;
    wanted.name = SPARE_FOLDER;
    return open_as_named(output, wanted);
}

void jt_output_write(struct jt_output *output, const void *bytes, size_t size)
{
    if (output->status == 0 && size > 0)
        output->status = jt_claim_append(&output->claim, bytes, size);
}

void jt_output_close(struct jt_output *output, bool succeeded)
{
    output->displaced = jt_claim_is_displaced(&output->claim);

    int closed = jt_claim_close(&output->claim,
                                output->status == 0 && succeeded && !output->earlier_may_grow);

    if (output->status == 0)
        output->status = closed;
}

void jt_output_discard(struct jt_output *output)
{
    jt_claim_undo(&output->claim);
    if (output->made_folder)
        rmdir(output->made_folder);
}

void jt_output_free(struct jt_output *output)
{
    jt_claim_free(&output->claim);
}

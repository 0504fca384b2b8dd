/* jouletap capture: saves the machine's sensor files, for a bug report or a test. */
#include "commands/capture/capture.h"
#include "commands/common/meter_options.h"
#include "commands/common/targets.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/scope.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "output/number.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* An ACPI meter may take a second to answer. */
#define PATIENCE_NS (3 * JT_SECOND)

enum {
    MOST_UNREAD_SHOWN = 12
};

static const struct jt_option output_option = {"--output", "-o", "FILE",
                                               "Write the archive here, not to standard output"};

static void describe(const struct jt_page *page, const struct jt_capture *capture, const char *name,
                     long size)
{
    const char *groups = "";

    for (size_t i = 0; i < capture->group_count; i++)
        groups = jt_text_join(
            page->arena, groups, ", ",
            jt_text(page->arena, "%s %zu", capture->groups[i].name, capture->groups[i].files));
    jt_print(page, JT_BOLD, "Saved %zu file%s to %s (%s)\n", capture->files,
             jt_plural(capture->files), name, jt_number_bytes(page->arena, (double)size));
    if (*groups)
        jt_print(page, JT_PLAIN, "  %s\n", groups);
    if (capture->unread_count == 0)
        return;

    jt_print_heading(page, "Not read, and so empty in the archive");
    for (size_t i = 0; i < JT_MIN(capture->unread_count, MOST_UNREAD_SHOWN); i++)
        jt_print(page, JT_CAUTION, "  %s: %s\n", capture->unread[i].path, capture->unread[i].why);
    if (capture->unread_count > MOST_UNREAD_SHOWN)
        jt_print(page, JT_PLAIN, "  and %zu more, listed in its capture.txt\n",
                 capture->unread_count - MOST_UNREAD_SHOWN);
}

static int save(struct jt_call *call, struct jt_capture *capture, struct jt_destination *archive)
{
    const char *name = archive->fd == STDOUT_FILENO ? "standard output" : archive->claim.name;
    int report_fd = archive->fd == STDOUT_FILENO ? STDERR_FILENO : STDOUT_FILENO;

    if (archive->fd >= 0 && isatty(archive->fd))
        return jt_call_misused(
            call,
            jt_fail(-EINVAL, "%.400s is a terminal; try 'jouletap capture -o sensors.tar'", name));

    int status = jt_capture(capture, archive->stream);
    long size = ftell(archive->stream);
    struct jt_destination report;

    if (status == 0 && capture->files == 0 && capture->unread_count == 0)
        status = jt_fail(-ENOENT, "nothing to capture in %.400s/sys or /proc", capture->sysroot);
    if (status == 0)
        status = jt_destination_commit(archive);
    if (status == 0)
        status = jt_destination_standard(&report, report_fd);
    if (status < 0)
        return status;

    struct jt_page page = jt_destination_page(&report, &call->arena);

    describe(&page, capture, name, size);
    return jt_destination_commit(&report);
}

static int capture_main(struct jt_call *call)
{
    const char *path = jt_call_option(call, &output_option);
    struct jt_capture capture = {.arena = &call->arena, .patience_ns = PATIENCE_NS};
    JT_FINALLY(jt_destination_discard) struct jt_destination archive = {0};
    struct jt_meter_config config;
    int status = jt_call_meter_config(call, &config);

    if (status == 0)
        status = jt_choose_sysroot(&capture.sysroot, &call->arena, config.options.sysroot);
    if (status == 0)
        status = jt_destination_claim(
            &archive, jt_claim_for(path ? path : "-", &jt_capture_kind, jt_call_if_refused(call)));
    return status < 0 ? jt_call_note_refusal(call, status) : save(call, &capture, &archive);
}

static const struct jt_option *const options[] = {&output_option, &jt_force_option,
                                                  &jt_sysroot_option, NULL};

static const struct jt_example examples[] = {
    {"jouletap capture -o sensors.tar", "For a bug report; holds no serial numbers"},
    {0},
};

const struct jt_command jt_capture_command = {
    .name = "capture",
    .summary = "Save this machine's sensor files as an archive for --sysroot",
    .options = options,
    .examples = examples,
    .main = capture_main,
};

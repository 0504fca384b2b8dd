#include "commands/common/targets.h"

#include "library/base/error.h"
#include "library/base/path.h"
#include "library/base/text.h"
#include "library/files/open.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

const struct jt_option jt_force_option = {"--force", NULL, NULL,
                                          "Write over any file, even one in use"};
const struct jt_option jt_folded_option = {"--folded", NULL, "FILE",
                                           "Also write a profile's folded stacks, in microjoules"};
const struct jt_option jt_svg_option = {"--svg", NULL, "FILE", "Also write a plot, for a paper"};

static bool are_one(const char *a, const char *b, mode_t kind)
{
    struct stat first, second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && (first.st_mode & S_IFMT) == kind &&
           jt_is_same_file(&first, &second);
}

static const char *folder_of(struct jt_arena *arena, const char *path)
{
    return jt_text(arena, "%.*s.", (int)(jt_file_name(path) - path), path);
}

/* Whether two paths lead to one regular file, which need not be there yet. */
static bool is_same_target(struct jt_arena *arena, const char *a, const char *b)
{
    if (jt_equal(a, "-") || jt_equal(b, "-"))
        return false;
    if (stat(a, &(struct stat){0}) == 0)
        return are_one(a, b, S_IFREG);
    return jt_equal(jt_file_name(a), jt_file_name(b)) &&
           are_one(folder_of(arena, a), folder_of(arena, b), S_IFDIR);
}

enum jt_if_refused jt_call_if_refused(const struct jt_call *call)
{
    return jt_call_option(call, &jt_force_option) ? JT_FORCE : JT_FAIL;
}

int jt_call_note_refusal(struct jt_call *call, int status)
{
    return status == -EEXIST ? jt_call_misused(call, status) : status;
}

int jt_call_open_target(struct jt_call *call, const struct jt_option *option,
                        const struct jt_file_kind *kind, struct jt_destination *destination)
{
    const char *path = jt_call_option(call, option);

    if (!path)
        return 0;
    return jt_call_note_refusal(
        call,
        jt_destination_claim(destination, jt_claim_for(path, kind, jt_call_if_refused(call))));
}

int jt_call_check_distinct(struct jt_call *call, const struct jt_option *const *options)
{
    for (; *options; options++) {
        const char *path = jt_call_option(call, *options);

        for (const struct jt_option *const *later = options + 1; path && *later; later++) {
            const char *other = jt_call_option(call, *later);

            if (other && (jt_equal(path, other) || is_same_target(&call->arena, path, other)))
                return jt_call_misused(call,
                                       jt_fail(-EINVAL, "%s and %s cannot both go to '%.400s'",
                                               (*options)->name, (*later)->name, path));
        }
    }
    return 0;
}

int jt_outputs_add(struct jt_outputs *outputs, struct jt_call *call, const struct jt_option *option,
                   const struct jt_file_kind *kind)
{
    struct jt_destination *added = &outputs->of[outputs->count];

    outputs->options[outputs->count++] = option;
    if (option) {
        int status = jt_call_check_distinct(call, outputs->options);

        return status < 0 ? status : jt_call_open_target(call, option, kind, added);
    }
    for (const struct jt_destination *file = outputs->of; file < added; file++)
        if (file->stream && file->fd == STDOUT_FILENO)
            return 0;
    return jt_destination_claim(added, jt_claim_for("-", NULL, JT_FAIL));
}

bool jt_outputs_page(struct jt_outputs *outputs, size_t index, struct jt_arena *arena,
                     struct jt_page *page)
{
    if (!outputs->of[index].stream)
        return false;
    *page = jt_destination_page(&outputs->of[index], arena);
    page->unicode |= outputs->options[index] != NULL;
    return true;
}

bool jt_outputs_commit(struct jt_outputs *outputs)
{
    bool delivered = true;

    for (size_t i = 0; i < outputs->count; i++)
        if (jt_destination_commit(&outputs->of[i]) < 0) {
            jt_report_failure();
            delivered = false;
        }
    return delivered;
}

void jt_outputs_discard(struct jt_outputs *outputs)
{
    for (size_t i = 0; i < outputs->count; i++)
        jt_destination_discard(&outputs->of[i]);
}

#include "commands/common/limits/protocol.h"

#include "library/base/text.h"
#include "library/limits/journal.h"
#include "library/record/plain.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PROTOCOL = 1, /* raise it with any change here: a site's helper may be of another release */
    MOST_ERRNO = 4095,
};

static void wire_control(struct jt_wire *wire, struct jt_control *control)
{
    double *figures[] = {&control->narrowed, &control->usual, &control->lowest, &control->highest,
                         &control->step};

    jt_wire_limit(wire, &control->found);
    jt_wire_doubles(wire, figures, JT_COUNT(figures));
    jt_wire_text(wire, &control->driver);
    jt_wire_optional_text(wire, &control->refusal);
    JT_WIRE_FIELD(wire, control->busy, true);
    JT_WIRE_FIELD(wire, control->blind, true);
}

void jt_wire_guardian_answer(struct jt_wire *wire, struct jt_guardian_answer *answer)
{
    jt_wire_require(wire, jt_wire_number(wire, PROTOCOL, UINT64_MAX) == PROTOCOL);
    answer->status = -(int)jt_wire_number(wire, (uint64_t)-answer->status, MOST_ERRNO);
    jt_wire_text(wire, &answer->text);
    JT_WIRE_ARRAY(wire, answer->controls, answer->count, JT_MOST_LIMITS);
    for (size_t i = 0; i < answer->count; i++)
        wire_control(wire, &answer->controls[i]);
}

/* Whoever can write a journal chooses what is "restored". */
bool jt_owns_journals(const char *root)
{
    struct jt_arena arena = {0};
    const char *run = jt_text(&arena, "%s/run", root);
    struct stat folder;
    bool owns =
        lstat(jt_text(&arena, "%s" JT_JOURNAL_FOLDER, root), &folder) == 0
            ? S_ISDIR(folder.st_mode) && folder.st_uid == geteuid() &&
                  !(folder.st_mode & (S_IWGRP | S_IWOTH))
            : access(run, W_OK) == 0 || (errno == ENOENT && access(*root ? root : "/", W_OK) == 0);

    jt_arena_free(&arena);
    return owns;
}

#include "commands/common/hand_in.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/session/launcher.h"
#include "library/session/launchers.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const char *jt_hand_in_output(const char *output)
{
    const char *folder = jt_variable_text(JT_HAND_IN_VARIABLE);

    if (!*folder)
        folder = jt_variable_text(JT_HAND_IN_BY_OPEN_MPI);
    return output || !*folder ? output : folder;
}

int jt_hand_in(struct jt_arena *arena, const char *output, const char *recording)
{
    const char *folder = jt_hand_in_output(NULL);
    char target[PATH_MAX];

    if (!folder || !recording || jt_equal(folder, output))
        return 0;
    if (realpath(recording, target) &&
        symlink(target, jt_text(arena, "%s/%016" PRIx64 "-%" PRId64 ".jtap", folder,
                                jt_process_mark(), jt_now(NULL))) == 0)
        return 0;
    return jt_fail(-errno, "cannot hand the recording to compare in %.400s: %s", folder,
                   jt_status_text(-errno));
}

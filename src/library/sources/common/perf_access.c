#include "library/base/parse.h"
#include "library/sources/common/built_in.h"
#include "library/sources/common/perf_event.h"

#include <errno.h>

const char *jt_perf_explain_refusal(struct jtap_probe *probe, int status, const char *event,
                                    unsigned cpu)
{
    bool denied = jt_is_denial(status);
    const char *cause = "", *remedy = NULL;
    char text[16];
    int64_t level;

    /* The running kernel is what refused, so this file is not under the sysroot. */
    if (denied && jt_path_text(text, sizeof text, "", "/proc/sys/kernel/perf_event_paranoid") > 0 &&
        jt_parse_i64(text, &level) && level > 0) {
        cause = JT_WORDS(probe,
                         ": /proc/sys/kernel/perf_event_paranoid is %s, and must be 0 or less "
                         "without CAP_PERFMON",
                         text);
        remedy = "sudo sysctl kernel.perf_event_paranoid=0";
    } else if (denied) {
        cause = ": a seccomp filter or a security module forbids it";
    }

    const char *why = JT_WORDS(probe, "cannot open %s on CPU %u: %s%s", event, cpu,
                               jt_status_text(status), cause);

    probe->explain(probe, status, remedy, "%s", why);
    return why;
}

int jt_perf_refuse_capture(struct jtap_probe *probe)
{
    if (!*probe->sysroot || !jt_path_exists(probe->sysroot, "/capture.txt"))
        return 0;
    return probe->explain(probe, -ENODEV, NULL, "%s is a capture, which holds no perf events",
                          probe->sysroot);
}

#include "commands/common/share.h"

#include "library/base/error.h"
#include "library/base/parse.h"

#include <signal.h>

const struct jt_option jt_idle_option = {"--idle", NULL, "WATTS",
                                         "The idle power, as '45W' or 'cpu=30W,gpu=120W'"};
const struct jt_option jt_pid_option = {"--pid", "-p", "PID",
                                        "Give the share of this process and its descendants"};
const struct jt_option jt_cgroup_option = {"--cgroup", NULL, "PATH", "...or of this cgroup"};
const struct jt_option jt_container_option = {"--container", NULL, "ID",
                                              "...or of this container, or [[NAMESPACE/]POD/]NAME"};
const struct jt_option jt_unit_option = {"--unit", NULL, "NAME", "...or of this systemd unit"};
const struct jt_option jt_slurm_job_option = {"--slurm-job", NULL, "ID",
                                              "...or of this Slurm job, on this node"};

int jt_call_target(struct jt_call *call, struct jt_target *target)
{
    static const struct jt_option *const options[] = {
        [JT_TARGET_PROCESS] = &jt_pid_option,         [JT_TARGET_CGROUP] = &jt_cgroup_option,
        [JT_TARGET_CONTAINER] = &jt_container_option, [JT_TARGET_UNIT] = &jt_unit_option,
        [JT_TARGET_SLURM_JOB] = &jt_slurm_job_option,
    };
    uint64_t pid = 0;

    *target = (struct jt_target){.kind = JT_TARGET_COMMAND};
    for (enum jt_target_kind kind = JT_TARGET_PROCESS; kind < JT_COUNT(options); kind++) {
        size_t count;
        const char **names = jt_call_options(call, options[kind], &count);

        if (!names)
            return jt_fail_memory();
        if (count + (target->name != NULL) > 1)
            return jt_fail(-EINVAL,
                           "%s names a second target, and run follows one; "
                           "'jouletap top' shows all",
                           options[kind]->name);
        if (count > 0)
            *target = (struct jt_target){.kind = kind, .name = names[0]};
    }
    if (target->kind != JT_TARGET_PROCESS)
        return 0;

    const char *rest = jt_parse_u64(target->name, &pid);

    if (!rest || *rest || pid == 0 || pid > JT_HIGHEST_PID)
        return jt_fail(-EINVAL, "--pid '%.50s' is not a process id", target->name);
    target->pid = (int)pid;
    return 0;
}

char **jt_target_words(struct jt_arena *arena, const struct jt_target *target)
{
    char **words = jt_arena_alloc(arena, 3 * sizeof *words);

    if (words) {
        words[0] = jt_arena_copy(arena, jt_target_noun(target->kind));
        words[1] = jt_arena_copy(arena, target->name);
    }
    return arena->exhausted ? NULL : words;
}

void jt_await_target(struct jt_tracker *tracker)
{
    static const int awaited[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    sigset_t signals;

    sigemptyset(&signals);
    for (size_t i = 0; i < JT_COUNT(awaited); i++) {
        struct sigaction present;

        /* Under nohup, or in the background of a script, some are meant to pass us by. */
        sigaction(awaited[i], NULL, &present);
        if (awaited[i] == SIGCHLD || present.sa_handler != SIG_IGN)
            sigaddset(&signals, awaited[i]);
    }
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    while (!jt_tracker_target_ended(tracker)) {
        int number = sigwaitinfo(&signals, NULL);

        if (number > 0 && number != SIGCHLD)
            return;
    }
}

#include "commands/run/keeper_process.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A launcher waits for a rank's pipes and sockets to close. */
static void drop_inherited_files(const struct jt_keeper_place *place)
{
    struct jt_arena arena = {0};
    char **names;
    int count = jt_path_list(&names, &arena, "", "/proc/self/fd");

    for (int i = 0; i < count; i++) {
        int64_t fd = -1;

        jt_parse_i64(names[i], &fd);
        if (fd != place->listener && fd != place->founder && fd != place->segment)
            close((int)fd);
    }
    jt_arena_free(&arena);
    for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;)
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
}

bool jt_fork_keeper(const struct jt_node_config *config, struct jt_keeper_place place)
{
    pid_t keeper = fork();
    sigset_t signals;

    if (keeper != 0)
        return keeper > 0;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    setsid();
    prctl(PR_SET_NAME, "jouletap-keeper");
    drop_inherited_files(&place);
    place.own_process = true;
    jt_keep_node(config, &place);
    _exit(0);
}

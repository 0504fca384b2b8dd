#include "commands/run/keeper_process.h"

#include "commands/common/inherited.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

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
    jt_drop_inherited_files((int[]){place.listener, place.founder, place.segment}, 3);
    place.own_process = true;
    jt_keep_node(config, &place);
    _exit(0);
}

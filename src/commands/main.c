#include "commands/common/command.h"
#include "output/destination.h"

#include <jouletap/jouletap.h>

#include <fcntl.h>
#include <unistd.h>

/*
 * Fills the place of each closed standard stream, so that no file of ours lands there. Writes to
 * it still fail, and a command that we start finds it closed.
 */
static void reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
            return;
}

/* The version, or help. Unless it was asked for, help is an error. */
static int explain(struct jt_call *call)
{
    bool version = jt_call_option(call, &jt_version_option);
    bool asked = version || jt_call_option(call, &jt_help_option);
    struct jt_destination out;
    int status = jt_destination_standard(&out, asked ? STDOUT_FILENO : STDERR_FILENO);

    if (status < 0)
        return status;

    struct jt_page page = jt_destination_page(&out, &call->arena);

    if (version)
        jt_print(&page, JT_PLAIN, "jouletap %s\n", jtap_version());
    else if (call->command)
        jt_help_command(&page, call->command);
    else
        jt_help_overview(&page, jt_commands);
    status = jt_destination_commit(&out);
    return asked ? status : JT_EXIT_USAGE;
}

static int perform(struct jt_call *call, char **arguments)
{
    int status = jt_call_parse(call, jt_commands, arguments);

    if (status < 0)
        return jt_call_misused(call, status);
    if (!call->command || jt_call_option(call, &jt_help_option) ||
        jt_call_option(call, &jt_version_option))
        return explain(call);
    return call->command->main(call);
}

int main(int argc, char **argv)
{
    struct jt_call call = {0};

    reserve_standard_streams();

    int status = perform(&call, argv + (argc > 0));

    if (status < 0) {
        jt_report_failure();
        if (call.command && call.command->wraps)
            status = JT_EXIT_WRAPPER_FAILED;
        else
            status = call.misused ? JT_EXIT_USAGE : JT_EXIT_FAILED;
    }
    jt_arena_free(&call.arena);
    return status;
}

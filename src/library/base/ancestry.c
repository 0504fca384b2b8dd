#include "library/base/ancestry.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int jt_parent_process(int pid)
{
    char status[256];
    uint64_t parent = 0;
    const char *name_end = jt_path_text(status, sizeof status, "", "/proc/%d/stat", pid) > 0
                               ? strrchr(status, ')')
                               : NULL;

    if (name_end && strlen(name_end) > strlen(") S "))
        jt_parse_u64(name_end + strlen(") S "), &parent);
    return (int)parent;
}

char **jt_process_words(struct jt_arena *arena, int pid, const char *file)
{
    char *text, **words = NULL;
    int length = pid ? jt_path_whole(&text, arena, "", "/proc/%d/%s", pid, file)
                     : jt_path_whole(&text, arena, "", "/proc/self/%s", file);
    size_t count = 0;

    for (int at = 0; at < length; at += (int)strlen(text + at) + 1)
        JT_APPEND(arena, words, count, text + at);
    return words && JT_APPEND(arena, words, count, NULL) ? words : NULL;
}

bool jt_process_exists(int pid)
{
    return pid > 0 && (kill(pid, 0) == 0 || errno != ESRCH);
}

uint64_t jt_pid_space(int pid)
{
    char path[32];
    struct stat space;

    snprintf(path, sizeof path, "/proc/%d/ns/pid", pid);
    return stat(pid ? path : "/proc/self/ns/pid", &space) ? 0 : space.st_ino;
}

struct jt_ids jt_own_ids(void)
{
    char path[32] = "";
    uint64_t pid, tid;
    const char *rest =
        readlink("/proc/thread-self", path, sizeof path - 1) > 0 ? jt_parse_u64(path, &pid) : NULL;

    if (rest && (rest = jt_after(rest, "/task/")) && jt_parse_u64(rest, &tid))
        return (struct jt_ids){(int)pid, (int)tid};
    return (struct jt_ids){getpid(), (int)syscall(SYS_gettid)};
}

static void visit_children_of_thread(int pid, int thread, struct jt_text_buffer *text,
                                     jt_child_visitor *visit, void *context)
{
    char path[64];
    struct jtap_file file = {.path = path, .fd = -1};
    uint64_t child;

    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, thread);
    if (jt_file_read_all(&file, text) == 0)
        for (const char *rest = text->text; (rest = jt_parse_u64(rest, &child));)
            visit(context, (int)child, thread);
    jt_file_close(&file);
}

void jt_visit_children(int pid, bool all_threads, struct jt_text_buffer *text,
                       jt_child_visitor *visit, void *context)
{
    char path[32];
    uint64_t thread;

    snprintf(path, sizeof path, "/proc/%d/task", pid);

    DIR *folder = all_threads ? opendir(path) : NULL;

    if (!folder) {
        visit_children_of_thread(pid, pid, text, visit, context);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (jt_parse_u64(entry->d_name, &thread))
            visit_children_of_thread(pid, (int)thread, text, visit, context);
    closedir(folder);
}

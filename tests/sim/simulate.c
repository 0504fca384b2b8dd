/*
 * simulate MACHINE [REGION:PART=WATTS...] [--] COMMAND...
 *
 * Runs COMMAND on a named machine, live: JOULETAP_SYSROOT is its sysroot, whose sensor files are
 * worked out at the moment they are read. In it, truth/PART gives a part's true joules, and a
 * number written to watts/PART sets its load. With a rule, PART draws WATTS more for each thread
 * that is in REGION. Exits as COMMAND did, or 77 if FUSE is unavailable.
 */
#define FUSE_USE_VERSION 31

#include "library/base/parse.h"
#include "sim/internal.h"

#include <errno.h>
#include <fuse.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SKIP = 77
};

static struct sim_machine *machine;
static atomic_bool stopping;

static long render_truth(void *part, char *bytes, size_t capacity)
{
    return snprintf(bytes, capacity, "%.9f\n", sim_part_joules(part));
}

static long render_watts(void *context, char *bytes, size_t capacity)
{
    const struct sim_part *part = context;

    return snprintf(bytes, capacity, "%g\n", part->steps[part->step_count - 1].watts);
}

static struct sim_file *file_at(const char *path)
{
    uint64_t index;
    const char *end = jt_parse_u64(path + 1, &index);

    return end && !*end && index < machine->file_count ? &machine->files[index] : NULL;
}

static int get_attributes(const char *path, struct stat *status, struct fuse_file_info *info)
{
    const struct sim_file *file = file_at(path);

    (void)info;
    if (jt_equal(path, "/stop") && atomic_load(&stopping))
        fuse_exit(fuse_get_context()->fuse);
    if (!file && !jt_equal(path, "/"))
        return -ENOENT;
    *status = (struct stat){.st_mode = file ? S_IFREG | 0644 : S_IFDIR | 0755,
                            .st_nlink = 1,
                            .st_uid = getuid(),
                            .st_size = 4096};
    return 0;
}

static int open_file(const char *path, struct fuse_file_info *info)
{
    info->direct_io = 1;
    return file_at(path) ? 0 : -ENOENT;
}

/* Like sysfs, a read from the start takes a new value, and later reads continue that value. */
static int read_file(const char *path, char *to, size_t size, off_t offset,
                     struct fuse_file_info *info)
{
    static char bytes[SIM_LARGEST_FILE];
    struct sim_file *file = file_at(path);

    sim_draws_follow(machine);

    long length = file->render(file->context, bytes, sizeof bytes);

    (void)info;
    if (length < 0)
        return (int)length;
    if (offset == 0)
        file->length = length;
    if (offset >= length || (offset > 0 && offset == file->length))
        return 0;
    size = JT_MIN(size, (size_t)(length - offset));
    memcpy(to, bytes + offset, size);
    return (int)size;
}

static int write_file(const char *path, const char *from, size_t size, off_t offset,
                      struct fuse_file_info *info)
{
    const struct sim_file *file = file_at(path);
    char text[64];
    double watts;

    (void)offset;
    (void)info;
    snprintf(text, sizeof text, "%.*s", (int)size, from);
    if (file->render != render_watts || !jt_parse_double(text, &watts))
        return -EINVAL;
    sim_part_set_watts(file->context, watts);
    return (int)size;
}

static void *serve(void *fuse)
{
    fuse_loop(fuse);
    return NULL;
}

static struct fuse *mount_files(char *program)
{
    static const struct fuse_operations operations = {
        .getattr = get_attributes, .open = open_file, .read = read_file, .write = write_file};
    static char for_all[] = "-oallow_other";
    const char *folder = sim_path(machine, "%s" SIM_LIVE_FOLDER, sim_sysroot(machine));
    char *arguments[] = {program, for_all};
    struct fuse_args parsed = FUSE_ARGS_INIT(geteuid() == 0 ? 2 : 1, arguments);
    struct fuse *fuse = fuse_new(&parsed, &operations, sizeof operations, NULL);

    fuse_opt_free_args(&parsed);
    /* In a namespace of its own, the mount cannot outlive a killed test. */
    if (unshare(CLONE_NEWNS) == 0)
        mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL);
    if (fuse && (mkdir(folder, 0755) || fuse_mount(fuse, folder))) {
        fuse_destroy(fuse);
        return NULL;
    }
    return fuse;
}

static int run(char **command, struct fuse *fuse)
{
    const char *last_request =
        sim_path(machine, "%s" SIM_LIVE_FOLDER "/stop", sim_sysroot(machine));
    pthread_t server;
    int status = 0;

    setenv("JOULETAP_SYSROOT", sim_sysroot(machine), 1);

    pid_t child = fork();

    if (child == 0) {
        execvp(command[0], command);
        perror(command[0]);
        _exit(127);
    }
    /* The terminal's signals are for the command, which still needs its files. */
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
    if (child < 0 || pthread_create(&server, NULL, serve, fuse))
        sim_die("cannot start %s", command[0]);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    /* The server sees that it should stop only after one more request. */
    atomic_store(&stopping, true);
    (void)!access(last_request, F_OK);
    pthread_join(server, NULL);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    int rules = 2;

    while (rules < argc && strchr(argv[rules], ':') && strchr(argv[rules], '='))
        rules++;

    int first = rules + (rules < argc && jt_equal(argv[rules], "--"));

    if (argc <= first) {
        fputs("usage: simulate MACHINE [REGION:PART=WATTS...] [--] COMMAND...\n", stderr);
        return 2;
    }
    machine = sim_machine_new((uint64_t)getpid());
    machine->live = true;
    sim_build(machine, argv[1]);
    for (int i = 2; i < rules; i++)
        sim_draws_add(machine, argv[i]);
    for (struct sim_part *part = machine->parts; part; part = part->next) {
        sim_live_file(machine, sim_path(machine, "truth/%s", part->name), render_truth, part);
        sim_live_file(machine, sim_path(machine, "watts/%s", part->name), render_watts, part);
    }

    struct fuse *fuse = mount_files(argv[0]);
    int status = fuse ? run(argv + first, fuse) : SKIP;

    if (fuse) {
        fuse_unmount(fuse);
        fuse_destroy(fuse);
    } else {
        fputs("simulate: cannot mount a FUSE file system here\n", stderr);
    }
    sim_machine_free(machine);
    return status;
}

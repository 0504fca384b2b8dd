#include "membership.h"

#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "library/node/member.h"
#include "library/result/serial.h"
#include "library/session/adopt.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>

static struct {
    struct jt_arena arena;
    struct utsname machine;
    char boot_id[JT_BOOT_ID_SIZE];
    struct jt_rank_label label;
    struct jt_member *member; /* NULL if the node cannot be measured */
    struct jt_wire result;    /* from the keeper's thread */
} self;

/* A wrapper's, or that of a job that records itself; or -1. */
static int open_given_segment(void)
{
    const char *named = secure_getenv(JT_SEGMENT_VARIABLE);
    int fd = named ? jt_segment_open(named, 0) : -1;

    /* A launcher has copied it from another node. */
    if (named && fd < 0)
        unsetenv(JT_SEGMENT_VARIABLE);
    if (fd >= 0)
        jt_segment_close(fd);
    named = jt_markers_adopt(NULL);
    return named ? jt_segment_open(named, 0) : -1;
}

/* For the markers, and for the meters and children of the program. */
static void use_segment(const char *path)
{
    struct stat file;

    if (path)
        setenv(JT_SEGMENT_VARIABLE, path, false);
    path = jt_markers_adopt(path);
    if (path && stat(path, &file) == 0)
        self.label.segment_id = file.st_ino;
}

static int keep_result(void *wire, const struct jt_node_result *result)
{
    struct jt_summary summary = *result->summary;

    jt_wire_summary(wire, &summary);
    return 0;
}

static void note_failure(void)
{
    self.label.failure = jt_arena_copy(&self.arena, jtap_last_error());
}

void jt_membership_begin(void)
{
    static char *const no_command[] = {NULL};
    int given = open_given_segment();
    char path[JT_SEGMENT_PATH_MAX];
    struct jt_member_config config = {.node = {.session.command = no_command,
                                               .in_step = true,
                                               .borrows_segment = given >= 0,
                                               .present = keep_result,
                                               .context = &self.result},
                                      .purpose = "mpi",
                                      .segment = given >= 0 ? given : jt_segment_create(path),
                                      .attachment = -1};
    struct jt_launch *launch = &config.node.session.launch;

    uname(&self.machine);
    jt_boot_id(self.boot_id, jt_or_empty(secure_getenv("JOULETAP_SYSROOT")));
    self.label = (struct jt_rank_label){.host = self.machine.nodename, .boot_id = self.boot_id};
    /* Ranks that cannot tell their launch from another each measure, and rank 0 keeps the first. */
    if (!jt_launch_detect(launch, &self.arena) || !*launch->job.step) {
        config.purpose = jt_arena_print(&self.arena, "mpi %" PRIx64, jt_process_mark());
        launch->job.local_ranks = 1;
    }
    self.member = jt_member_join(&config);
    if (!self.member)
        note_failure();
    use_segment(given < 0 && config.segment >= 0 ? path : NULL);
}

void jt_membership_so_far(struct jt_rank_label *label, struct jt_summary *node,
                          struct jt_arena *arena)
{
    *label = self.label;
    if (!self.member || !jt_member_hosts_keeper(self.member))
        return;
    label->measures = jt_member_ask(self.member, JT_SAY_ASK, node, arena) == 0;
    if (!label->measures)
        label->failure = jtap_last_error();
}

void jt_membership_end(struct jt_rank_label *label, struct jt_summary *node, struct jt_arena *arena)
{
    struct jt_member *member = self.member;
    bool hosts = member && jt_member_hosts_keeper(member);
    int status = 0;

    self.member = NULL;
    if (member) {
        jt_member_end(member, &(struct jt_ending){0});
        status = jt_member_leave(member);
    }
    if (hosts && status < 0)
        note_failure();
    *label = self.label;
    if (!hosts || status < 0)
        return;

    struct jt_wire wire = {.bytes = self.result.bytes, .size = self.result.at, .arena = arena};

    jt_wire_summary(&wire, node);
    label->measures = !wire.failed;
    free(wire.bytes);
}

bool jt_membership_last_word(struct jt_summary *node, struct jt_arena *arena)
{
    return self.member && jt_member_ask(self.member, JT_SAY_ASK_IF_FIRST, node, arena) == 0;
}

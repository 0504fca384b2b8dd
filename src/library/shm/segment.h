/*
 * A run's segment: shared memory through which the meters of one run share their accumulators.
 *
 * Each channel has a slot. Collecting it is a role, held by an fcntl() lock, which the kernel
 * frees when its holder dies and which a forked child does not inherit. The holder publishes after
 * each reading; the others copy that instead of polling, and one of them carries on from it when
 * the holder leaves. Any process of the run can write here, so readers check what they copy.
 */
#ifndef JT_SHM_SEGMENT_H
#define JT_SHM_SEGMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The variable through which a wrapper tells its command the segment's path. */
#define JT_SEGMENT_VARIABLE "JOULETAP_SEGMENT"

enum {
    JT_SEGMENT_PATH_MAX = 64,
    JT_SLOT_BYTES = 240,
    /* After the slots comes what shm/tables.h describes. Untouched pages cost nothing. */
    JT_TABLES_OFFSET = 1 << 20,
    JT_TRACES_OFFSET = 50 << 20,
    JT_SEGMENT_BYTES = 179 << 20,
    JT_KERNELS_BYTES = 264 << 20, /* follow, if the size of files is not limited */
};

struct jt_segment;

/*
 * Creates a segment that vanishes with its last user, however they end. Others reach it by `path`
 * while the returned close-on-exec descriptor is open. Returns that, or a negative errno value.
 */
int jt_segment_create(char path[JT_SEGMENT_PATH_MAX]);

/*
 * The variable's value. Without it, as under `env -i`, the segment of the nearest jouletap among
 * this process's ancestors, in `found`. NULL if there is neither.
 */
const char *jt_segment_of_run(char found[JT_SEGMENT_PATH_MAX]);

/* A close-on-exec descriptor, or -1 if `path` is not this user's segment of at least that size. */
int jt_segment_open(const char *path, size_t size);

/* A part after the slots, or NULL. */
void *jt_segment_map(int fd, size_t offset, size_t size);

/* False once a program has closed the descriptor, whatever has got its number since. */
bool jt_segment_is_at(int fd);

/* Has the descriptor and path of a new segment lead to `other` instead, if that is a segment. */
void jt_segment_replace(int fd, int other);

/* Leaves the descriptor open instead, if closing it would cost this process its roles. */
void jt_segment_close(int fd);

/* NULL if `path` is not this user's segment, or if this process is attached to one already. */
struct jt_segment *jt_segment_attach(const char *path);

/* Gives up all roles. Accepts NULL. */
void jt_segment_detach(struct jt_segment *segment);

/* Finds or claims the slot for `key`, a good hash. Negative if the segment is full. */
int jt_segment_slot(struct jt_segment *segment, uint64_t key);

/* Never waits. */
bool jt_segment_take_role(struct jt_segment *segment, int slot);

/* For the role's holder. `size` is a multiple of 4, at most JT_SLOT_BYTES. */
void jt_segment_publish(struct jt_segment *segment, int slot, const void *state, size_t size);

/* False if nothing whole has been published. Never waits. */
bool jt_segment_fetch(const struct jt_segment *segment, int slot, void *state, size_t size);

#endif

#include "library/shm/segment.h"

#include "library/base/ancestry.h"
#include "library/base/file.h"
#include "library/base/sysroot.h"
#include "library/base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* "JTAPRUN" and the layout's version. Meters of another version simply do not share. */
#define MAGIC UINT64_C(0x4a54415052554e03)
#define FILE_NAME "jouletap-run"

enum {
    SLOT_COUNT = 512,
    SLOT_WORDS = JT_SLOT_BYTES / 4,
    FETCH_TRIES = 64,
    EARLY_DESCRIPTORS = 64, /* the command makes its segment before it opens much else */
};

struct slot {
    _Atomic uint32_t key[2];   /* claimed in halves: 32-bit atomics are lock-free everywhere */
    _Atomic uint32_t sequence; /* odd while being written, 0 before the first time */
    _Atomic uint32_t checksum; /* against a program's stray writes */
    _Atomic uint32_t words[SLOT_WORDS];
};

struct segment_layout {
    uint64_t magic;
    struct slot slots[SLOT_COUNT];
};

_Static_assert(sizeof(struct segment_layout) <= JT_TABLES_OFFSET, "the slots must fit");

struct jt_segment {
    struct segment_layout *shared;
    int fd;
};

/*
 * fcntl() locks belong to the process, and closing any descriptor drops them all, so only one
 * meter in a process can take part. The owner's id tells a forked child that it is not the one.
 */
static struct jt_segment attached;
static _Atomic pid_t attached_by;

int jt_segment_create(char path[JT_SEGMENT_PATH_MAX])
{
    const uint64_t magic = MAGIC;

    if (jt_is_over_size_limit(sizeof(struct segment_layout)))
        return -EFBIG;

    off_t size = !jt_is_over_size_limit(JT_SEGMENT_BYTES + JT_KERNELS_BYTES)
                     ? JT_SEGMENT_BYTES + JT_KERNELS_BYTES
                 : !jt_is_over_size_limit(JT_SEGMENT_BYTES) ? JT_SEGMENT_BYTES
                                                            : (off_t)sizeof(struct segment_layout);
    int fd = memfd_create(FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (fd < 0)
        return -errno;
    /* Sealed, because touching a mapping whose file has shrunk is fatal. */
    if (fchmod(fd, 0600) || ftruncate(fd, size) || pwrite(fd, &magic, sizeof magic, 0) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)) {
        int error = errno;

        close(fd);
        return -error;
    }
    snprintf(path, JT_SEGMENT_PATH_MAX, "/proc/%d/fd/%d", (int)getpid(), fd);
    return fd;
}

static bool find_in_command(int pid, char path[JT_SEGMENT_PATH_MAX])
{
    char name[32];

    if (jt_path_text(name, sizeof name, "", "/proc/%d/comm", pid) <= 0 ||
        !jt_after(name, "jouletap"))
        return false;
    for (int fd = 0; fd < EARLY_DESCRIPTORS; fd++) {
        char target[sizeof "/memfd:" FILE_NAME] = "";

        snprintf(path, JT_SEGMENT_PATH_MAX, "/proc/%d/fd/%d", pid, fd);
        if (readlink(path, target, sizeof target - 1) > 0 && jt_equal(target, "/memfd:" FILE_NAME))
            return true;
    }
    return false;
}

const char *jt_segment_of_run(char found[JT_SEGMENT_PATH_MAX])
{
    const char *named = secure_getenv(JT_SEGMENT_VARIABLE);

    if (named || getauxval(AT_SECURE))
        return named;
    for (int i = 0, pid = jt_parent_process(jt_own_ids().pid); i < JT_MOST_ANCESTORS && pid > 0;
         i++, pid = jt_parent_process(pid))
        if (find_in_command(pid, found))
            return found;
    return NULL;
}

static bool is_our_kind(const struct stat *file, size_t size)
{
    return S_ISREG(file->st_mode) && file->st_uid == geteuid() && !(file->st_mode & 077) &&
           file->st_size >= (off_t)size;
}

bool jt_segment_is_at(int fd)
{
    int seals = fcntl(fd, F_GET_SEALS);
    uint64_t magic = 0;

    return seals >= 0 && seals & F_SEAL_SHRINK && pread(fd, &magic, sizeof magic, 0) > 0 &&
           magic == MAGIC;
}

void jt_segment_replace(int fd, int other)
{
    struct stat old, new;

    /* Even to close a descriptor of the same file would cost this process its roles. */
    if (fstat(fd, &old) == 0 && fstat(other, &new) == 0 && old.st_ino != new.st_ino &&
        jt_segment_is_at(other))
        dup3(other, fd, O_CLOEXEC);
}

int jt_segment_open(const char *path, size_t size)
{
    struct stat file;

    /* Before opening: once its wrapper has gone, the path may name any file, even a device. */
    if (stat(path, &file) || !is_our_kind(&file, size))
        return -1;

    int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return -1;
    if (fstat(fd, &file) == 0 && is_our_kind(&file, size) && jt_segment_is_at(fd))
        return fd;
    close(fd);
    return -1;
}

void *jt_segment_map(int fd, size_t offset, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

    if (memory == MAP_FAILED)
        return NULL;
    /* Writing a core dump would touch every page. */
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}

void jt_segment_close(int fd)
{
    if (atomic_load(&attached_by) != getpid())
        close(fd);
}

struct jt_segment *jt_segment_attach(const char *path)
{
    if (atomic_exchange(&attached_by, getpid()) == getpid())
        return NULL;

    int fd = jt_segment_open(path, sizeof(struct segment_layout));

    if (fd < 0)
        goto release;

    struct segment_layout *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (shared != MAP_FAILED) {
        attached = (struct jt_segment){.shared = shared, .fd = fd};
        return &attached;
    }
    close(fd);
release:
    atomic_store(&attached_by, 0);
    return NULL;
}

void jt_segment_detach(struct jt_segment *segment)
{
    if (!segment)
        return;
    munmap(segment->shared, sizeof *segment->shared);
    close(segment->fd);
    atomic_store(&attached_by, 0);
}

static bool claim(_Atomic uint32_t *word, uint32_t value)
{
    uint32_t found = 0;

    return atomic_compare_exchange_strong(word, &found, value) || found == value;
}

int jt_segment_slot(struct jt_segment *segment, uint64_t key)
{
    /* From the start, so that only the first pages are ever touched. */
    for (int i = 0; i < SLOT_COUNT; i++) {
        struct slot *slot = &segment->shared->slots[i];

        if (claim(&slot->key[0], (uint32_t)key | 1) &&
            claim(&slot->key[1], (uint32_t)(key >> 32) | 1))
            return i;
    }
    return -ENOSPC;
}

bool jt_segment_take_role(struct jt_segment *segment, int slot)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = slot, .l_len = 1};

    return fcntl(segment->fd, F_SETLK, &lock) == 0;
}

/* FNV-1a, a word at a time. */
static uint32_t mix(uint32_t checksum, uint32_t word)
{
    return (checksum ^ word) * UINT32_C(16777619);
}

void jt_segment_publish(struct jt_segment *segment, int slot, const void *state, size_t size)
{
    struct slot *to = &segment->shared->slots[slot];
    /* Already odd if the last holder died while writing. */
    uint32_t writing = atomic_load_explicit(&to->sequence, memory_order_relaxed) | 1;
    uint32_t checksum = 1;

    atomic_store_explicit(&to->sequence, writing, memory_order_relaxed);
    for (size_t i = 0; i < size / 4; i++) {
        uint32_t word;

        memcpy(&word, (const char *)state + 4 * i, 4);
        /* Pairs with the fetch of each word: who sees it also sees the odd sequence. */
        atomic_store_explicit(&to->words[i], word, memory_order_release);
        checksum = mix(checksum, word);
    }
    atomic_store_explicit(&to->checksum, checksum, memory_order_release);
    /* Pairs with the fetch's first load: who sees this also sees every word. */
    atomic_store_explicit(&to->sequence, writing + 1, memory_order_release);
}

bool jt_segment_fetch(const struct jt_segment *segment, int slot, void *state, size_t size)
{
    struct slot *from = &segment->shared->slots[slot];

    for (int tries = 0; tries < FETCH_TRIES; tries++) {
        uint32_t sequence = atomic_load_explicit(&from->sequence, memory_order_acquire);
        uint32_t checksum = 1;

        if (sequence == 0)
            return false;
        for (size_t i = 0; i < size / 4; i++) {
            uint32_t word = atomic_load_explicit(&from->words[i], memory_order_acquire);

            memcpy((char *)state + 4 * i, &word, 4);
            checksum = mix(checksum, word);
        }
        if (sequence % 2 == 0 &&
            atomic_load_explicit(&from->checksum, memory_order_acquire) == checksum &&
            atomic_load_explicit(&from->sequence, memory_order_relaxed) == sequence)
            return true;
    }
    return false;
}

/* Files that are read again and again. Failures are negative errno values. */
#ifndef JT_BASE_FILE_H
#define JT_BASE_FILE_H

#include "library/base/util.h"

#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Opened on first use, and again after a failure, since the device may have been replaced. */
struct jtap_file {
    const char *path; /* with the sysroot */
    int fd;           /* negative while closed */
    struct jtap_file *next;
};

/* Returns the number of bytes read. */
long jt_file_read_bytes(struct jtap_file *file, void *buffer, size_t size, int64_t offset);

void jt_file_close(struct jtap_file *file);

/* Grows to fit and is kept between reads. Zeroed is empty; free `text` when done. */
struct jt_text_buffer {
    char *text;
    size_t length;
    size_t capacity;
};

/* Reads all of the file into `buffer`, as a string. */
int jt_file_read_all(struct jtap_file *file, struct jt_text_buffer *buffer);

/*
 * Most who look for a file take any failure for its absence. So those that only mean a lack of
 * descriptors or memory are remembered, by thread. jt_file_failure() returns -errno, and
 * jt_take_shortage() the latest of those since it was last called, or 0.
 */
int jt_file_failure(void);
int jt_take_shortage(void);

/* Returns a close-on-exec descriptor. Never blocks, even if a FIFO stands where a file should. */
int jt_open_for_reading(const char *path);

/* ---- The hot path, inline so that a batch of reads makes no calls ---------------------------- */

/*
 * pread(), returning a negative errno value. libc's is a cancellation point, which costs two atomic
 * operations, and the kernel's mitigations make every return after a system call mispredict.
 */
static inline long jt_pread(int fd, void *buffer, size_t size, int64_t offset)
{
#if defined(__x86_64__) && defined(__LP64__)
    register int64_t fourth __asm__("r10") = offset;
    long length = SYS_pread64;

    __asm__ volatile("syscall"
                     : "+a"(length)
                     : "D"((long)fd), "S"(buffer), "d"(size), "r"(fourth)
                     : "rcx", "r11", "memory");
    return length;
#else
    long length = pread(fd, buffer, size, offset);

    return length < 0 ? -errno : length;
#endif
}

/* Makes sense of any result of reading `text`, which has room for one byte more. */
int jt_file_take_number(struct jtap_file *file, char *text, long length, uint64_t *value);

/* The value of eight digits, found side by side. False if any is something else. */
static inline bool jt_eight_digits(const char *text, uint64_t *value)
{
    uint64_t digits;

    memcpy(&digits, text, sizeof digits);
    digits = le64toh(digits) ^ 0x3030303030303030;

    uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000ffff0000ffff;

    *value = (fours * 10000 + (fours >> 32)) & 0xffffffff;
    return !((digits | (digits + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0);
}

/* A negative number comes back in two's complement. An empty file is -ENODATA. */
__attribute__((always_inline)) static inline int jt_file_read_number(struct jtap_file *file,
                                                                     uint64_t *value)
{
    char padded[16 + 64] = "0000000000000000", *text = padded + 16;
    long length =
        file->fd < 0 ? jt_file_read_bytes(file, text, 63, 0) : jt_pread(file->fd, text, 63, 0);
    uint64_t high, low;

    /* The usual content: up to 16 digits and a newline. */
    if (JT_UNLIKELY(length < 2 || length > 17 || text[length - 1] != '\n' ||
                    !jt_eight_digits(text + length - 17, &high) ||
                    !jt_eight_digits(text + length - 9, &low)))
        return jt_file_take_number(file, text, length, value);
    *value = high * 100000000 + low;
    return 0;
}

/* Waits for as long as it takes. */
int jt_write_all(int fd, const void *start, size_t size);

/* To try would raise SIGXFSZ. `ulimit -f` applies to memory files too. */
bool jt_is_over_size_limit(size_t size);

#endif

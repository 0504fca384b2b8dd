/* For long work that can be undone: a bar on the terminal, and signals that wait for the undoing.
 */
#ifndef JT_COMMON_PROGRESS_H
#define JT_COMMON_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct jt_progress {
    const char *prefix; /* of each task's name */
    bool wanted;
    int64_t next_ns;
};

/* From now on, a signal that would end the process makes jt_progress_show() fail instead. */
struct jt_progress jt_progress_begin(const char *prefix);

/* `context` is the progress, and `done` from 0 to 1. Short work shows nothing. */
int jt_progress_show(void *context, const char *task, double done);

/* Clears the bar, and ends the process if such a signal has come. */
void jt_progress_end(void);

#endif

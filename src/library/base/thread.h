#ifndef JT_BASE_THREAD_H
#define JT_BASE_THREAD_H

#include <pthread.h>

/* Starts a thread to which none of the program's signals is ever delivered. */
int jt_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* How often this thread has slept. One wait that makes it rise by two was stopped or frozen. */
long jt_thread_sleeps(void);

#endif

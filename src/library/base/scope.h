/* Undoing things when their block is left, by whichever way. */
#ifndef JT_BASE_SCOPE_H
#define JT_BASE_SCOPE_H

#include <pthread.h>

/* Before a variable's declaration: `undo` will be given its address. */
#define JT_FINALLY(undo) __attribute__((cleanup(undo), unused))

/* Locks the mutex for the rest of the block. */
#define JT_HOLD(mutex) \
    JT_FINALLY(jt_let_go) pthread_mutex_t *const held_mutex = (pthread_mutex_lock(mutex), (mutex))

static inline void jt_let_go(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

#endif

/* For a process that outlives the one that started it. */
#ifndef JT_COMMON_INHERITED_H
#define JT_COMMON_INHERITED_H

#include <stddef.h>

/*
 * Closes all descriptors but those, since a launcher waits for a rank's pipes and sockets to close.
 * Standard streams that were closed lead to /dev/null.
 */
void jt_drop_inherited_files(const int *kept, size_t count);

#endif

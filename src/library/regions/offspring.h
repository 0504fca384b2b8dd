/* The CPU time of a run's processes that do not mark, and whose it is. */
#ifndef JT_REGIONS_OFFSPRING_H
#define JT_REGIONS_OFFSPRING_H

#include "library/base/file.h"
#include "library/model/weights.h"
#include "library/regions/cpu_time.h"

/* Starts zeroed. */
struct jt_offspring {
    struct jt_unmarked {
        struct jt_cpu_gauge cpu;
        size_t forebear;  /* among the stretch's threads, or SIZE_MAX if no ancestor marks */
        uint32_t process; /* the forebear's, by which to see that it has gone */
    } * children;         /* in order of id */
    size_t count, capacity;
    int64_t due_ns; /* of the next look for them */
    struct jt_text_buffer text;
};

/* Adds it to the stretch, whose threads must be in the order of their slots. */
void jt_offspring_count(struct jt_offspring *offspring, struct jt_marked_stretch *stretch,
                        jt_cpu_clock *clock, int64_t now_ns);

void jt_offspring_free(struct jt_offspring *offspring);

#endif

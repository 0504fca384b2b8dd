/* The ranks of a node talk without MPI: one holds their meeting, and answers the others. */
#ifndef JT_MPI_POST_H
#define JT_MPI_POST_H

#include "library/session/launcher.h"
#include "library/shm/segment.h"

enum jt_question {
    JT_ASK_STAGE,
    JT_ASK_HAVING_OFFERED, /* the same, from a rank that has just offered its GPUs */
    JT_ASK_ENERGY,
};

enum jt_stage {
    JT_STAGE_OPENING,
    JT_STAGE_WANTS_GPUS,
    JT_STAGE_MEASURING,
};

struct jt_answer {
    enum jt_stage stage;
    unsigned flags;
    double joules, seconds;
    char segment_path[JT_SEGMENT_PATH_MAX];
};

/* False if there is none to give. Called on a thread of its own. */
typedef bool jt_answerer(enum jt_question question, struct jt_answer *answer);

/* False if another rank holds it. With no launch, each rank has its own. */
bool jt_post_take(const struct jt_launch *launch);

/* For the holder. Questions wait until it opens. */
void jt_post_open(jt_answerer *answerer);

/* For the others. False if no answer comes in time. */
bool jt_post_ask(enum jt_question question, struct jt_answer *answer);

void jt_post_close(void);

#endif

/* A question while it is being answered. */
#ifndef JT_MODEL_FIT_SOLVER_H
#define JT_MODEL_FIT_SOLVER_H

#include "library/model/fit_state.h"

typedef uint32_t column_set;

/* One or more parts: some with columns of their own, and the shares of the others. */
struct parts {
    column_set columns;
    double joules, plus_minus;
};

struct solver {
    const struct jt_fit *fit;
    const struct jt_fit_question *question;
    struct jt_arena arena;
    struct jt_equations equations;
    struct jt_solution solution;
    double seconds[JT_FIT_COLUMNS]; /* over the whole run */
    double unseen[JT_FIT_COLUMNS];  /* joules that the equations cannot vouch for */
    double unresolved;              /* seconds */
    uint32_t owners[JT_FIT_COLUMNS];
    struct entry {
        double seconds;
        uint32_t column;
        bool has_column, has_children;
        struct parts own, whole;
        double sum, give, scale; /* of its own and its children's figures, as they are settled */
    } * entries;
};

/* Gives the entries their columns, and makes the equations. */
void jt_fit_set_up(struct solver *solver);

/* Fills in `unseen`, once there is a solution. */
void jt_fit_allow_for_unseen(struct solver *solver);

#endif

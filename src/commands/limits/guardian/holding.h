/* One control, from its journal's writing to its removal. The caller has its device's lock. */
#ifndef JT_GUARDIAN_HOLDING_H
#define JT_GUARDIAN_HOLDING_H

#include "library/limits/control.h"
#include "library/limits/journal.h"

struct jt_holding {
    struct jt_arena arena; /* has all of it */
    const char *root;
    const struct jt_control *control;
    struct jt_journal journal; /* its entries are the knobs that may have been turned */
};

/* Sets `control` for the journal's limit, as it is now. Fails if the machine has none. */
int jt_holding_find_control(struct jt_holding *holding);

/* Writes the journal, sets its limit, and reads it back. Restore even if this fails. */
int jt_holding_set(struct jt_holding *holding);

/* Tries every knob. The journal stays unless all are as they were found. */
int jt_holding_restore(struct jt_holding *holding);

#endif

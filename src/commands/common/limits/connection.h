/* The way to a guardian: the site's helper if it serves this user, or else a process of our own. */
#ifndef JT_COMMON_LIMITS_CONNECTION_H
#define JT_COMMON_LIMITS_CONNECTION_H

#include "commands/common/limits/protocol.h"

struct jt_guardian_line {
    int socket;              /* negative while there is none */
    const char *turned_away; /* why the helper does not serve this user, or NULL */
    struct jt_arena *arena;  /* for that, and for the answers */
};

int jt_guardian_connect(struct jt_guardian_line *line, struct jt_arena *arena, const char *root);

/* Fails as the guardian did. If it has gone or does not answer, the line is closed. */
int jt_guardian_ask(struct jt_guardian_line *line, const char *request,
                    struct jt_guardian_answer *answer);

void jt_guardian_hang_up(struct jt_guardian_line *line);

#endif

/*
 * What `serve --listen` adds: a reader of the public table that answers scrapes. It is a process of
 * its own, so no request can delay a reading, and it has nothing finer than that table to give
 * away.
 */
#ifndef JT_SERVE_METRICS_EXPORTER_H
#define JT_SERVE_METRICS_EXPORTER_H

#include "commands/serve/metrics/access.h"

struct jt_exporter {
    const struct jt_http_plugin *http;
    struct jt_http_access access;
    int listener;
    const char *url;
    bool label_users; /* for the caller to set */
};

/* All that can fail for a reason that the operator should hear of at once. Needs any privilege that
 * the files do. */
int jt_exporter_open(struct jt_exporter *exporter, struct jt_arena *arena,
                     const struct jt_listen_options *listening);

/* The `main` of the service's guest, whose context is the exporter. */
int jt_exporter_main(void *exporter, const char *sysroot);

#endif

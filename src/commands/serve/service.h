/*
 * The processes of `jouletap serve`. The parent keeps its privileges and only starts children:
 *
 *   the collector  opens the sensors and the tables, gives up its privileges, and publishes. When
 *                  the sensors change it ends, and the next one carries its tallies on.
 *   the guest      if there is one, gives them up at once. It holds no sensor, and learns what it
 *                  needs from the public table, like any user.
 */
#ifndef JT_SERVE_SERVICE_H
#define JT_SERVE_SERVICE_H

#include "library/meter/meter.h"

struct jt_guest {
    /*
     * Runs once the first table is there, until SIGTERM kills it. It returns only if it fails, with
     * a line in jtap_last_error(); the service then ends. If it crashes it is started again.
     */
    int (*main)(void *context, const char *sysroot);
    void *context;
};

struct jt_service {
    struct jt_meter_config meter; /* its interval must be set */
    const char *user;       /* of the children; NULL for "jouletap", or failing that "nobody" */
    const char *fast_group; /* gets a second table at the meter's interval, unrounded; or NULL */
    struct jt_guest guest;
    void (*report_failure)(void); /* tells the operator jtap_last_error() */
};

/* Serves until SIGTERM or SIGINT. Returns an exit status, or a failure that is not yet reported. */
int jt_serve(const struct jt_service *service);

#endif

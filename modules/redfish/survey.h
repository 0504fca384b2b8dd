/* Finds where a BMC keeps its power and energy readings. */
#ifndef JT_REDFISH_SURVEY_H
#define JT_REDFISH_SURVEY_H

#include "redfish/client.h"

enum {
    JT_MOST_GAUGES = 64
};

/* One number in one resource. */
struct jt_gauge {
    char name[64]; /* "" for the whole machine */
    char link[JT_LINK_SIZE];
    char place[80];
    size_t supplies;   /* if not 0, it is the sum of that many supplies instead */
    double joules;     /* in one unit of a counter; 0 for watts */
    double step;       /* in watts or joules */
    double first;      /* the reading when it was found */
    bool may_be_whole; /* it has a name, but is the only reading and claims to be the machine's */
    double rated_watts;
    int64_t update_ns, window_ns;
    struct jt_device_input *input;
};

struct jt_gauges {
    size_t count;
    struct jt_gauge all[JT_MOST_GAUGES];
};

/* Looks in the resource at `path`, or in every chassis if that is "". Fails if it finds none. */
int jt_redfish_survey(struct jt_gauges *gauges, struct jt_redfish_client *client, const char *path);

#endif

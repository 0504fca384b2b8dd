/* PowerInsight, through its agent: "counter:PORT;" gets the latest sample, as 19 numbers. */
#include "common/link.h"
#include "library/base/parse.h"

enum {
    FIELDS = 19,
    WATTS_FIELD = 7
};

static int configure(struct jt_remote *remote)
{
    return jt_remote_numbered(remote, remote->state, 1, 15,
                              (struct jt_input_spec){.point = JTAP_POINT_DC});
}

static int read_port(struct jt_link *link, unsigned port, struct jt_device_input *input)
{
    char *reply;
    double watts = 0;
    int status = jt_link_print(link, "counter:%u;", port), fields = 0;

    if (status || (status = jt_link_line(link, ';', &reply)))
        return status;
    /* Only the watts must be a number: the agent's statistics may be "nan". */
    for (const char *field = reply; field; fields++) {
        const char *colon = strchr(field, ':');

        if (fields == WATTS_FIELD && jt_parse_double(field, &watts) != colon)
            return jt_link_garbled(reply);
        field = colon ? colon + 1 : NULL;
    }
    if (fields != FIELDS)
        return jt_link_garbled(reply);
    jt_remote_report(input, watts);
    return 0;
}

static int sample(struct jt_remote *remote)
{
    const struct jt_numbered *ports = remote->state;
    int status = 0;

    for (size_t i = 0; i < ports->count && status == 0; i++)
        status = read_port(remote->link, ports->numbers[i], ports->inputs[i]);
    return status;
}

JT_METER(powerinsight, "PowerInsight DC rail monitor", .example = "powerinsight://HOST?outlets=1-7",
         .transports = "tcp", .outlets = "1-7", .port = 20201, .uses_link = true,
         .period_ns = 100 * JT_MILLISECOND, .shortest_period_ns = 100 * JT_MILLISECOND,
         .state_size = sizeof(struct jt_numbered), .configure = configure, .sample = sample);

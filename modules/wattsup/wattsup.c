/* Watts Up Pro: once asked, it sends "#d,-,18,WATTS,VOLTS,...;" each second, in tenths. */
#include "common/link.h"
#include "library/base/parse.h"

enum {
    FIELDS = 18
};

static int configure(struct jt_remote *remote)
{
    struct jt_device_input **input = remote->state;

    *input = jt_remote_input(remote, &(struct jt_input_spec){.point = JTAP_POINT_AC, .step = 0.1});
    return 0;
}

static int start(struct jt_remote *remote)
{
    return jt_link_print(remote->link, "#L,W,3,E,1,1;");
}

static int sample(struct jt_remote *remote)
{
    struct jt_device_input **input = remote->state;
    char *record;
    int status = jt_link_skip_past(remote->link, "#d,");

    if (status || (status = jt_link_line(remote->link, ';', &record)))
        return status;

    uint64_t tenths = 0;
    const char *rest = jt_parse_u64(jt_after(record, "-,18,"), &tenths);
    int commas = 0;

    /* Half a record runs on into the next, and has the wrong number of fields or a second '#'. */
    for (const char *c = rest; c && *c; c++)
        commas += *c == ',';
    if (!rest || *rest != ',' || commas != FIELDS - 1 || strchr(rest, '#'))
        return jt_link_garbled(record);
    jt_remote_report(*input, (double)tenths / 10);
    return 0;
}

static void stop(struct jt_remote *remote)
{
    jt_link_print(remote->link, "#L,W,0;");
}

JT_METER(wattsup, "Watts Up Pro wall meter", .example = "wattsup:///dev/ttyUSB0",
         .transports = "serial+tcp", .uses_link = true, .baud = 115200, .streams = true,
         .state_size = sizeof(struct jt_device_input *), .configure = configure, .connect = start,
         .sample = sample, .disconnect = stop);

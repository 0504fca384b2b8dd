#include "common/scpi.h"

#include "library/base/parse.h"

#include <math.h>

enum {
    MOST_ELEMENTS = 8
};

int jt_scpi_identify(struct jt_link *link, const char *word)
{
    int status = jt_link_print(link, "*IDN?\n");

    if (status || (status = jt_link_skip_past(link, word)))
        return status;
    return jt_link_skip_past(link, "\n");
}

int jt_scpi_configure(struct jt_remote *remote)
{
    return jt_remote_numbered(remote, remote->state, 1, MOST_ELEMENTS, (struct jt_input_spec){0});
}

int jt_scpi_learn_period(struct jt_remote *remote, const char *query)
{
    char *reply;
    double seconds = 0;
    int status = jt_link_print(remote->link, "%s\n", query);

    if (status || (status = jt_link_line(remote->link, '\n', &reply)))
        return status;

    const char *rest = jt_parse_double(reply, &seconds);

    if (!rest || *rest || seconds < 0.001 || seconds > 3600)
        return jt_link_garbled(reply);
    remote->period_ns = llround(seconds * 1e9);
    return 0;
}

/* NAN is "no data" and INF "over range". */
static const char *parse_value(const char *text, double *value)
{
    const char *rest = jt_after(text, "NAN");

    *value = NAN;
    if (!rest)
        rest = jt_after(text + (*text == '-'), "INF");
    return rest ? rest : jt_parse_double(text, value);
}

int jt_scpi_report(struct jt_remote *remote, size_t extra)
{
    const struct jt_numbered *elements = remote->state;
    double watts[JT_MOST_NUMBERED] = {0}, ignored;
    char *line;
    int status = jt_link_line(remote->link, '\n', &line);

    if (status)
        return status;

    const char *rest = line;

    for (size_t i = 0; rest && i < elements->count + extra; i++) {
        if (i > 0)
            rest = *rest == ',' || *rest == ';' ? rest + 1 : NULL;
        if (rest)
            rest = parse_value(rest, i < elements->count ? &watts[i] : &ignored);
    }
    if (!rest || *rest)
        return jt_link_garbled(line);
    for (size_t i = 0; i < elements->count; i++)
        jt_remote_report(elements->inputs[i], watts[i]);
    return 0;
}

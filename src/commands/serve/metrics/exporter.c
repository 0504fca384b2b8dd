#include "commands/serve/metrics/exporter.h"

#include "commands/serve/metrics/follower.h"
#include "commands/serve/metrics/listener.h"
#include "commands/serve/metrics/shares.h"
#include "config.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/memory_stream.h"
#include "output/plugin.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define PATH "/metrics"
#define LAP_NS JT_SECOND
/* No usual scrape interval, lest a kept connection be closed just as it is used again. */
#define PATIENCE_NS (8 * JT_SECOND)

static const struct jt_metric build_info = {"jouletap_build_info", "The version of jouletap."};

struct metrics {
    struct jt_follower follower;
    struct jt_shares shares;
    unsigned shared_table; /* the follower's count of tables when `shares` was opened */
};

static char *render(void *context, uint64_t client, size_t *length)
{
    struct metrics *metrics = context;
    char *text = NULL;
    struct jt_exposition exposition = {.stream = jt_memory_stream(&text, length)};

    if (!exposition.stream)
        return NULL;
    jt_follower_update(&metrics->follower, jt_now(NULL));
    jt_follower_expose(&metrics->follower, &exposition);
    if (metrics->follower.fresh)
        jt_shares_expose(&metrics->shares, client, &exposition);
    jt_expose(&exposition, &build_info, 1, JT_LABELS("version", JT_VERSION));

    bool failed = ferror(exposition.stream);

    if (fclose(exposition.stream) == 0 && !failed)
        return text;
    free(text);
    return NULL;
}

/* Fails only for a wrong setting, at the start. Any other trouble may be over by the next lap. */
static int end_lap(struct metrics *metrics, int64_t now_ns)
{
    struct jt_follower *follower = &metrics->follower;

    jt_follower_update(follower, now_ns);
    jt_shares_lap(&metrics->shares, now_ns);
    if (!follower->fresh || metrics->shared_table == follower->tables)
        return 0;

    int status = jt_shares_open(&metrics->shares, follower->sysroot);

    if (status == 0)
        metrics->shared_table = follower->tables;
    return status == -EINVAL && metrics->shared_table == 0 ? status : 0;
}

int jt_exporter_open(struct jt_exporter *exporter, struct jt_arena *arena,
                     const struct jt_listen_options *listening)
{
    const char *address = listening->address;

    exporter->http = jt_plugin_load(arena, "serve-http", "--listen", "libmicrohttpd");
    if (!exporter->http)
        return -errno;

    int status = jt_access_read(&exporter->access, arena, listening);

    if (status)
        return status;

    bool tls = exporter->access.key;
    const char *trouble = tls ? exporter->http->tls_trouble(&exporter->access) : NULL;

    if (trouble)
        return jt_fail(-EBADMSG, "cannot use TLS: %s", trouble);
    exporter->listener = jt_listener_open(address);
    if (exporter->listener < 0)
        return exporter->listener;
    exporter->url = jt_arena_print(arena, "http%s://%.*s:%u" PATH, tls ? "s" : "",
                                   (int)(strrchr(address, ':') - address), address,
                                   jt_listener_port(exporter->listener));
    return exporter->url ? 0 : jt_fail_memory();
}

int jt_exporter_main(void *exporter, const char *sysroot)
{
    const struct jt_exporter *self = exporter;
    struct metrics metrics = {.follower.sysroot = sysroot, .shares.label_users = self->label_users};
    struct jt_http *http = self->http->start(
        self->listener, &(struct jt_http_page){PATH, JT_EXPOSITION_TYPE, render, &metrics,
                                               PATIENCE_NS, self->access});
    int64_t lap_end_ns = jt_now(NULL);
    int status;

    if (!http)
        return jt_fail(-EIO, "cannot start the HTTP server");
    dprintf(STDERR_FILENO, "jouletap: metrics are at %s\n", self->url);
    while ((status = end_lap(&metrics, jt_now(NULL))) == 0) {
        /* Without drift, so that scrapes find the laps equally old. After a delay, no short lap. */
        lap_end_ns = JT_MAX(lap_end_ns + LAP_NS, jt_now(NULL) + LAP_NS / 2);
        self->http->serve(http, lap_end_ns);
    }
    return status;
}

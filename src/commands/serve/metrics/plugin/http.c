#include "commands/serve/metrics/http.h"

#include "config.h"
#include "library/base/clock.h"
#include "library/base/hash.h"
#include "library/base/util.h"

#include <jouletap/jouletap.h>

#include <microhttpd.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/socket.h>

#define TLS_VERSIONS "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"
#define BEARER "Bearer "

enum {
    /* Connections that were hung up on keep their place until the library has noticed. */
    PLACES = 2 * JT_HTTP_MOST_CONNECTIONS
};

/* The library's own timeout starts again with every byte, so it cannot end a slow request. */
struct client {
    struct MHD_Connection *connection; /* NULL if the place is free */
    int64_t deadline_ns;               /* 0 once it was hung up on */
};

struct jt_http {
    struct MHD_Daemon *daemon;
    struct jt_http_page page;
    struct client clients[PLACES];
};

/* ---- Limits --------------------------------------------------------------------------------- */

static struct client *client_of(struct jt_http *http, const struct MHD_Connection *connection)
{
    for (size_t i = 0; i < PLACES; i++)
        if (http->clients[i].connection == connection)
            return &http->clients[i];
    return NULL;
}

static void hang_up(struct MHD_Connection *connection)
{
    shutdown(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
             SHUT_RDWR);
}

/* Hangs up on clients that are out of time or too many. Returns the next deadline. */
static int64_t enforce_limits(struct jt_http *http, int64_t now_ns)
{
    for (;;) {
        struct client *first = NULL;
        size_t count = 0;

        for (struct client *client = http->clients; client < http->clients + PLACES; client++) {
            count += client->deadline_ns != 0;
            if (client->deadline_ns && (!first || client->deadline_ns < first->deadline_ns))
                first = client;
        }
        if (!first)
            return INT64_MAX;
        if (count <= JT_HTTP_MOST_CONNECTIONS && first->deadline_ns > now_ns)
            return first->deadline_ns;
        hang_up(first->connection);
        first->deadline_ns = 0;
    }
}

static void on_connection(void *context, struct MHD_Connection *connection, void **unused,
                          enum MHD_ConnectionNotificationCode event)
{
    struct jt_http *http = context;
    bool started = event == MHD_CONNECTION_NOTIFY_STARTED;
    struct client *client = client_of(http, started ? NULL : connection);

    (void)unused;
    if (client && started)
        *client = (struct client){connection, jt_now(NULL) + http->page.patience_ns};
    else if (client)
        *client = (struct client){0};
    else if (started)
        hang_up(connection);
}

static void on_answered(void *context, struct MHD_Connection *connection, void **request,
                        enum MHD_RequestTerminationCode outcome)
{
    struct jt_http *http = context;
    struct client *client = client_of(http, connection);

    (void)request;
    if (client && client->deadline_ns && outcome == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        client->deadline_ns = jt_now(NULL) + http->page.patience_ns;
}

/* ---- Answers -------------------------------------------------------------------------------- */

static enum MHD_Result answer(struct MHD_Connection *connection, unsigned status,
                              struct MHD_Response *response, const char *header, const char *value)
{
    if (!response)
        return MHD_NO;

    bool queued = MHD_add_response_header(response, header, value) == MHD_YES &&
                  MHD_queue_response(connection, status, response) == MHD_YES;

    MHD_destroy_response(response);
    return queued ? MHD_YES : MHD_NO;
}

static enum MHD_Result answer_briefly(struct MHD_Connection *connection, unsigned status,
                                      const char *header, const char *value)
{
    const char *reason = MHD_get_reason_phrase_for(status);

    return answer(
        connection, status,
        MHD_create_response_from_buffer(strlen(reason), (void *)reason, MHD_RESPMEM_PERSISTENT),
        header, value);
}

static uint64_t client_key(struct MHD_Connection *connection)
{
    const char *agent = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "User-Agent");
    uint64_t key = jt_hash_texts(JT_HASH_START, &agent, 1);
    const void *address =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    const struct sockaddr_in *v4 = address;
    const struct sockaddr_in6 *v6 = address;

    return v4->sin_family == AF_INET6 ? jt_hash(key, &v6->sin6_addr, sizeof v6->sin6_addr)
                                      : jt_hash(key, &v4->sin_addr, sizeof v4->sin_addr);
}

static enum MHD_Result answer_with_page(struct MHD_Connection *connection,
                                        const struct jt_http_page *page)
{
    size_t length;
    char *text = page->render(page->context, client_key(connection), &length);

    if (!text)
        return answer_briefly(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "Retry-After", "1");

    struct MHD_Response *response =
        MHD_create_response_from_buffer(length, text, MHD_RESPMEM_MUST_FREE);

    if (!response)
        free(text);
    return answer(connection, MHD_HTTP_OK, response, "Content-Type", page->content_type);
}

/* Takes the same time however much of `given` is right. */
static bool is_token(const char *given, const char *token)
{
    size_t given_length = strlen(given), length = strlen(token);
    volatile unsigned difference = given_length != length;

    for (size_t i = 0; i < given_length; i++)
        difference |= (unsigned char)(given[i] ^ token[i % length]);
    return difference == 0;
}

static bool is_admitted(struct MHD_Connection *connection, const char *token)
{
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");

    return !token || (header && strncasecmp(header, BEARER, strlen(BEARER)) == 0 &&
                      is_token(header + strlen(BEARER), token));
}

/* Called after the headers, for each piece of a body, and at the request's end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  /* NOLINTNEXTLINE(readability-non-const-parameter): its type */
                                  const char *body, size_t *body_size, void **request)
{
    struct jt_http *http = context;

    (void)version;
    (void)body;
    if (!is_admitted(connection, http->page.access.token))
        return answer_briefly(connection, MHD_HTTP_UNAUTHORIZED, "WWW-Authenticate", "Bearer");
    if (!jt_equal(method, "GET") && !jt_equal(method, "HEAD"))
        return answer_briefly(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Allow", "GET, HEAD");
    if (*body_size)
        return MHD_NO;
    if (!*request) { /* answering before the end would close the connection */
        *request = http;
        return MHD_YES;
    }
    if (jt_equal(path, http->page.path))
        return answer_with_page(connection, &http->page);
    if (jt_equal(path, "/"))
        return answer_briefly(connection, MHD_HTTP_FOUND, "Location", http->page.path);
    return answer_briefly(connection, MHD_HTTP_NOT_FOUND, "Content-Type", "text/plain");
}

/* ---- The plug-in ---------------------------------------------------------------------------- */

static struct MHD_Daemon *start_daemon(struct jt_http *http, unsigned flags,
                                       const struct jt_http_access *access,
                                       const struct MHD_OptionItem *options)
{
    const struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)access->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)access->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)TLS_VERSIONS},
        {MHD_OPTION_END, 0, NULL},
    };

    return MHD_start_daemon(flags | (access->key ? MHD_USE_TLS : 0U), 0, NULL, NULL, on_request,
                            http, MHD_OPTION_ARRAY, options, MHD_OPTION_ARRAY,
                            access->key ? tls : &tls[JT_COUNT(tls) - 1], MHD_OPTION_END);
}

static const char *tls_trouble(const struct jt_http_access *access)
{
    if (MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return "this libmicrohttpd was built without it";

    struct MHD_Daemon *trial = start_daemon(NULL, MHD_USE_NO_LISTEN_SOCKET, access,
                                            &(struct MHD_OptionItem){MHD_OPTION_END, 0, NULL});

    if (!trial)
        return "the certificate and the key must be PEM files that belong together, with no "
               "passphrase";
    MHD_stop_daemon(trial);
    return NULL;
}

static struct jt_http *start(int listener, const struct jt_http_page *page)
{
    struct jt_http *http = calloc(1, sizeof *http);

    if (!http)
        return NULL;

    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, PLACES, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, JT_HTTP_CONNECTION_BYTES, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_answered, http},
        {MHD_OPTION_END, 0, NULL},
    };

    http->page = *page;
    http->daemon = start_daemon(http, MHD_USE_EPOLL, &page->access, options);
    if (http->daemon)
        return http;
    free(http);
    return NULL;
}

static void serve(struct jt_http *http, int64_t until_ns)
{
    for (int64_t now_ns; (now_ns = jt_now(NULL)) < until_ns;) {
        int64_t deadline_ns = enforce_limits(http, now_ns);
        int64_t wait_ns = JT_MIN(deadline_ns, until_ns) - now_ns;

        MHD_run_wait(http->daemon, (int32_t)((wait_ns + JT_MILLISECOND - 1) / JT_MILLISECOND));
    }
}

static void stop(struct jt_http *http)
{
    MHD_stop_daemon(http->daemon);
    free(http);
}

JTAP_API const struct jt_http_plugin jt_plugin = {JT_VERSION, start, serve, stop, tls_trouble};

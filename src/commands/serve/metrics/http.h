/* The plug-in "http": a server of one page. It starts no thread, and imports nothing of ours. */
#ifndef JT_SERVE_METRICS_HTTP_H
#define JT_SERVE_METRICS_HTTP_H

#include <stddef.h>
#include <stdint.h>

enum {
    /* One more drives out the connection whose time would have run out first. */
    JT_HTTP_MOST_CONNECTIONS = 32,
    /* For a request's line and headers together. */
    JT_HTTP_CONNECTION_BYTES = 16 * 1024,
};

/* The texts themselves, which must outlast the server. NULL for what is not wanted. */
struct jt_http_access {
    const char *certificate, *key; /* in PEM, for TLS */
    const char *token;             /* that each request must bear */
};

struct jt_http_page {
    const char *path;
    const char *content_type;
    /*
     * The server frees the text. NULL if there is none just now. `client` is the same for requests
     * that come from one address with one User-Agent.
     */
    char *(*render)(void *context, uint64_t client, size_t *length);
    void *context;
    /* The time that a connection gets for each request and its answer, however it dawdles. */
    int64_t patience_ns;
    struct jt_http_access access;
};

struct jt_http;

struct jt_http_plugin {
    const char *version;
    /* Takes over the listening socket. NULL if it cannot start. */
    struct jt_http *(*start)(int listener, const struct jt_http_page *page);
    /* Answers requests until that time of CLOCK_MONOTONIC. */
    void (*serve)(struct jt_http *http, int64_t until_ns);
    void (*stop)(struct jt_http *http);
    /* Why a server could not use the certificate and key, or NULL. */
    const char *(*tls_trouble)(const struct jt_http_access *access);
};

#endif

#include "commands/serve/metrics/listener.h"

#include "library/base/error.h"
#include "library/base/parse.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    BACKLOG = 128
};

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static bool parse_host(const char *text, size_t length, union endpoint *endpoint)
{
    bool bracketed = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    char host[INET6_ADDRSTRLEN];

    if (bracketed) {
        text++;
        length -= 2;
    }
    if (length >= sizeof host)
        return false;
    snprintf(host, sizeof host, "%.*s", (int)length, text);
    endpoint->any.sa_family = bracketed ? AF_INET6 : AF_INET;
    if (bracketed)
        return inet_pton(AF_INET6, host, &endpoint->v6.sin6_addr) == 1;
    return inet_pton(AF_INET, jt_equal(host, "localhost") ? "127.0.0.1" : host,
                     &endpoint->v4.sin_addr) == 1;
}

static int parse(const char *address, union endpoint *endpoint)
{
    const char *colon = strrchr(address, ':');
    uint64_t port;

    memset(endpoint, 0, sizeof *endpoint);
    if (!colon || !parse_host(address, (size_t)(colon - address), endpoint))
        return jt_fail(-EINVAL,
                       "cannot listen on '%s': give an IP address and a port, such as "
                       "127.0.0.1:9877 or [::1]:9877",
                       address);

    const char *end = jt_parse_u64(colon + 1, &port);

    if (!end || *end || port > UINT16_MAX)
        return jt_fail(-EINVAL, "cannot listen on '%s': the port must be a number up to 65535",
                       address);
    endpoint->v4.sin_port = htons((uint16_t)port); /* both families keep it in the same place */
    return 0;
}

int jt_listener_is_local(const char *address)
{
    union endpoint endpoint;
    int status = parse(address, &endpoint);

    if (status)
        return status;
    if (endpoint.any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&endpoint.v6.sin6_addr) != 0;
    return ntohl(endpoint.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static const char *cause_of(int error)
{
    switch (error) {
    case EADDRINUSE:
        return "another program is listening there";
    case EADDRNOTAVAIL:
        return "this machine has no such address";
    case EAFNOSUPPORT:
        return "this kind of socket is not allowed here (under systemd: RestrictAddressFamilies)";
    default:
        return jt_status_text(-error);
    }
}

int jt_listener_open(const char *address)
{
    static const int yes = 1;
    union endpoint endpoint;
    int status = parse(address, &endpoint);

    if (status)
        return status;

    socklen_t size = endpoint.any.sa_family == AF_INET ? sizeof endpoint.v4 : sizeof endpoint.v6;
    int listener = socket(endpoint.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    /* Without SO_REUSEADDR, a restart would have to outwait the last scrape's TIME_WAIT. */
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        bind(listener, &endpoint.any, size) == 0 && listen(listener, BACKLOG) == 0)
        return listener;

    int error = errno;

    if (listener >= 0)
        close(listener);
    return jt_fail(-error, "cannot listen on %s: %s", address, cause_of(error));
}

unsigned jt_listener_port(int listener)
{
    union endpoint endpoint = {.v6 = {0}};
    socklen_t size = sizeof endpoint;

    return getsockname(listener, &endpoint.any, &size) ? 0 : ntohs(endpoint.v4.sin_port);
}

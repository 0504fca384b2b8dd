/* What a URL means for any meter: how it is reached, what it is called, and where it belongs. */
#include "common/internal.h"
#include "library/base/scope.h"
#include "library/base/text.h"

#include <stdio.h>
#include <unistd.h>

#define COMMON_OPTIONS "name+node+outlets+id+timeout"
#define USUAL_TIMEOUT_NS (3 * JT_SECOND)
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:"

enum {
    LONGEST_NAME = 56
};

/* "a+b" as "a, b". */
static const char *in_words(struct jt_arena *arena, const char *list)
{
    const char *words = "";

    for (char *rest = jt_arena_copy(arena, list); rest;)
        words = jt_text_join(arena, words, ", ", strsep(&rest, "+"));
    return words;
}

static int check_keys(struct jt_device *device)
{
    const struct jt_driver *driver = device->driver;
    struct jt_remote *remote = &device->remote;
    const char *known = jt_arena_print(
        &remote->arena, COMMON_OPTIONS "%s%s%s%s", driver->shortest_period_ns ? "+period" : "",
        driver->uses_link && jt_equal(remote->url.transport, "serial") ? "+baud" : "",
        driver->options ? "+" : "", driver->options ? driver->options : "");

    if (!known)
        return jt_fail_memory();
    for (size_t i = 0; i < remote->url.option_count; i++) {
        if (jt_list_has(known, remote->url.options[i].key))
            continue;
        /* It may be the rest of a password. */
        if (strchr(remote->url.raw_path, ' '))
            return jt_fail(-EINVAL, "in an argument, write '%%3F' for '?'; the options are %s",
                           in_words(&remote->arena, known));
        return jt_fail(-EINVAL, "no option named '%.40s'; there are %s", remote->url.options[i].key,
                       in_words(&remote->arena, known));
    }
    return 0;
}

static int choose_transport(struct jt_device *device)
{
    const struct jt_driver *driver = device->driver;
    struct jt_url *url = &device->remote.url;
    const char *transports = driver->transports ? driver->transports : "";

    if (*url->transport && !jt_list_has(transports, url->transport))
        return jt_fail(-EINVAL, "it cannot be reached by '%.40s'%s%s", url->transport,
                       *transports ? ", only by " : "",
                       in_words(&device->remote.arena, transports));
    if (!*url->transport && driver->uses_link)
        url->transport = jt_link_usual_transport(url, driver);
    else if (!*url->transport)
        url->transport = jt_arena_print(&device->remote.arena, "%.*s",
                                        (int)strcspn(transports, "+"), transports);
    return url->transport ? 0 : jt_fail_memory();
}

/* The host as it was typed, or the last part of the device's or program's path. */
static const char *usual_name(struct jt_arena *arena, const struct jt_url *url)
{
    size_t length = strcspn(url->raw_path, " ");
    const char *slash = memrchr(url->raw_path, '/', length);
    const char *file = slash ? slash + 1 : url->raw_path;

    if (*url->host)
        return url->port ? jt_arena_print(arena, "%s:%u", url->host, url->port) : url->host;
    length -= (size_t)(file - url->raw_path);
    return length ? jt_arena_print(arena, "%.*s", (int)length, file) : url->scheme;
}

static bool is_loopback(const char *host)
{
    return jt_equal(host, "localhost") || jt_equal(host, "::1") || jt_after(host, "127.");
}

/* Such as a BMC's USB interface, which has the same address in every machine. */
static bool is_link_local(const char *host)
{
    return jt_after(host, "169.254.") || jt_after(host, "fe80:");
}

/*
 * Equal on all nodes that see this meter. What may be this node's alone has the node's name,
 * unless it has told its `serial`. It is public, so a program goes by the meter's name: its
 * arguments may hold a password, which could be guessed from any hash of them.
 */
static const char *identity_of(struct jt_device *device, struct jt_arena *arena, const char *serial)
{
    const struct jt_url *url = &device->remote.url;
    const char *given = jt_url_option(url, "id");
    char node[256] = "";

    if (given)
        return jt_arena_print(arena, "id:%s", given);
    if (!*url->host || is_loopback(url->host) || is_link_local(url->host) || device->is_node) {
        node[0] = '@';
        if (serial && !is_link_local(url->host))
            snprintf(node + 1, sizeof node - 1, "%s", serial);
        else
            gethostname(node + 1, sizeof node - 2);
    }
    if (*url->host)
        return jt_arena_print(arena, "%s:%u%s%s", url->host, url->port, url->path, node);
    if (jt_equal(url->transport, "pipe"))
        return jt_arena_print(arena, "%s:%s%s", url->scheme, device->name, node);
    /* `serve` takes a leading slash to mean that only root may be able to reconnect. */
    if (jt_after(url->path, "/dev/"))
        return jt_arena_print(arena, "%s%s", url->path, node);
    return jt_arena_print(arena, "%s:%s%s", url->scheme, url->path, node);
}

void jt_remote_identify(struct jt_remote *remote, const char *serial)
{
    struct jt_device *device = jt_device_of(remote);

    if (!serial[strspn(serial, "0fF-")])
        return;
    JT_HOLD(&device->lock);

    const char *identity = device->settled ? NULL : identity_of(device, &device->arena, serial);

    if (identity)
        device->identity = identity;
}

static int place(struct jt_device *device)
{
    const struct jt_url *url = &device->remote.url;
    const char *name = jt_url_option(url, "name"), *node = jt_url_option(url, "node");
    const char *outlets = jt_url_option(url, "outlets");

    if (name && (name[strspn(name, NAME_LETTERS)] || strlen(name) > LONGEST_NAME))
        return jt_fail(-EINVAL, "a name has up to %d letters, digits and '.-_:'", LONGEST_NAME);
    device->name = name ? name : usual_name(&device->remote.arena, url);
    device->is_node = device->driver->is_node && !name && !node;
    device->feeds = node && !jt_equal(node, "none") ? node : NULL;
    device->outlets = outlets ? outlets : device->driver->outlets;
    /* Each of a BMC's other sensors would cost a request, and delay those that count. */
    if (!outlets && (device->outlets || device->driver->is_node) && device->feeds &&
        !jt_equal(device->feeds, "all"))
        device->outlets = device->feeds;
    return device->name ? 0 : jt_fail_memory();
}

int jt_device_configure(struct jt_device *device, const char *text)
{
    const struct jt_driver *driver = device->driver;
    struct jt_remote *remote = &device->remote;
    struct jt_url *url = &remote->url;

    remote->period_ns = driver->period_ns ? driver->period_ns : JT_SECOND;
    remote->timeout_ns = driver->timeout_ns ? driver->timeout_ns : USUAL_TIMEOUT_NS;
    if (!text)
        return jt_fail(-EINVAL, "a meter is named by a URL%s%s",
                       driver->example ? ", such as " : "", driver->example ? driver->example : "");
    if (jt_url_parse(url, &remote->arena, text) || choose_transport(device) || check_keys(device) ||
        place(device) ||
        jt_url_time(url, "period", driver->shortest_period_ns, 3600 * JT_SECOND,
                    &remote->period_ns) ||
        jt_url_time(url, "timeout", 100 * JT_MILLISECOND, JT_LONGEST_TIMEOUT_NS,
                    &remote->timeout_ns))
        return -EINVAL;
    if (!url->port)
        url->port = driver->port;
    if (driver->uses_link && jt_link_configure(&device->link, driver))
        return -EINVAL;
    device->identity = identity_of(device, &remote->arena, NULL);
    if (!device->identity)
        return jt_fail_memory();
    return driver->configure ? driver->configure(remote) : 0;
}

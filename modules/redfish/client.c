#include "redfish/client.h"

#include "common/password.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LARGEST_REPLY = 4 << 20,
    MOST_REDIRECTS = 3,
    MOST_DOUBTS = 2,
    PIN_LENGTH = 44
};

struct reply {
    long code;
    char *body; /* to be freed */
    size_t length;
    char location[JT_LINK_SIZE];
    char token[JT_LINK_SIZE];
};

static int configure_trust(struct jt_redfish_client *client, struct jt_remote *remote)
{
    const char *verify = jt_url_option(&remote->url, "verify");
    const char *pin = jt_url_option(&remote->url, "pin");
    const char *authority = jt_url_option(&remote->url, "ca");

    if ((verify || pin || authority) && !jt_equal(remote->url.transport, "https"))
        return jt_fail(-EINVAL, "ca=, pin= and verify= need TLS: leave out '+http'");
    if (verify && !jt_equal(verify, "yes") && !jt_equal(verify, "no"))
        return jt_fail(-EINVAL, "verify= must be yes or no");
    if (!!verify + !!pin + !!authority > 1)
        return jt_fail(-EINVAL, "give only one of ca=, pin= and verify=");
    if (pin && (strlen(pin) != PIN_LENGTH || pin[PIN_LENGTH - 1] != '='))
        return jt_fail(-EINVAL, "pin= must be the SHA-256 of the BMC's public key, in Base64");
    if (authority && access(authority, R_OK) < 0)
        return jt_fail_reading(-errno, authority);
    client->pin = pin ? jt_arena_print(&remote->arena, "sha256//%s", pin) : NULL;
    client->verifies = !pin && !(verify && jt_equal(verify, "no"));
    return 0;
}

int jt_redfish_configure(struct jt_redfish_client *client, struct jt_remote *remote)
{
    const struct jt_url *url = &remote->url;
    unsigned usual_port = jt_equal(url->transport, "https") ? 443 : 80;
    int status = configure_trust(client, remote);

    if (status < 0)
        return status;
    if (!*url->host)
        return jt_fail(-EINVAL, "the URL needs the BMC's address: redfish://USER@HOST");
    if (!*url->user && jt_url_option(url, "password-file"))
        return jt_fail(-EINVAL, "the password needs its user: redfish://USER@HOST");
    if (*url->user)
        status = jt_remote_passwords(remote, JT_REDFISH_PASSWORD, &client->password, NULL, NULL);
    if (status < 0)
        return status;
    client->remote = remote;
    client->origin =
        jt_arena_print(&remote->arena, strchr(url->host, ':') ? "%s://[%s]:%u" : "%s://%s:%u",
                       url->transport, url->host, url->port ? url->port : usual_port);
    /* Here, as older versions are not safe for two meters' threads to start at once. */
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return jt_fail(-ENOTSUP, "libcurl cannot start");
    return remote->arena.exhausted ? jt_fail_memory() : 0;
}

/* ---- One exchange ---------------------------------------------------------------------------- */

static size_t take_body(const char *bytes, size_t one, size_t count, void *context)
{
    struct reply *reply = context;
    size_t length = reply->length + one * count;
    char *body = length <= LARGEST_REPLY ? realloc(reply->body, length + 1) : NULL;

    if (!body)
        return 0;
    memcpy(body + reply->length, bytes, one * count);
    reply->body = body;
    reply->length = length;
    return count;
}

static size_t take_header(const char *line, size_t one, size_t count, void *context)
{
    struct reply *reply = context;

    jt_redfish_header(reply->location, "location:", line, one * count);
    jt_redfish_header(reply->token, "x-auth-token:", line, one * count);
    return count;
}

static int give_up_if_closing(void *remote, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                              curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    return jt_remote_is_closing(remote);
}

static int refuse(CURLcode code)
{
    switch (code) {
    case CURLE_WRITE_ERROR:
        return jt_fail(-EMSGSIZE, "a reply is larger than %d MiB", LARGEST_REPLY >> 20);
    case CURLE_OPERATION_TIMEDOUT:
        return jt_fail(-ETIMEDOUT, "no answer in time");
    case CURLE_SSL_PINNEDPUBKEYNOTMATCH:
        return jt_fail(-EPERM, "its public key is not the one in pin=");
    default:
        /* Two names for one code since libcurl 7.62. */
        if (code == CURLE_SSL_CACERT || code == CURLE_PEER_FAILED_VERIFICATION)
            return jt_fail(-EPERM, "its certificate cannot be verified: add ca=FILE or pin=HASH to "
                                   "the URL, or verify=no");
        return jt_fail(-EIO, "%s", curl_easy_strerror(code));
    }
}

static struct curl_slist *make_headers(const char *token, bool has_body)
{
    char authorization[JT_LINK_SIZE + sizeof "X-Auth-Token: "];
    /* libcurl leaves out a header that has no value. */
    const char *lines[] = {"Accept: application/json", "OData-Version: 4.0", authorization,
                           has_body ? "Content-Type: application/json" : "Content-Type:"};
    struct curl_slist *headers = NULL;

    snprintf(authorization, sizeof authorization, "X-Auth-Token:%s%s", *token ? " " : "", token);
    for (size_t i = 0; i < JT_COUNT(lines); i++) {
        struct curl_slist *longer = curl_slist_append(headers, lines[i]);

        if (!longer) {
            curl_slist_free_all(headers);
            return NULL;
        }
        headers = longer;
    }
    return headers;
}

/* Every request passes here, and is addressed to the origin whatever the link says. */
static int exchange(struct jt_redfish_client *client, const char *method, const char *link,
                    const char *body, struct reply *reply)
{
    const char *path = jt_redfish_path(client->origin, link);
    CURL *curl = client->curl;
    char *url;

    if (!path)
        return jt_fail(-ENOENT, "it links to another host, which is not followed");
    if (asprintf(&url, "%s%s", client->origin, path) < 0)
        return jt_fail_memory();

    struct curl_slist *headers = make_headers(client->token, body);
    CURLcode code = headers ? curl_easy_setopt(curl, CURLOPT_URL, url) : CURLE_OUT_OF_MEMORY;

    free(reply->body);
    *reply = (struct reply){0};
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(curl, CURLOPT_HTTPGET, (long)!body);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, reply);
    /* Cutting a login or logout short would leave a session open. */
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!jt_equal(method, "GET"));
    if (code == CURLE_OK)
        code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->code);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, NULL);
    curl_slist_free_all(headers);
    free(url);
    if (code == CURLE_OK)
        jt_remote_note_answer(client->remote);
    return code == CURLE_OK ? 0 : refuse(code);
}

static int request(struct jt_redfish_client *client, const char *method, const char *link,
                   const char *body, struct reply *reply)
{
    int status = exchange(client, method, link, body, reply);

    for (int i = 0; i < MOST_REDIRECTS && status == 0 && reply->code / 100 == 3; i++)
        status = exchange(client, method, reply->location, body, reply);
    return status;
}

static json_t *parse(const struct reply *reply)
{
    return jt_redfish_parse(reply->body, reply->length);
}

/* Not the password's fault, though some BMCs give the same code for both. */
static bool is_busy(const struct reply *reply)
{
    static const char *const messages[] = {"CreateLimitReachedForResource", "SessionLimitExceeded",
                                           "ServiceTemporarilyUnavailable", "ResourceExhaustion"};

    for (size_t i = 0; i < JT_COUNT(messages) && reply->code >= 400 && reply->body; i++)
        if (memmem(reply->body, reply->length, messages[i], strlen(messages[i])))
            return true;
    return reply->code == 429 || reply->code == 503;
}

static int fail_as_busy(const struct reply *reply)
{
    return jt_fail(JT_BUSY, "it is busy, or has no session to spare (HTTP %ld)", reply->code);
}

/* ---- The session ----------------------------------------------------------------------------- */

static void keep_session(struct jt_redfish_client *client, const struct reply *reply)
{
    json_auto_t *session = parse(reply);
    const char *link = *reply->location ? reply->location : jt_json_text(session, "@odata.id");
    const char *path = jt_redfish_path(client->origin, link);

    /* Some BMCs name themselves differently in Location. */
    if (!path)
        path = jt_json_text(session, "@odata.id");
    memcpy(client->token, reply->token, sizeof client->token);
    /* Nothing but a session is ever deleted. */
    snprintf(client->session, sizeof client->session, "%s",
             jt_redfish_is_session(path) ? path : "");
}

/* A BMC may meet a wrong password with silence or an odd code, and still count it. */
static int doubt(struct jt_redfish_client *client, int status)
{
    long sent = 0;

    curl_easy_getinfo(client->curl, CURLINFO_REQUEST_SIZE, &sent);
    if (client->accepted || sent == 0 || status == JT_BUSY || ++client->doubts < MOST_DOUBTS)
        return status;
    return jt_fail(JT_REJECTED, "%d logins got no clear answer", MOST_DOUBTS);
}

static int log_in(struct jt_redfish_client *client)
{
    const char *user = client->remote->url.user;
    json_auto_t *login = json_pack("{s:s, s:s}", "UserName", user, "Password", client->password);
    char *body = login ? json_dumps(login, JSON_COMPACT) : NULL;
    struct reply reply = {0};

    if (!body)
        return jt_fail(JT_REJECTED, "the user and password must be UTF-8");
    *client->token = *client->session = '\0';

    int status = request(client, "POST", client->sessions, body, &reply);

    if (reply.code / 100 == 2 && *reply.token) {
        client->accepted = true;
        keep_session(client, &reply);
    } else if (is_busy(&reply)) {
        status = fail_as_busy(&reply);
    } else if (reply.code == 400 || reply.code == 401 || reply.code == 403) {
        status = jt_fail(JT_REJECTED, "the login was rejected (HTTP %ld)", reply.code);
    } else if (reply.code / 100 == 2 || reply.code == 404 || reply.code == 405 ||
               reply.code == 501) {
        client->uses_basic = true;
    } else {
        status = doubt(client,
                       status ? status : jt_fail(-EIO, "the login failed (HTTP %ld)", reply.code));
    }
    free(reply.body);
    free(body);
    return status;
}

/* The root needs no login. It says who the BMC is, and where to log in. */
static int read_root(struct jt_redfish_client *client)
{
    struct reply reply = {0};
    int status = request(client, "GET", JT_REDFISH_ROOT, NULL, &reply);
    json_auto_t *root = parse(&reply);
    const char *link = jt_json_text(root, "Links/Sessions/@odata.id");

    jt_remote_identify(client->remote, jt_json_text(root, "UUID"));
    if (status == 0 && is_busy(&reply))
        status = fail_as_busy(&reply);
    if (status == 0)
        snprintf(client->sessions, sizeof client->sessions, "%s",
                 *link ? link : JT_REDFISH_ROOT "SessionService/Sessions");
    free(reply.body);
    return status;
}

static bool set_up(struct jt_redfish_client *client)
{
    CURL *curl = client->curl;
    const char *authority = jt_url_option(&client->remote->url, "ca");
    long timeout_ms = (long)JT_MAX(client->remote->timeout_ns / JT_MILLISECOND, 1);

    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, give_up_if_closing);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client->remote);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "jouletap");
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, (long)client->verifies);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, client->verifies ? 2L : 0L);
    if (authority)
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    /* A proxy from the environment is another host. */
    return curl_easy_setopt(curl, CURLOPT_PROXY, "") == CURLE_OK &&
           (!authority || curl_easy_setopt(curl, CURLOPT_CAINFO, authority) == CURLE_OK) &&
           (!client->pin ||
            curl_easy_setopt(curl, CURLOPT_PINNEDPUBLICKEY, client->pin) == CURLE_OK);
}

int jt_redfish_open(struct jt_redfish_client *client)
{
    int status = 0;

    client->curl = curl_easy_init();
    if (!client->curl || !set_up(client))
        return jt_fail(-ENOTSUP, "libcurl cannot be set up as the URL asks");
    if (!*client->sessions)
        status = read_root(client);
    if (status == 0 && client->password && !*client->token && !client->uses_basic)
        status = log_in(client);
    if (client->uses_basic) {
        curl_easy_setopt(client->curl, CURLOPT_USERNAME, client->remote->url.user);
        curl_easy_setopt(client->curl, CURLOPT_PASSWORD, client->password);
    }
    return status;
}

/* A session that cannot be ended is used again: BMCs allow only a few. */
void jt_redfish_close(struct jt_redfish_client *client)
{
    struct reply reply = {0};

    if (client->curl && *client->session &&
        request(client, "DELETE", client->session, NULL, &reply) == 0 && reply.code < 500)
        *client->token = *client->session = '\0';
    free(reply.body);
    curl_easy_cleanup(client->curl);
    client->curl = NULL;
}

static int interpret(const struct jt_redfish_client *client, const char *link,
                     const struct reply *reply, json_t **resource)
{
    if (is_busy(reply))
        return fail_as_busy(reply);
    if (reply->code == 401 && !client->password)
        return jt_fail(JT_REJECTED, "it needs a login: redfish://USER@HOST");
    if (reply->code == 401 || (reply->code == 403 && client->uses_basic && !client->accepted))
        return jt_fail(JT_REJECTED, "the login was rejected (HTTP %ld)", reply->code);
    if (reply->code != 200) {
        bool lacks = reply->code == 501 || reply->code / 100 == 4;

        return jt_fail(lacks ? -ENOENT : -EIO, "%.200s gives HTTP %ld", link, reply->code);
    }
    *resource = parse(reply);
    return *resource ? 0 : jt_fail(-EPROTO, "%.200s is not a JSON object", link);
}

int jt_redfish_get(struct jt_redfish_client *client, const char *link, json_t **resource)
{
    *resource = NULL;
    if (client->rejected)
        return jt_fail(JT_REJECTED, "the login was rejected");

    struct reply reply = {0};
    int status = request(client, "GET", link, NULL, &reply);

    if (status == 0 && reply.code == 401 && *client->token) { /* the session has expired */
        status = log_in(client);
        if (status == 0 && client->uses_basic)
            status = jt_fail(-EIO, "it no longer has sessions");
        if (status == 0)
            status = request(client, "GET", link, NULL, &reply);
    }
    if (status == 0)
        status = interpret(client, link, &reply, resource);
    /* With Basic authentication each request is a login, though the root lets anyone in. */
    if (client->uses_basic && (reply.code == 200 || reply.code == 404))
        client->accepted |= !jt_equal(link, JT_REDFISH_ROOT);
    else if (client->uses_basic && status != JT_REJECTED)
        status = doubt(client, status);
    client->rejected = status == JT_REJECTED;
    free(reply.body);
    return status;
}

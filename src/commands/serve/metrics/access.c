#include "commands/serve/metrics/access.h"

#include "commands/serve/metrics/listener.h"
#include "library/base/error.h"
#include "library/base/secret.h"
#include "library/base/sysroot.h"

#include <errno.h>

#define BLANKS " \t\r\n"

enum {
    LARGEST_FILE = 1 << 16,
    SHORTEST_TOKEN = 16, /* nothing limits how fast a client may guess */
    LONGEST_TOKEN = 1024,
};

static int read_tls(struct jt_http_access *access, struct jt_arena *arena,
                    const struct jt_listen_options *listening)
{
    char *certificate = jt_arena_alloc(arena, LARGEST_FILE);
    char *key = jt_arena_alloc(arena, LARGEST_FILE);

    if (!certificate || !key)
        return jt_fail_memory();

    int status = jt_path_text(certificate, LARGEST_FILE, "", "%s", listening->certificate_file);

    if (status < 0)
        return jt_fail(status, "cannot read the --tls-cert: %s", jt_status_text(status));
    access->certificate = certificate;
    access->key = key;
    /* The two may be one file, which is then read a second time as a secret. */
    return jt_secret_read(key, LARGEST_FILE, listening->key_file, "--tls-key");
}

static int read_token(struct jt_http_access *access, struct jt_arena *arena, const char *path)
{
    char *text = jt_arena_alloc(arena, LARGEST_FILE);
    int status = text ? jt_secret_read(text, LARGEST_FILE, path, "--token-file") : jt_fail_memory();

    if (!text || status < 0)
        return status;

    /* Prometheus, too, drops the blanks around the content of its credentials_file. */
    char *token = text + strspn(text, BLANKS);
    size_t length = 0;

    while (token[length] > ' ' && token[length] <= '~')
        length++;
    if (length < SHORTEST_TOKEN || length > LONGEST_TOKEN ||
        token[length + strspn(token + length, BLANKS)])
        return jt_fail(-EBADMSG,
                       "the --token-file must hold one word of %d to %d ASCII characters; "
                       "'openssl rand -hex 32' makes one",
                       SHORTEST_TOKEN, LONGEST_TOKEN);
    token[length] = '\0';
    access->token = token;
    return 0;
}

int jt_access_read(struct jt_http_access *access, struct jt_arena *arena,
                   const struct jt_listen_options *listening)
{
    int local = jt_listener_is_local(listening->address);

    *access = (struct jt_http_access){0};
    if (local < 0)
        return local;
    if (!listening->certificate_file != !listening->key_file)
        return jt_fail(-EINVAL, "--tls-cert and --tls-key need each other");
    if (listening->token_file && !listening->key_file && !local)
        return jt_fail(-EINVAL,
                       "the token would cross the network in the clear to %s: add "
                       "--tls-cert and --tls-key, or listen on 127.0.0.1",
                       listening->address);

    int status = listening->key_file ? read_tls(access, arena, listening) : 0;

    return status == 0 && listening->token_file ? read_token(access, arena, listening->token_file)
                                                : status;
}

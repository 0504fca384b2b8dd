/* Who may scrape, and whether others can listen in. */
#ifndef JT_SERVE_METRICS_ACCESS_H
#define JT_SERVE_METRICS_ACCESS_H

#include "commands/serve/metrics/http.h"
#include "library/base/arena.h"

/* What the operator gave. All but the address may be NULL. */
struct jt_listen_options {
    const char *address;
    const char *certificate_file, *key_file, *token_file;
};

/* Reads the files. -EINVAL is a mistake in what was given. No message quotes a secret. */
int jt_access_read(struct jt_http_access *access, struct jt_arena *arena,
                   const struct jt_listen_options *listening);

#endif

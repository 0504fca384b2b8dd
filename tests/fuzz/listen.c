/* The options of `serve --listen`. No socket is ever made. */
#include "commands/serve/metrics/access.h"
#include "commands/serve/metrics/listener.h"
#include "fuzz.h"
#include "library/base/util.h"

/* As the address, and as the file that holds its token. */
FUZZ_TARGET(listen)
{
    const struct jt_listen_options listening = {"127.0.0.1:0", .token_file = fuzz_file(input)};
    struct jt_http_access access;
    int local = jt_listener_is_local(input->text);

    if (local < 0)
        fuzz_require(*jtap_last_error());
    /* A token may go to a local address in the clear. */
    if (local > 0)
        fuzz_require(jt_after(input->text, "127.") || jt_after(input->text, "localhost:") ||
                     input->text[strspn(input->text, "[0:.1")] == ']');
    if (jt_access_read(&access, input->arena, &listening) == 0)
        fuzz_require(*access.token && !strpbrk(access.token, " \r\n"));
}

#include "output/destination.h"

#include "library/base/error.h"
#include "library/base/file.h"
#include "library/base/memory_stream.h"

#include <jouletap/jouletap.h>

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static int begin(struct jt_destination *destination, struct jt_claim claim)
{
    *destination = (struct jt_destination){.fd = claim.fd, .claim = claim};
    destination->stream = jt_memory_stream(&destination->bytes, &destination->size);
    if (destination->stream)
        return 0;
    jt_claim_free(&destination->claim);
    return jt_fail_memory();
}

int jt_destination_claim(struct jt_destination *destination, struct jt_claim wanted)
{
    /* Where both are to be kept there is nothing to refuse, and the name is chosen at the end. */
    int status = wanted.if_refused == JT_KEEP_BOTH ? 0 : jt_claim_check(&wanted);

    if (status == 0)
        return begin(destination, wanted);
    jt_claim_free(&wanted);
    return status;
}

int jt_destination_standard(struct jt_destination *destination, int fd)
{
    const char *name = fd == STDOUT_FILENO ? "standard output" : "standard error";

    return begin(destination, (struct jt_claim){.name = name, .fd = fd, .is_stream = true});
}

struct jt_page jt_destination_page(struct jt_destination *destination, struct jt_arena *arena)
{
    destination->arena = arena;
    return jt_page_for(destination->fd, destination->stream, arena);
}

static int deliver(struct jt_destination *destination)
{
    struct jt_claim *claim = &destination->claim;
    const char *asked = claim->name;

    /* Text with pieces missing might lack a caveat. */
    if (fflush(destination->stream) != 0 || ferror(destination->stream) ||
        (destination->arena && destination->arena->exhausted))
        return jt_cannot_write(asked, -ENOMEM, NULL);
    /* It is too late to refuse: the result may have taken hours. */
    if (claim->if_refused == JT_FAIL)
        claim->if_refused = JT_KEEP_BOTH;

    int status = jt_claim_take(claim);

    if (status < 0)
        return status;
    status = jt_claim_rewrite(claim, destination->bytes, destination->size);
    if (status == 0)
        status = jt_claim_close(claim, true);
    if (status < 0)
        return jt_cannot_write(claim->name, status, NULL);
    if (claim->name != asked)
        return jt_fail(-EEXIST,
                       "%.200s is in use or holds something else, so the result is in %.200s",
                       asked, claim->name);
    return 0;
}

int jt_destination_commit(struct jt_destination *destination)
{
    int status = destination->stream ? deliver(destination) : 0;

    jt_destination_discard(destination);
    return status;
}

void jt_destination_discard(struct jt_destination *destination)
{
    if (!destination->stream)
        return;
    fclose(destination->stream);
    free(destination->bytes);
    jt_claim_free(&destination->claim);
    *destination = (struct jt_destination){0};
}

/* Needs no memory. */
static void report_plainly(const char *message)
{
    char line[1024];
    size_t length = (size_t)snprintf(line, sizeof line, "jouletap: %.1000s\n", message);

    for (size_t i = 0; i < length - 1; i++)
        if (line[i] < ' ' || line[i] > '~')
            line[i] = '?';
    jt_write_all(STDERR_FILENO, line, length);
}

void jt_report_failure(void)
{
    JT_SCRATCH(arena);
    struct jt_destination out;
    char message[512];

    snprintf(message, sizeof message, "%s", jtap_last_error());

    int status = jt_destination_standard(&out, STDERR_FILENO);

    if (status == 0) {
        struct jt_page page = jt_destination_page(&out, &arena);

        jt_print(&page, JT_BAD, "jouletap:");
        jt_print(&page, JT_PLAIN, " %s\n", message);
        status = jt_destination_commit(&out);
    }
    if (status == -ENOMEM)
        report_plainly(message);
}

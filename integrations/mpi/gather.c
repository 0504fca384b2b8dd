#include "gather.h"

#include "library/base/clock.h"
#include "pmpi.h"

#include <errno.h>
#include <limits.h>

/* A large message moves only while MPI is called, so a rank sleeps for a small part of its wait. */
#define NAP_FRACTION 16
#define LONGEST_NAP_NS JT_MILLISECOND

static int finish(int result, MPI_Request *request, int64_t patience_ns)
{
    int64_t began_ns = jt_now(NULL);

    for (int done = false; result == MPI_SUCCESS;) {
        result = PMPI(Test)(request, &done, MPI_STATUS_IGNORE);
        if (done && result == MPI_SUCCESS)
            return 0;

        int64_t waited_ns = jt_now(NULL) - began_ns;
        struct timespec nap = jt_timespec(JT_MIN(waited_ns / NAP_FRACTION, LONGEST_NAP_NS));

        if (waited_ns > patience_ns)
            return -ETIMEDOUT;
        if (waited_ns > LONGEST_NAP_NS)
            nanosleep(&nap, NULL);
    }
    return -EIO;
}

int jt_barrier(int64_t patience_ns)
{
    MPI_Request request;

    return finish(PMPI(Ibarrier)(MPI_COMM_WORLD, &request), &request, patience_ns);
}

int jt_broadcast(void *bytes, size_t size, int64_t patience_ns)
{
    MPI_Request request;

    return finish(PMPI(Ibcast)(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD, &request), &request,
                  patience_ns);
}

/* Rank 0's. */
struct inbox {
    int *sizes, *offsets;
    unsigned char *bytes;
    struct jt_wire *wires;
};

static int make_room(struct inbox *inbox, size_t ranks, struct jt_arena *arena)
{
    int size = 0;

    for (size_t i = 0; i < ranks; i++) {
        inbox->offsets[i] = size;
        if (inbox->sizes[i] < 0 || __builtin_add_overflow(size, inbox->sizes[i], &size))
            return -ENOMEM;
    }
    inbox->bytes = jt_arena_alloc(arena, (size_t)size);
    inbox->wires = jt_arena_alloc(arena, ranks * sizeof *inbox->wires);
    if (!inbox->bytes || !inbox->wires)
        return -ENOMEM;
    for (size_t i = 0; i < ranks; i++)
        inbox->wires[i] = (struct jt_wire){.bytes = inbox->bytes + inbox->offsets[i],
                                           .size = (size_t)inbox->sizes[i]};
    return 0;
}

/* Has all ranks go on, or give up, as rank 0 does. */
static int agree(int status, int64_t patience_ns)
{
    static int verdict;

    verdict = status;
    status = jt_broadcast(&verdict, sizeof verdict, patience_ns);
    return status < 0 ? status : verdict;
}

int jt_gather(const struct jt_wire *own, struct jt_wire **all, struct jt_arena *arena,
              int64_t patience_ns)
{
    static int size;
    struct inbox inbox = {0};
    MPI_Request request;
    int rank = 0, ranks = 0;

    size = own->failed || own->at > INT_MAX ? 0 : (int)own->at;
    PMPI(Comm_rank)(MPI_COMM_WORLD, &rank);
    PMPI(Comm_size)(MPI_COMM_WORLD, &ranks);
    if (rank == 0 && (inbox.sizes = jt_arena_alloc(arena, 2 * (size_t)ranks * sizeof(int))))
        inbox.offsets = inbox.sizes + ranks;

    int status = agree(inbox.sizes ? 0 : -ENOMEM, patience_ns);

    if (status == 0)
        status = finish(
            PMPI(Igather)(&size, 1, MPI_INT, inbox.sizes, 1, MPI_INT, 0, MPI_COMM_WORLD, &request),
            &request, patience_ns);
    if (status == 0)
        status = agree(inbox.sizes ? make_room(&inbox, (size_t)ranks, arena) : 0, patience_ns);
    if (status == 0)
        status = finish(PMPI(Igatherv)(own->bytes, size, MPI_BYTE, inbox.bytes, inbox.sizes,
                                       inbox.offsets, MPI_BYTE, 0, MPI_COMM_WORLD, &request),
                        &request, patience_ns);
    *all = status == 0 ? inbox.wires : NULL;
    return status;
}

#include "job.h"

#include "follow.h"
#include "gather.h"
#include "intercept.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/scope.h"
#include "library/base/text.h"
#include "membership.h"
#include "pmpi.h"
#include "pvars.h"
#include "report.h"

#include <jouletap/mpi.h>

#include <stdlib.h>

#define WAIT_VARIABLE "JOULETAP_MPI_WAIT"
#define DEFAULT_WAIT_SECONDS 300
#define LONGEST_WAIT_SECONDS 1e6

#ifdef OPEN_MPI
const char *const jt_mpi_own_libraries[] = {JT_MPI_LIBRARY, "libmpi_mpifh.so",
                                            "libmpi_usempif08.so", NULL};
#elif defined(MPICH_NUMVERSION)
const char *const jt_mpi_own_libraries[] = {JT_MPI_LIBRARY, "libmpifort.so", "libmpichfort.so",
                                            NULL};
#else
const char *const jt_mpi_own_libraries[] = {JT_MPI_LIBRARY, NULL};
#endif

static struct {
    enum {
        NOT_STARTED,
        STARTING,
        RUNNING,
        OVER,
    } stage;
    int rank, ranks;
    int64_t patience_ns;
    struct jt_arena arena;
} job;

/* ---- Starting ------------------------------------------------------------------------------- */

/* Under another MPI, the handles that this library passes would crash the program. */
static bool is_our_mpi(void)
{
    const char *flavour = jt_mpi_identify();

    if (flavour && jt_equal(flavour, JT_MPI_FLAVOUR))
        return true;
    if (!jt_is_first_rank())
        return false;
    if (flavour)
        jt_say("this program's MPI needs libjouletap-mpi-%s, so there will be no total", flavour);
    else
        jt_say("no libjouletap-mpi fits this program's MPI, so there will be no total: put "
               "'jouletap run -o FOLDER' before each rank instead");
    return false;
}

static int64_t read_patience(void)
{
    const char *text = secure_getenv(WAIT_VARIABLE);
    double seconds = DEFAULT_WAIT_SECONDS;
    bool is_time = !text || !*text || jt_parse_time(text, true, &seconds);

    if (is_time && seconds > 0 && seconds <= LONGEST_WAIT_SECONDS)
        return (int64_t)(seconds * 1e9);
    if (job.rank == 0)
        jt_say(WAIT_VARIABLE " must be a time such as '90s', not '%.100s'; taking %ds", text,
               DEFAULT_WAIT_SECONDS);
    return DEFAULT_WAIT_SECONDS * JT_SECOND;
}

void jt_job_before_init(void)
{
    if (job.stage != NOT_STARTED)
        return;
    job.stage = is_our_mpi() ? STARTING : OVER;
    if (job.stage == OVER)
        return;
    jt_membership_begin();
    jtap_region_begin("MPI_Init");
}

void jt_job_after_init(void)
{
    int initialized = false;

    if (job.stage != STARTING)
        return;
    jtap_region_end("MPI_Init");
    PMPI(Initialized)(&initialized);
    job.stage = initialized ? RUNNING : OVER;
    if (!initialized)
        return;
    PMPI(Comm_rank)(MPI_COMM_WORLD, &job.rank);
    PMPI(Comm_size)(MPI_COMM_WORLD, &job.ranks);
    job.patience_ns = read_patience();
    jt_pvars_allow();
    jt_follow_begin(&job.arena);
}

/* ---- The total so far ----------------------------------------------------------------------- */

struct verdict {
    int status;
    struct jtap_energy total;
};

static struct verdict add_totals(const struct jt_wire *wires)
{
    JT_FINALLY(jt_merge_close) struct jt_merge sum = {0};
    struct verdict verdict = {.status = jt_add_ranks(&sum, wires, (size_t)job.ranks)};

    verdict.total = sum.summary.total.energy;
    verdict.total.channel = NULL;
    return verdict;
}

static int share_total(struct verdict *verdict)
{
    JT_SCRATCH(arena);
    struct jt_rank_label label;
    struct jt_summary result = {0};
    struct jt_wire own = {0}, *all = NULL;
    /* So that all nodes are read at the same time. */
    int status = jt_barrier(JT_FOR_EVER);

    jt_membership_so_far(&label, &result, &arena);
    jt_wire_rank(&own, &label, &result);
    if (status == 0)
        status = jt_gather(&own, &all, &arena, JT_FOR_EVER);
    if (all)
        *verdict = add_totals(all);
    if (status == 0)
        status = jt_broadcast(verdict, sizeof *verdict, JT_FOR_EVER);
    free(own.bytes);
    return status < 0 ? status : verdict->status;
}

const struct jtap_energy *jtap_mpi_total(void)
{
    static struct verdict verdict;
    int status = -EINVAL;

    if (job.stage == RUNNING) {
        jt_mpi_depth++;
        status = share_total(&verdict);
        jt_mpi_depth--;
    }
    if (status == 0)
        return &verdict.total;
    errno = -status;
    return NULL;
}

/* ---- Ending --------------------------------------------------------------------------------- */

static void report_job(const struct jt_wire *wires)
{
    JT_FINALLY(jt_merge_close) struct jt_merge sum = {0};

    if (jt_add_ranks(&sum, wires, (size_t)job.ranks) == 0) {
        jt_follow_check(&sum.summary, &sum.arena);
        jt_report_job(&sum.summary, &sum.arena);
    } else {
        jt_say("there is no total: %s", jtap_last_error());
    }
}

/* What is known is still worth a line. */
static void report_last_word(const char *why)
{
    JT_SCRATCH(arena);
    struct jt_summary node;

    if (jt_membership_last_word(&node, &arena))
        jt_report_node(jt_or_empty(why), &node.total.energy);
}

static const char *why_not_gathered(int status)
{
    return status == -ETIMEDOUT
               ? "some ranks lack libjouletap-mpi, or need a longer " WAIT_VARIABLE
               : jt_text(&job.arena, "gathering failed: %s", jt_status_text(status));
}

static int await_all_ranks(void)
{
    jtap_region_begin("MPI_Finalize");

    int status = jt_barrier(job.patience_ns);

    jtap_region_end("MPI_Finalize");
    /* Again, so that no rank still has that region open. */
    return status < 0 ? status : jt_barrier(job.patience_ns);
}

void jt_job_before_finalize(void)
{
    static struct jt_wire own;
    struct jt_rank_label label;
    struct jt_summary followed = {0}, result = {0};
    struct jt_wire *all = NULL;

    if (job.stage != RUNNING)
        return;
    job.stage = OVER;
    jt_follow_end(&followed);
    jt_pvars_close();

    int status = await_all_ranks();

    if (status < 0)
        report_last_word(why_not_gathered(status));
    jt_membership_end(&label, &result, &job.arena);
    if (status == 0) {
        result.channels = followed.channels;
        result.channel_count = followed.channel_count;
        jt_wire_rank(&own, &label, &result);
        status = jt_gather(&own, &all, &job.arena, job.patience_ns);
        if (status < 0 && label.measures)
            jt_report_node(why_not_gathered(status), &result.total.energy);
    }
    if (all)
        report_job(all);
    if (status != -ETIMEDOUT) {
        free(own.bytes);
        jt_arena_free(&job.arena);
    }
}

void jt_job_before_abort(void)
{
    if (job.stage == RUNNING)
        report_last_word(jt_arena_print(&job.arena, "rank %d called MPI_Abort", job.rank));
}

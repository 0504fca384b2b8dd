/*
 * The source "mpit", for the program's own meters. An MPI library may itself read a meter, even to
 * answer for a variable, so the source refuses any thread that is inside MPI.
 */
#include "intercept.h"
#include "library/base/util.h"
#include "pvars.h"

#include <jouletap/source.h>

#include <errno.h>

static int mpit_list(struct jtap_probe *probe)
{
    if (jt_mpi_depth > 0)
        return probe->explain(probe, -EDEADLK, NULL, "it was asked for from inside an MPI call");
    jt_mpi_depth++;

    int count = jt_pvars_list(), status = 0;

    jt_mpi_depth--;
    if (count == -ENOTCONN)
        return probe->explain(probe, count, NULL, "MPI is not running: open it after MPI_Init()");
    if (count < 0)
        return probe->explain(probe, count, NULL, "MPI_T could not list its variables");
    if (count == 0)
        return probe->explain(probe, -ENOENT, NULL, "this MPI has no performance variables");
    for (int i = 0; i < count && status >= 0; i++) {
        struct jt_pvar *pvar = jt_pvar_at(i);

        status = probe->add_channel(
            probe, &(struct jtap_channel_spec){.size = sizeof(struct jtap_channel_spec),
                                               .name = jt_after(pvar->name, JT_PVAR_PREFIX),
                                               .label = pvar->description,
                                               .handle = pvar,
                                               .scale_den = pvar->counts_per_unit,
                                               .kind = pvar->kind,
                                               .scope = JTAP_SCOPE_PROCESS});
    }
    return status;
}

static void mpit_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    bool inside = jt_mpi_depth++ > 0;

    (void)probe;
    for (size_t i = 0; i < count; i++)
        readings[i].status =
            inside ? -EDEADLK : jt_pvar_read(readings[i].handle, &readings[i].value);
    jt_mpi_depth--;
}

JTAP_API const struct jtap_source jtap_module_mpit = {
    .size = sizeof(struct jtap_source),
    .abi = JTAP_SOURCE_ABI,
    .name = "mpit",
    .summary = "MPI_T's performance variables",
    .list = mpit_list,
    .read = mpit_read,
};

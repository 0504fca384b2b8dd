#include "library/session/launchers.h"

#include "library/base/ancestry.h"
#include "library/base/parse.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- Slurm ---------------------------------------------------------------------------------- */

const char *jt_variable_text(const char *variable)
{
    const char *text = variable ? secure_getenv(variable) : NULL;

    return text ? text : "";
}

int jt_variable_number(const char *variable)
{
    uint64_t number;
    const char *end = jt_parse_u64(jt_variable_text(variable), &number);

    return end && !*end && number <= INT_MAX ? (int)number : -1;
}

/* One node's entry in a list such as "4(x3),2". */
static int tasks_on_node(const char *list, int node)
{
    for (uint64_t tasks, repeats, before = 0; node >= 0 && (list = jt_parse_u64(list, &tasks));
         list = jt_after(list, ",")) {
        repeats = 1;
        if (jt_after(list, "(x")) {
            list = jt_parse_u64(list + 2, &repeats);
            if (!list || *list++ != ')')
                break;
        }
        if (repeats > (uint64_t)node - before)
            return tasks <= INT_MAX ? (int)tasks : 0;
        before += repeats;
    }
    return 0;
}

/* A batch script has no step, salloc's shell has a huge one, and `srun --pty` runs one shell. */
static bool complete_slurm(struct jt_launch *launch, struct jt_arena *arena)
{
    (void)arena;
    launch->job.node_list = jt_variable_text("SLURM_STEP_NODELIST");
    launch->job.local_ranks = tasks_on_node(jt_variable_text("SLURM_STEP_TASKS_PER_NODE"),
                                            jt_variable_number("SLURM_NODEID"));
    launch->node = jt_variable_text("SLURMD_NODENAME");
    return jt_variable_number("SLURM_STEP_ID") >= 0 && !*jt_variable_text("SLURM_PTY_PORT");
}

/* ---- Hydra, the launcher of MPICH ----------------------------------------------------------- */

/* No variable names the launch, but its proxy on each node is told where mpiexec listens. */
static bool complete_hydra(struct jt_launch *launch, struct jt_arena *arena)
{
    int pid = getppid();

    for (int i = 0; i < JT_MOST_ANCESTORS && pid > 1; i++, pid = jt_parent_process(pid)) {
        JT_SCRATCH(scratch);
        char **words = jt_process_words(&scratch, pid, "cmdline");

        if (!words || !strstr(*words, "pmi_proxy"))
            continue;
        launch->daemon = jt_arena_print(arena, "%d", pid);
        for (; words[1]; words++)
            if (jt_equal(*words, "--control-port"))
                launch->job.step = jt_arena_copy(arena, words[1]);
        break;
    }
    return true;
}

/* ---- torchrun ------------------------------------------------------------------------------- */

/* The folder of its logs is new at each launch, and stays when it restarts the ranks. */
static bool complete_torchrun(struct jt_launch *launch, struct jt_arena *arena)
{
    const char *attempt = strstr(launch->daemon, "/attempt_");

    launch->daemon =
        attempt ? jt_arena_print(arena, "%.*s", (int)(attempt - launch->daemon), launch->daemon)
                : "";
    if (jt_equal(launch->job.step, "none"))
        launch->job.step = "";
    return true;
}

/* ---- All of them ---------------------------------------------------------------------------- */

/*
 * A rank has the variables of every launcher above it, so the innermost come first: torchrun and
 * mpirun may be started by srun or Flux, and those two may imitate PALS and ALPS.
 *
 * PRRTE's variables are as 3.0 sets them, and Flux's as in flux-core's source. jsrun's source is
 * not public, so its variables are those that other programs read.
 */
const struct jt_launcher jt_launchers[] = {
    {.name = "torchrun",
     .variables = {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "GROUP_WORLD_SIZE",
                   "TORCHELASTIC_RUN_ID", "TORCHELASTIC_ERROR_FILE", "TORCHELASTIC_RUN_ID"},
     .complete = complete_torchrun,
     .programs = "torchrun torch.distributed.run torch.distributed.launch ",
     .reach = JT_REACH_THIS_NODE,
     .hosts = {.counts = "-nnodes PET_NNODES "},
     .runs_python = true},
    {.name = "openmpi",
     .variables = {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
                   "OMPI_MCA_orte_num_nodes", "PMIX_NAMESPACE", .daemon = "PMIX_SERVER_URI2"},
     .programs = "mpirun mpiexec orterun prterun oshrun shmemrun ",
     .reach = JT_REACH_ALLOCATION,
     .hosts = {.lists = "-H -host -add-host orte_default_dash_host prte_default_dash_host ",
               .files = "-hostfile -machinefile -default-hostfile -add-hostfile "
                        "orte_default_hostfile prte_default_hostfile ",
               .mappings = "-map-by -mapby rmaps_default_mapping_policy rmaps_base_mapping_policy ",
               .others = "-rf -rankfile -app -dvm -hnp orte_rankfile rmaps_rank_file_path "},
     .pairs = "-mca -gmca -omca -gomca -prtemca -pmixmca ",
     .valued = "-x -launch-agent ",
     .daemons = "orted prted "},
    {.name = "hydra",
     .variables = {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", .required = "MPI_LOCALNRANKS"},
     .complete = complete_hydra,
     .programs = "mpirun mpiexec ",
     .reach = JT_REACH_ALLOCATION,
     .hosts = {.lists = "-host -hosts -hostlist ",
               .files = "-f -hostfile -machinefile -machine HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE ",
               .others = "-configfile "},
     .pairs = "-env -genv ",
     .valued = "-launcher -launcher-exec -bootstrap -bootstrap-exec "},
    {.name = "prrte",
     .variables = {"PMIX_RANK", .step = "PMIX_NAMESPACE", .daemon = "PMIX_SERVER_URI2",
                   .required = "PRTE_LAUNCHED"},
     .programs = "prun ",
     .reach = JT_REACH_ANY_NODE},
    {.name = "jsrun",
     .variables = {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_SIZE",
                   .step = "PMIX_NAMESPACE"},
     .programs = "jsrun ",
     .reach = JT_REACH_ANY_NODE},
    {.name = "flux",
     .variables = {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", NULL, "FLUX_JOB_NNODES", "FLUX_JOB_ID",
                   .daemon = "FLUX_URI"},
     .programs =
         "flux/run flux/submit flux/bulksubmit flux-run.py flux-submit.py flux-bulksubmit.py ",
     .reach = JT_REACH_ANY_NODE,
     .valued = "-job-name -q -queue -B -bank "},
    {.name = "slurm",
     .variables = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", NULL, "SLURM_STEP_NUM_NODES",
                   .step = "SLURM_STEP_ID"},
     .complete = complete_slurm,
     .programs = "srun ",
     .reach = JT_REACH_SLURM,
     .valued = "-A -J -p -x -account -job-name -partition -qos -prolog -epilog -task-prolog "
               "-task-epilog "},
    {.name = "pals",
     .variables = {"PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE", .step = "PALS_APID"}},
    {.name = "alps",
     .variables = {"ALPS_APP_PE", .step = "ALPS_APP_ID"},
     .programs = "aprun ",
     .reach = JT_REACH_ANY_NODE},
    {0},
};

/* `flux run` ends as `flux-job attach`, which no longer shows what it runs. */
const struct jt_batch_system jt_batch_systems[] = {
    {"SLURM_JOB_ID", .programs = "sbatch "},
    {"PBS_JOBID", .hosts = {.files = "PBS_NODEFILE "}, .programs = "qsub "},
    {"LSB_JOBID", .hosts = {.lists = "LSB_MCPU_HOSTS "}, .programs = "bsub "},
    {"FLUX_ENCLOSING_ID", .hosts = {.others = "FLUX_URI "},
     .programs = "flux/batch flux/alloc flux-batch.py flux-alloc.py flux-job/attach "},
    {"COBALT_JOBID", .hosts = {.files = "COBALT_NODEFILE "}},
    {"JOB_ID", "SGE_ROOT", .hosts = {.files = "PE_HOSTFILE "}},
    {0},
};

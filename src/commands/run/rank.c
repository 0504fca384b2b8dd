#include "commands/run/rank.h"

#include "analysis/live_power.h"
#include "analysis/words.h"
#include "commands/common/child.h"
#include "commands/common/earlier_jobs.h"
#include "commands/common/hand_in.h"
#include "commands/common/limits/lease.h"
#include "commands/common/meter_options.h"
#include "commands/common/region_options.h"
#include "commands/common/targets.h"
#include "commands/run/keeper_process.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/meter/observer.h"
#include "output/cost.h"
#include "output/destination.h"
#include "output/formats.h"
#include "output/kernels.h"
#include "output/limits.h"
#include "output/number.h"
#include "output/profile.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct rank {
    struct jt_call *call;
    struct jt_launch launch;
    const char *output;
    const struct jt_rates *rates;               /* or NULL */
    const struct jt_run_extension *extension;   /* or NULL */
    const struct jt_run_extension *beside;      /* the same, unless it failed to open */
    struct jt_run_file files[1 + JT_RUN_FILES]; /* that are asked for */
    size_t file_count;
    struct jt_live_power power; /* in the keeper, for a series of rates */
    struct jt_lease *lease;     /* in the keeper, so that the node is set once */
};

/* ---- The node's result, in its keeper ------------------------------------------------------- */

static bool job_is_on_one_node(const struct rank *rank)
{
    return rank->launch.job.nodes == 1;
}

/* "result.json" becomes "result.n01.json", with `number` too unless that is negative. */
static const char *name_for_node(const struct rank *rank, const struct jt_run_file *file,
                                 int number)
{
    struct jt_arena *arena = &rank->call->arena;
    const char *path = jt_call_option(rank->call, file->option);
    const char *suffix = jt_text_ends_with(path, file->kind->suffix) ? file->kind->suffix : "";
    char *node = jt_arena_copy(arena, rank->launch.node);

    for (char *slash; node && (slash = strchr(node, '/'));)
        *slash = '_';
    return jt_text(arena, "%.*s.%s%s%s", (int)(strlen(path) - strlen(suffix)), path,
                   jt_or_empty(node), number < 0 ? "" : jt_text(arena, ".%d", number), suffix);
}

static bool is_stream(const char *path)
{
    struct stat file;

    return jt_equal(path, "-") || jt_after(path, "/dev/") ||
           (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

static int write_json(FILE *stream, const struct jt_summary *summary, const char *recording)
{
    (void)recording;
    jt_summary_json(stream, summary);
    return 0;
}

static int write_file(const struct rank *rank, const struct jt_run_file *file,
                      const struct jt_node_result *result, const char *recording)
{
    struct jt_destination out = {0};
    const char *name = jt_call_option(rank->call, file->option);
    /* It was checked before the command began. */
    enum jt_if_refused if_refused =
        jt_call_if_refused(rank->call) == JT_FORCE ? JT_FORCE : JT_KEEP_BOTH;

    if (!is_stream(name) && !(result->whole && job_is_on_one_node(rank)))
        name = name_for_node(rank, file, result->whole ? -1 : result->newcomer);

    int status = jt_destination_claim(&out, jt_claim_for(name, file->kind, if_refused));

    if (status == 0)
        status = file->write(out.stream, result->summary, recording);
    if (status == 0)
        status = jt_destination_commit(&out);
    jt_destination_discard(&out);
    return status;
}

/* "n01: 1761 ± 2 J in 8.003 s, 4 ranks (components)" */
static void print_line(const struct jt_page *page, const struct jt_summary *summary)
{
    struct jt_arena *arena = page->arena;
    const struct jtap_energy *total = &summary->total.energy;
    struct jt_prefix prefix = jt_prefix_for(total->joules);
    struct jt_amount amount = jt_amount_times(jt_amount_of(total), 1 / prefix.factor);

    jt_print(page, JT_PLAIN, "%s: ", summary->host);
    if (isnan(amount.value))
        jt_print(page, JT_CAUTION, "unknown energy");
    else if (jt_is_dwarfed(amount))
        jt_print(page, JT_BOLD, "%s %sJ", jt_number_ceiling(arena, amount), prefix.symbol);
    else
        jt_print(page, JT_BOLD, "%s%s %sJ", total->flags & JTAP_FLAG_ESTIMATED ? "~" : "",
                 jt_number_amount(arena, amount, 5, page->unicode ? "±" : "+/-"), prefix.symbol);
    jt_print(
        page, JT_PLAIN, " in %s, %d rank%s (%s)\n", jt_number_seconds(arena, summary->seconds, 4),
        summary->ranks, summary->ranks == 1 ? "" : "s",
        jt_text_join(arena, summary->total.info.name, "; ", jt_flag_names(arena, total->flags)));
    if (summary->cost)
        jt_print(page, JT_PLAIN, "%s: %s, given %s\n", summary->host,
                 jt_bill_words(page, summary->cost), jt_bill_input_words(arena, summary->cost));
    if (summary->limits.count > 0)
        jt_print(page, JT_PLAIN, "%s: limits %s\n", summary->host,
                 jt_limits_words(arena, &summary->limits));
    for (size_t i = 0; i < summary->caveat_count; i++)
        if (jt_equal(summary->caveats[i].subject, "disobeyed"))
            jt_print(page, JT_CAUTION, "%s\n", summary->caveats[i].text);
}

/* A table if this is the whole job. Otherwise a line for each node, unless a folder has them. */
static int show(const struct rank *rank, const struct jt_node_result *result)
{
    struct jt_destination out;
    bool whole_job = result->whole && job_is_on_one_node(rank);
    int status = whole_job ? jt_call_show_summary(rank->call, result->summary) : 0;

    if (jt_destination_standard(&out, STDERR_FILENO) < 0)
        return status;

    struct jt_page page = jt_destination_page(&out, &rank->call->arena);
    char *const folder[] = {(char *)rank->output, NULL};

    if ((!rank->output || rank->rates) && !whole_job)
        print_line(&page, result->summary);
    if (!rank->output && !whole_job) {
        bool all = jt_call_option(rank->call, &jt_all_option);

        jt_gpu_work_text(&page, result->summary->gpu_work, all);
        jt_profile_text(&page, result->summary, all);
    }
    if (rank->output && whole_job)
        jt_print(&page, JT_PLAIN, "\n");
    if (rank->output && result->first_rank == 0) {
        jt_print(&page, JT_FAINT, "Recorded. For the job's total: jouletap report %s\n",
                 jt_text_command(page.arena, folder, PATH_MAX));
        jt_tell_of_earlier_jobs(&page, rank->output, jt_session_job(result->session),
                                rank->launch.node);
    }
    jt_destination_commit(&out);
    return status;
}

static int present(void *context, const struct jt_node_result *measured)
{
    struct rank *rank = context;
    struct jt_node_result result = *measured;
    struct jt_summary summary = *measured->summary;
    struct jt_recorded recorded;
    int restored = jt_lease_release(rank->lease);
    const char *why = restored < 0 ? jt_text(&rank->call->arena, "%s", jtap_last_error()) : NULL;

    rank->lease = NULL;
    /* Not in the recording, which `report` joins with the others. */
    if (result.cut)
        summary.total.energy.flags |= JTAP_FLAG_PARTIAL;
    jt_live_power_stop(&rank->power);
    summary.cost = jt_live_bill(&rank->power, rank->rates, &summary, &rank->call->arena);
    result.summary = &summary;

    /* JSON does not wait for a recording that stalls. */
    size_t first = jt_call_option(rank->call, &jt_json_option) != NULL;
    int saved = first ? write_file(rank, rank->files, &result, NULL) : 0;
    int shown = show(rank, &result);
    int status = jt_session_await_recording(result.session, &recorded);

    if (status == 0)
        status = jt_hand_in(&rank->call->arena, rank->output, recorded.name);
    for (size_t i = first; status == 0 && i < rank->file_count; i++)
        status = write_file(rank, &rank->files[i], &result, recorded.name);
    if (why)
        return jt_fail(restored, "%s", why);
    return status < 0 ? status : saved < 0 ? saved : shown;
}

static int check(void *context, struct jtap_meter *meter)
{
    struct rank *rank = context;
    int status = jt_call_check_domains(rank->call, jt_meter_tree(meter));

    for (size_t i = 0; status == 0 && i < rank->file_count; i++) {
        const struct jt_run_file *file = &rank->files[i];
        const char *path = jt_call_option(rank->call, file->option);
        struct jt_destination out = {0};

        if (!is_stream(path))
            status = jt_destination_claim(
                &out, jt_claim_for(job_is_on_one_node(rank) ? path : name_for_node(rank, file, -1),
                                   file->kind, jt_call_if_refused(rank->call)));
        jt_destination_discard(&out);
    }
    if (status == 0)
        status = jt_call_lease(rank->call, meter, &rank->lease);
    if (status == 0 && jt_rates_vary(rank->rates))
        jt_live_power_start(&rank->power, meter, &rank->call->arena);
    return status;
}

static void end_session(void *context)
{
    struct rank *rank = context;

    jt_lease_abandon(rank->lease);
    rank->lease = NULL;
    jt_live_power_stop(&rank->power);
}

/* ---- The wrapper ---------------------------------------------------------------------------- */

static void flush(void *member)
{
    if (member)
        jt_member_flush(member);
}

/* Without a member, the command runs unmeasured. */
static int run_command(const struct rank *rank, struct jt_child *child, struct jt_member *member)
{
    int not_run = jt_child_run(child, &(struct jt_child_hooks){.flush = flush, .context = member});
    struct jt_ending end = jt_child_reap(child);
    const struct jt_run_extension *extension = rank->beside;

    if (member)
        jt_member_end(member, not_run ? NULL : &end);
    if (member && extension && extension->finish(extension->node.context) < 0)
        jt_report_failure();

    int status = member ? jt_member_leave(member) : 0;

    if (status < 0)
        jt_report_failure();
    if (end.signal)
        jt_die_by(end.signal);
    if (not_run)
        return not_run;
    /* A launcher ends the whole job when one rank fails, so only the last may fail for our sake. */
    if (status == -ECANCELED && end.exit_status == 0 && job_is_on_one_node(rank))
        return JT_EXIT_WRAPPER_FAILED;
    return end.exit_status;
}

/* Lists the files that are asked for. Ranks meet only if those and the limits are the same. */
static int choose_files(struct rank *rank, const char **purpose)
{
    const struct jt_run_file json = {&jt_json_option, &jt_json_kind, write_json};
    size_t limit_count;
    const char **limits = jt_call_options(rank->call, &jt_limit_option, &limit_count);

    *purpose = rank->extension ? rank->extension->purpose : NULL;
    for (size_t i = 0; i < limit_count; i++)
        *purpose = jt_text(&rank->call->arena, "%s %s", jt_or_empty(*purpose), limits[i]);
    for (size_t i = 0; i < (rank->extension ? JT_COUNT(rank->files) : 1); i++) {
        const struct jt_run_file *file = i ? &rank->extension->files[i - 1] : &json;
        const char *option = file->option->name, *path = jt_call_option(rank->call, file->option);

        if (!path)
            continue;
        if (is_stream(path) && !job_is_on_one_node(rank))
            return jt_fail(-EINVAL,
                           "the nodes of a job cannot share %s %.200s: record with -o FOLDER, then "
                           "use 'jouletap report FOLDER %s %.200s'",
                           option, path, option, path);
        rank->files[rank->file_count++] = *file;
        *purpose = jt_text(&rank->call->arena, "%s %s %s", jt_or_empty(*purpose), option, path);
    }
    return 0;
}

/* With the command held. `member` stays NULL if the keeper does not answer. */
static int join(struct rank *rank, struct jt_member_config *joining, struct jt_member **member)
{
    const struct jt_run_extension *extension = rank->extension;

    joining->node.wrapped = true;
    joining->node.check = check;
    joining->node.present = present;
    joining->node.end = end_session;
    joining->node.context = rank;
    joining->node.extension = extension ? &extension->node : NULL;
    /* A rank that does not go on would end the whole job. */
    if (extension && extension->open(extension->node.context, joining->node.meter.pid,
                                     rank->launch.job.local_ranks, &joining->attachment) < 0) {
        jt_report_failure();
        extension = rank->beside = NULL;
    }
    *member = jt_member_join(joining);
    /* Without a keeper the command may run unmeasured, but not unlimited. */
    if (!*member && (errno != ETIMEDOUT || jt_call_option(rank->call, &jt_limit_option)))
        return -errno;
    /* Once the keeper has been forked. */
    if (!*member || (extension && extension->start(extension->node.context) < 0))
        jt_report_failure();
    return 0;
}

int jt_run_rank(struct jt_call *call, const struct jt_rates *rates,
                const struct jt_run_extension *extension, const struct jt_node_config *config)
{
    struct rank rank = {call,  config->session.launch, config->session.output,
                        rates, .extension = extension, .beside = extension};
    struct jt_member_config joining = {*config, .attachment = -1, .fork_keeper = jt_fork_keeper};
    char path[JT_SEGMENT_PATH_MAX];
    struct jt_member *member = NULL;
    struct jt_child child = {0};
    int status = choose_files(&rank, &joining.purpose);

    if (status < 0)
        return status;
    /* Never an outer run's: a launcher carries that path to nodes where it means something else. */
    joining.segment = jt_segment_create(path);
    setenv(JT_SEGMENT_VARIABLE, joining.segment < 0 ? "" : path, true);
    status = call->arena.exhausted ? jt_fail_memory() : jt_child_hold(&child, call->operands);
    if (status < 0)
        return status;
    joining.node.meter.pid = child.pid;
    status = join(&rank, &joining, &member);
    if (status == 0)
        return run_command(&rank, &child, member);
    jt_child_cancel(&child);
    return status;
}

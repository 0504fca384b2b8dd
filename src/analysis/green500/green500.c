#include "analysis/green500/green500.h"

#include "library/base/error.h"

static bool holds(struct jt_extent time, int64_t moment_ns)
{
    return time.from_ns <= moment_ns && moment_ns < time.to_ns;
}

/* The launch of HPL, or NULL. */
static const struct jt_job_step *step_at(const struct jt_merge *job, int64_t moment_ns)
{
    for (size_t i = 0; job && i < job->step_count; i++)
        if (job->steps[i].is_counted && holds(job->steps[i].time, moment_ns))
            return &job->steps[i];
    return NULL;
}

/* Whether some node was not being measured at that moment. Its recordings are side by side. */
static bool lacks_node(const struct jt_job_step *step, int64_t moment_ns)
{
    const struct jt_node *latest = NULL;
    size_t count = 0;

    for (size_t i = 0; i < step->piece_count; i++)
        if (holds(step->pieces[i].time, moment_ns) && step->pieces[i].node != latest) {
            latest = step->pieces[i].node;
            count++;
        }
    return count < step->node_count;
}

/* Each recording of a job that was measuring at that moment, so that each node counts once. */
static int add_nodes(struct jt_inner_mean *mean, const struct jt_merge *job, int64_t moment_ns,
                     struct jt_extent time)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < job->piece_count; i++) {
        const struct jt_piece *piece = &job->pieces[i];
        struct jt_walk_options options = {0};

        jt_merge_walk_options(job, piece, &options);
        options.from_ns = time.from_ns;
        options.to_ns = time.to_ns;
        if (holds(piece->time, moment_ns))
            status = jt_inner_mean_add(mean, piece->path, &options, moment_ns);
    }
    return status;
}

static int find_mean(struct jt_inner_mean *mean, const struct jt_green500 *green,
                     const struct jt_summary *summary, int64_t moment_ns, struct jt_extent time)
{
    const struct jt_overlay *overlay = summary->overlay;
    struct jt_walk_options options = {.from_ns = time.from_ns, .to_ns = time.to_ns};
    int status = 0;

    if (!overlay)
        return summary->merge ? add_nodes(mean, summary->merge, moment_ns, time)
                              : jt_inner_mean_add(mean, green->recording, &options, moment_ns);
    for (size_t i = 0; status == 0 && i < overlay->log_count; i++) {
        options.begin_ns = overlay->logs[i].time.from_ns;
        status = jt_inner_mean_add(mean, overlay->logs[i].path, &options, moment_ns);
    }
    return status;
}

/* HPL's step of a job, or all that the summary is of. */
static struct jt_extent whole_run(const struct jt_summary *summary, const struct jt_job_step *step)
{
    const struct jt_merge *job = summary->merge;
    int64_t from_ns = llround(summary->excerpt.from_seconds * 1e9);

    if (step)
        return step->time;
    return job ? job->time : (struct jt_extent){from_ns, from_ns + llround(summary->seconds * 1e9)};
}

/* HPL's times are whole seconds, and the first rank's. */
static int check_overlap(const struct jt_green500 *green, struct jt_extent core,
                         struct jt_extent run, bool windowed)
{
    double early = jt_seconds(run.from_ns - core.from_ns),
           late = jt_seconds(core.to_ns - run.to_ns);

    if (JT_MAX(early, late) <= 2 + green->hpl.slack_seconds + green->hpl.seconds / 20)
        return 0;
    return jt_fail(-ERANGE,
                   "the core phase in %.300s %s %.0f s %s %s does; HPL's times are local, so "
                   "if it ran in another zone, set that as in TZ=Europe/Berlin",
                   green->hpl_path, early > late ? "begins" : "ends", JT_MAX(early, late),
                   early > late ? "before" : "after",
                   windowed ? "the time from --from to --to" : "the run");
}

static struct jt_amount per_watt(double gflops, struct jt_amount watts)
{
    double value = gflops / watts.value;
    double above = gflops / jt_amount_low(watts) - value;
    double below = value - gflops / jt_amount_high(watts);

    return (struct jt_amount){value, above, above > 1.1 * below ? above - below : 0};
}

/* hpcc's times are whole seconds, so the section that holds its core phase may pass the run's end.
 */
static void keep_within(struct jt_hpl *hpl, int64_t end_unix_ns)
{
    int64_t slack_ns = llround(hpl->slack_seconds * 1e9);
    int64_t shift_ns = (hpl->core.to_ns + slack_ns - end_unix_ns) / 2;

    if (shift_ns <= 0 || shift_ns >= slack_ns)
        return;
    hpl->core = (struct jt_extent){hpl->core.from_ns - shift_ns, hpl->core.to_ns - shift_ns};
    hpl->slack_seconds = jt_seconds(slack_ns - shift_ns);
}

int jt_green500_find(struct jt_green500 *green, const struct jt_summary *summary,
                     struct jt_arena *arena)
{
    const struct jt_overlay *overlay = summary->overlay;
    int64_t zero_ns = summary->began_unix_ns - llround(summary->excerpt.from_seconds * 1e9);
    int status = jt_hpl_read(&green->hpl, green->hpl_path);

    if (status < 0)
        return status;
    if (!summary->began_unix_ns)
        return jt_fail(-EINVAL, "the log has no date to find HPL's run by; import it with --start");
    if (overlay && overlay->log_count > 1 && !overlay->added)
        return jt_fail(-EINVAL,
                       "--hpl needs logs that can be added, and these are of different kinds");
    keep_within(&green->hpl, zero_ns + whole_run(summary, NULL).to_ns);

    const struct jt_extent core = {green->hpl.core.from_ns - zero_ns,
                                   green->hpl.core.to_ns - zero_ns};
    int64_t middle_ns = core.from_ns / 2 + core.to_ns / 2;
    const struct jt_job_step *step = step_at(summary->merge, middle_ns);
    const struct jt_extent run = whole_run(summary, step);

    green->domain = overlay ? &summary->domains[overlay->domain] : &summary->total;
    green->lacks_part = green->domain->energy.flags & JTAP_FLAG_PARTIAL ||
                        (step && !overlay && lacks_node(step, middle_ns));
    green->knows_run = !jt_summary_is_log(summary) || summary->excerpt.windowed;
    if ((status = check_overlap(green, core, run, summary->excerpt.windowed)) < 0 ||
        (status = find_mean(&green->core, green, summary, middle_ns, core)) < 0 ||
        (green->knows_run && (status = find_mean(&green->run, green, summary, middle_ns, run)) < 0))
        return status;
    if (!green->core.meters || !(green->core.watts.value > 0) ||
        isnan(green->domain->energy.joules))
        return jt_fail(-ENODATA, "%s has no two readings within the core phase of %.3g s",
                       green->core.meters > 1 ? "one of the meters" : "the meter",
                       green->hpl.seconds);

    double scale = isnan(green->fraction) ? 1 : 1 / green->fraction;
    bool is_whole = !green->lacks_part || green->fraction < 1;

    /* An estimate's error is its model's, whatever the readings. */
    if (green->domain->energy.flags & JTAP_FLAG_ESTIMATED) {
        const struct jt_amount whole = jt_amount_of(&green->domain->energy);

        green->core.watts = jt_amount_times(whole, green->core.watts.value / whole.value);
        green->run.watts = jt_amount_times(whole, green->run.watts.value / whole.value);
    }
    green->watts = jt_amount_times(green->core.watts, scale);
    green->run_watts = jt_amount_times(green->run.watts, green->run.meters ? scale : NAN);
    green->gflops_per_watt = per_watt(is_whole ? green->hpl.gflops : NAN, green->watts);
    jt_green500_judge(green, summary, arena);
    return arena->exhausted ? jt_fail_memory() : 0;
}

#include "output/notes.h"

#include "analysis/job/merge.h"
#include "analysis/words.h"
#include "library/base/text.h"
#include "output/limits.h"
#include "output/number.h"
#include "output/share.h"
#include "output/unreadable.h"

#include <errno.h>
#include <math.h>

const char *jt_subject_words(struct jt_arena *arena, const struct jt_summary *summary, size_t most)
{
    const struct jt_merge *job = summary->merge;
    const char *command = jt_text_command(arena, summary->command, most);
    bool one_command = true, one_job = job && *job->steps->job;

    for (size_t i = 1; job && i < job->step_count; i++) {
        one_command &= jt_equal(jt_text_command(arena, job->steps[i].command, most), command);
        one_job &= jt_equal(job->steps[i].job, job->steps->job);
    }
    return one_command ? command : one_job ? jt_text(arena, "Job %s", job->steps->job) : "The job";
}

const char *jt_scope_words(const struct jt_summary *summary)
{
    if (jt_summary_is_log(summary))
        return "Energy that the meter logged";
    return summary->merge ? "Energy of the whole nodes while the job ran on them, each counted once"
                          : "Energy of the whole machine in that time, not only the command's";
}

const char *jt_duration_words(struct jt_arena *arena, const struct jt_summary *summary)
{
    const struct jt_excerpt *excerpt = &summary->excerpt;
    const char *length = jt_number_seconds(arena, summary->seconds, 4);

    if (summary->attribution.subject && isnan(summary->activity.user_seconds))
        return jt_text(arena, "was followed for %s", length);
    if (!excerpt->windowed)
        return jt_text(arena, "%s %s%s", jt_summary_is_log(summary) ? "covers" : "ran for",
                       excerpt->truncated ? "at least " : "", length);
    if (excerpt->from_seconds == 0)
        return jt_text(arena, "is shown for its first %s", length);
    return jt_text(arena, "is shown for %s from %s into its run", length,
                   jt_number_seconds(arena, excerpt->from_seconds, 4));
}

const char *jt_ending_words(struct jt_arena *arena, const struct jt_summary *summary)
{
    if (summary->signal)
        return jt_text(arena, "was ended by signal %d (%s)", summary->signal,
                       strsignal(summary->signal));
    return summary->exit_status > 0 ? jt_text(arena, "exited with status %d", summary->exit_status)
                                    : NULL;
}

/* ---- What the command did ------------------------------------------------------------------- */

static const char *bytes_words(struct jt_arena *arena, double bytes)
{
    return isnan(bytes) ? "unknown" : jt_number_bytes(arena, bytes);
}

static const char *io_words(struct jt_arena *arena, double read, double written)
{
    if (isnan(read) && isnan(written))
        return "unknown";
    return jt_text(arena, "%s read, %s written", bytes_words(arena, read),
                   bytes_words(arena, written));
}

void jt_limit_notes(struct jt_table *table, const struct jt_summary *summary)
{
    if (summary->limits.count > 0)
        jt_table_pair(table, JT_FAINT, "limits",
                      jt_limits_words(table->page->arena, &summary->limits));
}

void jt_activity_notes(struct jt_table *table, const struct jt_summary *summary)
{
    const struct jt_activity *activity = &summary->activity;
    struct jt_arena *arena = table->page->arena;
    double cpu_seconds = activity->user_seconds + activity->system_seconds;
    double busy_cpus = cpu_seconds / summary->seconds;
    const char *io = io_words(arena, activity->read_bytes, activity->written_bytes);

    jt_limit_notes(table, summary);
    if (isnan(cpu_seconds))
        return; /* known only for a whole run */
    jt_table_pair(table, JT_FAINT, "CPU time",
                  jt_text(arena, "%s (user %s, system %s)",
                          jt_number_seconds(arena, cpu_seconds, 3),
                          jt_number_seconds(arena, activity->user_seconds, 3),
                          jt_number_seconds(arena, activity->system_seconds, 3)));
    jt_table_pair(table, JT_FAINT, "utilisation",
                  jt_text(arena, "%.2f of %.0f CPU%s (%.0f %%)", busy_cpus, activity->cpus,
                          activity->cpus == 1 ? "" : "s", 100 * busy_cpus / activity->cpus));
    jt_table_pair(table, JT_FAINT, "peak memory", bytes_words(arena, activity->peak_memory_bytes));
    if (activity->storage_read_bytes > 0 || activity->storage_written_bytes > 0)
        io =
            jt_text(arena, "%s (storage: %s)", io,
                    io_words(arena, activity->storage_read_bytes, activity->storage_written_bytes));
    jt_table_pair(table, JT_FAINT, "I/O", io);
}

/* ---- Channels that were asked for by name --------------------------------------------------- */

static void add_channel(struct jt_table *table, const struct jt_channel_result *channel)
{
    struct jt_arena *arena = table->page->arena;
    const char *label = jt_or_empty(channel->info.label);
    bool gauge = channel->info.kind == JTAP_KIND_GAUGE;
    bool varied = gauge && channel->min < channel->max;

    jt_table_row(table);
    jt_table_cell(table, JT_PLAIN, "%s", channel->info.name);
    if (isnan(channel->value))
        jt_table_cell(table, JT_CAUTION, "unknown");
    else
        jt_table_cell(table, JT_PLAIN, "%s%s", gauge || channel->value < 0 ? "" : "+",
                      jt_number_plain(arena, channel->value));
    jt_table_cell(table, JT_PLAIN, "%s", channel->info.unit);

    const char *range =
        !varied ? ""
                : jt_text(arena, "min %s, mean %s, max %s", jt_number_plain(arena, channel->min),
                          jt_number_within(arena, channel->mean, (channel->max - channel->min) / 20,
                                           15),
                          jt_number_plain(arena, channel->max));

    jt_table_cell(table, JT_FAINT, "%s", jt_text_join(arena, range, "; ", label));
}

void jt_channel_notes(struct jt_table *table, const struct jt_summary *summary)
{
    for (size_t i = 0; i < summary->channel_count; i++)
        if (!jt_kind_gives_energy(summary->channels[i].info.kind))
            add_channel(table, &summary->channels[i]);
}

/* ---- Caveats -------------------------------------------------------------------------------- */

static void add_source(struct jt_table *table, const char *trouble,
                       const struct jtap_source_info *source)
{
    struct jt_arena *arena = table->page->arena;
    const char *cause = jt_text_join(arena, source->name, ": ", jt_or_empty(source->reason));
    const char *lead = source->error == ESTALE ? "; to start it: " : "; to allow it: ";

    jt_table_pair(table, JT_CAUTION, trouble,
                  jt_text_join(arena, cause, lead, jt_or_empty(source->remedy)));
}

static void add_damage(struct jt_table *table, size_t places)
{
    if (places > 0)
        jt_table_pair(
            table, JT_CAUTION, "damaged",
            jt_text(table->page->arena,
                    "the recording lacks data in %zu place%s: joules carry across, but peaks "
                    "and regions there are missing",
                    places, places == 1 ? "" : "s"));
}

/* With every part measured, a denied source is most likely another way to the same sensors. */
static bool lacks_a_sensor(const struct jt_summary *summary)
{
    const struct jtap_energy *total = &summary->total.energy;

    if (isnan(total->joules) || total->flags & (JTAP_FLAG_ESTIMATED | JTAP_FLAG_PARTIAL))
        return true;
    for (size_t i = 0; i < summary->domain_count; i++) {
        const struct jtap_domain_info *domain = &summary->domains[i].info;

        if (domain->method != JTAP_METHOD_NONE && strstr(jt_or_empty(domain->covers), "cpu"))
            return false;
    }
    return true;
}

/* A whole run of one command, whose measured total is hardly more than its bound. */
static bool is_too_short_to_tell(const struct jt_summary *summary)
{
    const struct jtap_energy *total = &summary->total.energy;

    return !summary->merge && !isnan(summary->activity.user_seconds) &&
           !(total->flags & JTAP_FLAG_ESTIMATED) && total->plus_minus > total->joules / 2;
}

#define TOO_SHORT "too short for the sensor; 'jouletap compare' repeats a short command"

/* In one line, with the next step if there is one. */
static const char *flag_in_brief(const struct jt_summary *summary, unsigned flag)
{
    if (flag == JTAP_FLAG_COARSE && summary->total.energy.flags & flag &&
        is_too_short_to_tell(summary))
        return TOO_SHORT;
    if (flag == JTAP_FLAG_ESTIMATED)
        return "from CPU load, NOT MEASURED; 'jouletap doctor' tells why";
    return jt_flag_meaning(flag);
}

/* Whoever gave a model file must see whether it was used, and how well it fits. */
static bool names_a_model_file(const char *model)
{
    return strstr(model, "calibrated") || strstr(model, "NOT the model");
}

static void add_flag(struct jt_table *table, const struct jt_summary *summary, unsigned flag,
                     bool brief)
{
    jt_table_pair(table, JT_CAUTION, jtap_flag_name(flag),
                  brief ? flag_in_brief(summary, flag) : jt_flag_meaning(flag));
    if (flag == JTAP_FLAG_ESTIMATED && summary->model &&
        (!brief || names_a_model_file(summary->model)))
        jt_table_pair(table, JT_PLAIN, "", summary->model);
    if (brief || flag != JTAP_FLAG_COARSE)
        return;
    if (is_too_short_to_tell(summary))
        jt_table_pair(table, JT_PLAIN, "",
                      "or let 'jouletap compare' repeat the command until the sensor can tell");
    if (summary->regions.count)
        jt_table_pair(table, JT_PLAIN, "",
                      "regions whose calls are that short are divided by time");
}

static void add_caveats(struct jt_table *table, const struct jt_summary *summary, unsigned flags,
                        bool brief)
{
    struct jt_unreadable unreadable = {.table = table};
    bool lacking = lacks_a_sensor(summary), explained = brief && flags & JTAP_FLAG_ESTIMATED;

    for (unsigned flag = 1; jtap_flag_name(flag); flag <<= 1)
        if (flags & flag)
            add_flag(table, summary, flag, brief);
    /* A sensor that averages over a long window may be read often, and then nothing is flagged. */
    if (!summary->total.energy.flags && is_too_short_to_tell(summary))
        jt_table_pair(table, JT_CAUTION, "unsure", TOO_SHORT);
    for (size_t i = 0; i < summary->caveat_count; i++)
        jt_table_pair(table, JT_CAUTION, summary->caveats[i].subject, summary->caveats[i].text);
    if (!summary->merge) /* its caveats name the nodes */
        add_damage(table, summary->excerpt.lost_stretches);
    for (size_t i = 0; i < summary->domain_count; i++)
        jt_unreadable_note(&unreadable, &summary->domains[i].info);
    jt_unreadable_end(&unreadable);
    for (size_t i = 0; i < summary->regions.warning_count; i++)
        jt_table_pair(table, JT_CAUTION, "markers", summary->regions.warnings[i]);
    for (size_t i = 0; i < summary->source_count; i++) {
        const struct jtap_source_info *source = &summary->sources[i];

        if (jt_source_is_a_failed_meter(source))
            add_source(table, "meter", source);
        else if (lacking && jt_source_is_denied(source))
            add_source(table, "denied", source);
        else if (lacking && source->error == ETIMEDOUT)
            add_source(table, "timed out", source);
        else if (lacking && source->error == ESTALE)
            add_source(table, "service", source);
        else
            continue;
        explained = true;
    }
    if (!explained && (isnan(summary->total.energy.joules) || flags & JTAP_FLAG_ESTIMATED))
        jt_table_pair(table, JT_PLAIN, "sensors",
                      "'jouletap doctor' tells which sensors were tried");
    jt_share_caveats(table, summary);
}

void jt_caveat_notes(struct jt_table *table, const struct jt_summary *summary, unsigned flags)
{
    add_caveats(table, summary, flags, false);
}

void jt_caveat_lines(struct jt_table *table, const struct jt_summary *summary, unsigned flags)
{
    add_caveats(table, summary, flags, true);
}

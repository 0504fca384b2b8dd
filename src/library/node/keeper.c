#include "library/node/keeper.h"

#include "library/base/file.h"
#include "library/base/thread.h"
#include "library/meter/ranks.h"
#include "library/node/guests.h"
#include "library/result/serial.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

/* For ranks that are expected, and for the last ranks of a keeper that has to go. */
#define STRAGGLER_PATIENCE_NS (2 * JT_SECOND)
/* For a rank that may bring a GPU. */
#define ROLL_CALL_PATIENCE_NS (3 * JT_SECOND)
/* For ranks that are starting a vendor's library, all at once. */
#define OFFER_PATIENCE_NS (20 * JT_SECOND)
/* Limits the doubt about when a rank vanished, if the keeper was stopped at the time. */
#define LONGEST_SLEEP_NS JT_SECOND

/*
 *   GATHERING -> MEASURING <-> LINGERING
 *       |            |             |
 *       +------------+-------------+-> CLOSING or ABANDONED
 */
enum state {
    GATHERING, /* no session yet: a meter's channels are fixed, so it waits for every rank's GPUs */
    MEASURING, /* some rank runs */
    LINGERING, /* none does, and the session is paused; some may still come or be leaving */
    CLOSING,
    ABANDONED, /* the program has closed our descriptors, whose numbers may be its own by now */
};

struct keeper {
    struct jt_node_config config;
    struct jt_keeper_place place;
    struct jt_arena arena;
    struct jt_mapping mapping;

    struct jt_guests guests;
    int64_t left_ns;    /* when the latest ended */
    int64_t closing_ns; /* at the latest: a thread cannot long outlive its founder */
    int64_t awake_ns;   /* what has just been heard happened after this */
    struct jt_message last_farewell;

    struct jtap_meter *meter;
    size_t gpus_known; /* how many had been offered when the meter was opened */
    bool wants_offers;
    struct jt_session *session;
    struct jt_ending ending; /* of all its ranks */
    int first_rank, newcomer;
    bool any_began, asked_first;
    bool sequel; /* an earlier session has measured some of the step */

    struct jt_message goodbye; /* with the first failure */
};

static bool succeeds(struct keeper *keeper, int status)
{
    if (status < 0 && keeper->goodbye.status == 0) {
        keeper->goodbye.status = status;
        snprintf(keeper->goodbye.why, sizeof keeper->goodbye.why, "%s", jtap_last_error());
    }
    return status >= 0;
}

static size_t gpus_offered(const struct keeper *keeper)
{
    return keeper->mapping.tables ? jt_gpus_offered(keeper->mapping.tables) : 0;
}

static bool meter_lacks_a_gpu(const struct keeper *keeper)
{
    return gpus_offered(keeper) > keeper->gpus_known;
}

/* ---- Guests --------------------------------------------------------------------------------- */

static void tell(struct keeper *keeper, struct jt_node_guest *guest, enum jt_word word,
                 enum jt_stage stage)
{
    bool closes = word == JT_SAY_GOODBYE && !keeper->session; /* others have no failure to bear */
    struct jt_message message = closes ? keeper->goodbye : jt_message(word);

    if ((word == JT_SAY_OFFER || word == JT_SAY_WELCOME) && guest != keeper->guests.list)
        message.fds[0] = keeper->place.segment;
    jt_guest_tell(&keeper->guests, guest, &message, stage);
}

static bool is_host(const struct keeper *keeper, const struct jt_node_guest *guest)
{
    return guest == keeper->guests.list && !keeper->place.own_process;
}

/* A rank's script may run several commands, one after another. */
static void count_rank(struct keeper *keeper, struct jt_node_guest *guest)
{
    const struct jt_node_extension *extension = keeper->config.extension;
    bool known = false;

    for (size_t i = 0; i < keeper->guests.count; i++)
        known |= keeper->guests.list[i].counted && keeper->guests.list[i].rank == guest->rank;
    guest->counted = true;
    keeper->ending.ranks += !known;
    keeper->first_rank = JT_MIN(keeper->first_rank, guest->rank);
    if (extension)
        extension->admit(extension->context, guest->attachment);
}

/* The first failure is the likeliest cause of the others. */
static void note_end(struct keeper *keeper, const struct jt_ending *one, bool began)
{
    struct jt_ending *all = &keeper->ending;

    keeper->any_began |= began;
    keeper->left_ns = jt_now(NULL);
    jt_lifetime_join(&all->lifetime, &one->lifetime);
    if (all->exit_status == 0) {
        all->exit_status = one->exit_status;
        all->signal = one->signal;
    }
    timeradd(&all->usage.ru_utime, &one->usage.ru_utime, &all->usage.ru_utime);
    timeradd(&all->usage.ru_stime, &one->usage.ru_stime, &all->usage.ru_stime);
    all->usage.ru_maxrss = JT_MAX(all->usage.ru_maxrss, one->usage.ru_maxrss);
}

/* Only SIGKILL silences a wrapper. A program that records itself has other ways, such as exec(). */
static void lose(struct keeper *keeper, struct jt_node_guest *guest)
{
    int signal = keeper->config.wrapped ? SIGKILL : 0;

    if (guest->stage == JT_RUNNING) {
        keeper->ending.lost_ranks = JT_MIN(keeper->ending.lost_ranks + 1, keeper->ending.ranks);
        note_end(keeper,
                 &(struct jt_ending){.exit_status = signal ? 128 + signal : 0,
                                     .signal = signal,
                                     .lifetime.ended = {keeper->awake_ns, jt_now(NULL)}},
                 true);
    }
    jt_guest_move(&keeper->guests, guest, JT_GONE);
}

static void greet(struct keeper *keeper, struct jt_node_guest *guest, struct jt_message *hello)
{
    guest->rank = hello->rank;
    guest->attachment = hello->fds[0];
    hello->fds[0] = -1;
    keeper->sequel |= hello->word == JT_SAY_HELLO_AGAIN;
    if (keeper->wants_offers)
        tell(keeper, guest, JT_SAY_OFFER, JT_OFFERING);
    else
        jt_guest_move(&keeper->guests, guest, JT_READY);
}

/* The latest to leave stays, so that the launcher waits for the result and passes it on. */
static void see_off(struct keeper *keeper, struct jt_node_guest *guest, struct jt_message *farewell)
{
    if (is_host(keeper, guest)) {
        keeper->closing_ns = jt_now(NULL) + (keeper->config.in_step ? 0 : STRAGGLER_PATIENCE_NS);
    } else if (keeper->guests.at[JT_RUNNING] + keeper->guests.at[JT_ENDED] > 1) {
        tell(keeper, guest, JT_SAY_GOODBYE, JT_GONE);
        return;
    }
    jt_message_close_fds(&keeper->last_farewell);
    keeper->last_farewell = *farewell;
    farewell->fds[0] = farewell->fds[1] = -1;
    tell(keeper, guest, JT_SAY_STAY, JT_STAYING);
}

static void tell_of_late_gpus(const struct keeper *keeper, struct jt_summary *summary,
                              struct jt_arena *arena)
{
    if (!keeper->config.in_step || !meter_lacks_a_gpu(keeper))
        return;
    summary->total.energy.flags |= JTAP_FLAG_PARTIAL;
    jt_summary_caution(summary, arena, "gpus", "a rank came late, and its GPU is not in the total");
}

static void answer(struct keeper *keeper, const struct jt_node_guest *guest,
                   const struct jt_message *asked)
{
    bool if_first = asked->word == JT_SAY_ASK_IF_FIRST;
    struct jt_message message = jt_message(JT_SAY_RESULT);
    struct jt_summary summary = {0};
    JT_SCRATCH(arena);
    struct jt_wire wire = {0};

    if (!(if_first && keeper->asked_first) &&
        jt_session_so_far(keeper->session, &summary, &arena) == 0) {
        summary.host = jt_session_summary(keeper->session)->host;
        summary.limits = jt_session_summary(keeper->session)->limits;
        jt_summary_judge_limits(&summary, &arena);
        tell_of_late_gpus(keeper, &summary, &arena);
        jt_wire_summary(&wire, &summary);
        message.fds[0] = memfd_create("jouletap-result", MFD_CLOEXEC);
        jt_write_all(message.fds[0], wire.bytes, wire.at);
    }
    keeper->asked_first |= if_first;
    message.question = asked->question;
    jt_message_send(guest->connection, &message);
    jt_message_close_fds(&message);
    free(wire.bytes);
}

static void hear(void *context, struct jt_node_guest *guest)
{
    struct keeper *keeper = context;
    struct jt_message message;
    int status = jt_message_receive(guest->connection, &message, 0);

    if (status == -EPIPE)
        lose(keeper, guest);
    if (status < 0)
        return;
    if (guest->stage == JT_CONNECTED) {
        greet(keeper, guest, &message);
    } else if (guest->stage == JT_OFFERING) {
        jt_guest_move(&keeper->guests, guest, JT_READY);
    } else if (guest->stage == JT_RUNNING && message.word == JT_SAY_FLUSH) {
        jt_session_flush(keeper->session);
    } else if (guest->stage == JT_RUNNING &&
               (message.word == JT_SAY_ASK || message.word == JT_SAY_ASK_IF_FIRST)) {
        answer(keeper, guest, &message);
    } else if (guest->stage == JT_RUNNING) {
        note_end(keeper, &message.ending, message.word == JT_SAY_ENDED);
        jt_guest_move(&keeper->guests, guest, JT_ENDED);
    } else if (guest->stage == JT_ENDED) {
        see_off(keeper, guest, &message);
    }
    jt_message_close_fds(&message);
}

/* The keeper's only wait. Returns `state`, unless it is time to close. */
static enum state attend(struct keeper *keeper, enum state state, int64_t deadline_ns)
{
    int64_t from_ns = jt_now(NULL), left_ns = JT_MIN(deadline_ns, keeper->closing_ns) - from_ns;
    long sleeps = jt_thread_sleeps();

    if (from_ns >= keeper->closing_ns)
        return CLOSING;
    jt_guests_await(&keeper->guests, JT_MIN(left_ns, LONGEST_SLEEP_NS));
    keeper->awake_ns = jt_thread_sleeps() > sleeps + 1 ? from_ns : jt_now(NULL);
    if (keeper->place.segment >= 0 && !jt_segment_is_at(keeper->place.segment))
        return ABANDONED;
    jt_guests_attend(&keeper->guests, hear, keeper);
    return state;
}

/* ---- Sessions ------------------------------------------------------------------------------- */

static int open_meter(struct keeper *keeper)
{
    struct jt_node_config *config = &keeper->config;

    jtap_meter_close(keeper->meter);
    keeper->gpus_known = gpus_offered(keeper);
    config->meter.ranks_gpus = keeper->gpus_known > 0;
    keeper->meter = jt_meter_open(&config->meter);
    if (!keeper->meter)
        return -errno;
    keeper->wants_offers |= keeper->mapping.tables && jt_meter_hides_gpus(keeper->meter) &&
                            config->session.launch.job.local_ranks != 1 &&
                            !(config->borrows_segment && keeper->gpus_known);
    return 0;
}

static void free_session(struct keeper *keeper)
{
    const struct jt_node_extension *extension = keeper->config.extension;

    jt_session_free(keeper->session);
    keeper->session = NULL;
    if (extension)
        extension->end(extension->context);
    if (keeper->config.end)
        keeper->config.end(keeper->config.context);
}

static int begin_session(struct keeper *keeper)
{
    const struct jt_node_config *config = &keeper->config;
    struct jt_session_config session = config->session;
    int status = meter_lacks_a_gpu(keeper) ? open_meter(keeper) : 0;

    session.launch.job.takes_over = keeper->sequel;
    if (status == 0 && config->check)
        status = config->check(config->context, keeper->meter);
    if (status == 0 && config->extension)
        status = config->extension->begin(config->extension->context, keeper->meter, &session);
    if (status == 0 && !(keeper->session = jt_session_begin(keeper->meter, &session)))
        status = -errno;
    if (status < 0) {
        free_session(keeper);
        return status;
    }
    keeper->ending = (struct jt_ending){.lifetime.began = {INT64_MAX, INT64_MAX}};
    keeper->first_rank = keeper->newcomer = INT_MAX;
    for (size_t i = 0; i < keeper->guests.count; i++)
        keeper->guests.list[i].counted = false;
    for (size_t i = 0; i < keeper->guests.count; i++)
        if (keeper->guests.list[i].stage == JT_RUNNING)
            count_rank(keeper, &keeper->guests.list[i]);
        else if (keeper->guests.list[i].stage == JT_READY)
            keeper->newcomer = JT_MIN(keeper->newcomer, keeper->guests.list[i].rank);
    return 0;
}

static bool ranks_are_missing(const struct keeper *keeper)
{
    return keeper->ending.ranks < keeper->config.session.launch.job.local_ranks;
}

static void end_session(struct keeper *keeper)
{
    const struct jt_node_config *config = &keeper->config;
    bool midway = keeper->guests.at[JT_RUNNING] > 0;
    bool cut = keeper->sequel || midway;
    struct jt_node_result result = {.session = keeper->session,
                                    .whole = !cut && !ranks_are_missing(keeper),
                                    .cut = cut,
                                    .first_rank = keeper->first_rank,
                                    .newcomer = keeper->newcomer};

    keeper->ending.no_command = cut || keeper->ending.lost_ranks;
    if (!midway && !config->in_step)
        jt_session_note_command(keeper->session, &keeper->ending.lifetime, NULL);
    if (!midway && !keeper->any_began) {
        jt_session_resume(keeper->session); /* so that the recording is taken back */
    } else if (succeeds(keeper, jt_session_stop(keeper->session))) {
        tell_of_late_gpus(keeper, jt_session_summary(keeper->session), &keeper->arena);
        if (config->extension)
            succeeds(keeper, config->extension->add(config->extension->context,
                                                    jt_session_summary(keeper->session)));
        result.summary = jt_session_conclude(keeper->session, &keeper->ending);
        if (config->present)
            succeeds(keeper, config->present(config->context, &result));
    }
    free_session(keeper);
    keeper->sequel = true;
}

/* ---- States: each returns the next ---------------------------------------------------------- */

/* Lets the ranks that are ready run. */
static enum state welcome(struct keeper *keeper)
{
    /* A latecomer has brought a GPU. */
    if (keeper->session && meter_lacks_a_gpu(keeper) && !keeper->config.in_step)
        end_session(keeper);
    if (!keeper->session && !succeeds(keeper, begin_session(keeper)))
        return CLOSING;
    jt_session_resume(keeper->session);
    for (size_t i = 0; i < keeper->guests.count; i++) {
        struct jt_node_guest *guest = &keeper->guests.list[i];

        if (guest->stage == JT_READY) {
            count_rank(keeper, guest);
            tell(keeper, guest, JT_SAY_WELCOME, JT_RUNNING);
        } else if (guest->stage == JT_STAYING && !is_host(keeper, guest)) {
            tell(keeper, guest, JT_SAY_GOODBYE, JT_GONE);
        }
    }
    jt_message_close_fds(&keeper->last_farewell);
    return MEASURING;
}

static bool some_are_arriving(const struct keeper *keeper)
{
    return keeper->guests.at[JT_CONNECTED] || keeper->guests.at[JT_OFFERING];
}

static enum state gather(struct keeper *keeper)
{
    size_t expected = (size_t)keeper->config.session.launch.job.local_ranks;
    bool arriving = some_are_arriving(keeper);
    bool all_are_here = !arriving && expected && keeper->guests.at[JT_READY] >= expected;
    int64_t until_ns =
        keeper->guests.came_ns + (arriving ? OFFER_PATIENCE_NS : ROLL_CALL_PATIENCE_NS);

    if (!keeper->guests.at[JT_READY])
        return arriving ? attend(keeper, GATHERING, INT64_MAX) : CLOSING;
    if (!keeper->wants_offers || all_are_here || jt_now(NULL) >= until_ns)
        return welcome(keeper);
    return attend(keeper, GATHERING, until_ns);
}

static enum state measure(struct keeper *keeper)
{
    if (keeper->guests.at[JT_READY])
        return welcome(keeper);
    if (keeper->guests.at[JT_RUNNING])
        return attend(keeper, MEASURING, INT64_MAX);
    jt_session_pause(keeper->session);
    return LINGERING;
}

static enum state linger(struct keeper *keeper)
{
    bool more_are_due = keeper->guests.at[JT_STAYING] && ranks_are_missing(keeper) &&
                        !keeper->sequel && !keeper->ending.signal;
    int64_t until_ns = keeper->left_ns + STRAGGLER_PATIENCE_NS;

    if (keeper->guests.at[JT_READY])
        return welcome(keeper);
    if (keeper->guests.at[JT_ENDED])
        return attend(keeper, LINGERING, INT64_MAX);
    if ((more_are_due || some_are_arriving(keeper)) && jt_now(NULL) < until_ns)
        return attend(keeper, LINGERING, until_ns);
    return CLOSING;
}

static void close_down(struct keeper *keeper)
{
    const int *streams = keeper->last_farewell.fds;

    jt_meeting_close(keeper->guests.listener);
    for (int i = 0; keeper->place.own_process && i < 2 && streams[i] >= 0; i++)
        dup2(streams[i], STDOUT_FILENO + i);
    jt_message_close_fds(&keeper->last_farewell);

    bool refuses = keeper->goodbye.status < 0 && !keeper->session;

    if (keeper->session)
        end_session(keeper);
    keeper->guests.running = NULL; /* the next keeper counts them */
    /* Those that are still running, or about to, notice and find another keeper. */
    for (struct jt_node_guest *guest = keeper->guests.list;
         guest < keeper->guests.list + keeper->guests.count; guest++)
        if (guest->stage == JT_STAYING || guest->stage == JT_ENDED ||
            (refuses && guest->stage < JT_RUNNING))
            tell(keeper, guest, JT_SAY_GOODBYE, JT_GONE);
        else if (guest->stage != JT_GONE)
            jt_guest_move(&keeper->guests, guest, JT_GONE);
    jtap_meter_close(keeper->meter);
    jt_mapping_close(&keeper->mapping);
}

void jt_keep_node(const struct jt_node_config *config, const struct jt_keeper_place *place)
{
    static enum state (*const steps[])(struct keeper *) = {
        [GATHERING] = gather, [MEASURING] = measure, [LINGERING] = linger};
    struct keeper keeper = {.config = *config,
                            .place = *place,
                            .mapping.fd = -1,
                            .guests.listener = place->listener,
                            .closing_ns = INT64_MAX,
                            .last_farewell = jt_message(JT_SAY_LEAVING),
                            .goodbye = jt_message(JT_SAY_GOODBYE)};

    jt_guests_add(&keeper.guests, place->founder);
    if (config->meter.segment_path)
        jt_mapping_open(&keeper.mapping, config->meter.segment_path);
    if (keeper.mapping.tables && !config->borrows_segment)
        keeper.guests.running = &keeper.mapping.tables->ranks;

    enum state state =
        keeper.guests.count && succeeds(&keeper, open_meter(&keeper)) ? GATHERING : CLOSING;

    while (state < CLOSING)
        state = steps[state](&keeper);
    if (state == CLOSING)
        close_down(&keeper);
    jt_guests_free(&keeper.guests);
    jt_arena_free(&keeper.arena);
}

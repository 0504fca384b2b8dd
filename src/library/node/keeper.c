#include "library/node/keeper.h"

#include "library/base/error.h"
#include "library/base/thread.h"
#include "library/meter/ranks.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

/* For ranks that are expected, and for the last ranks of a keeper that has to go. */
#define STRAGGLER_PATIENCE_NS (2 * JT_SECOND)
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

/* A guest goes through these in order, and may skip to GONE. */
enum stage {
    CONNECTED,
    OFFERING, /* only if its GPUs are wanted */
    READY,
    RUNNING,
    ENDED,   /* it may still add to its attachment */
    STAYING, /* its process waits for the result to be out */
    GONE,
    STAGE_COUNT
};

struct guest {
    enum stage stage;
    int connection, attachment;
    int rank;
    bool counted; /* in the present session */
};

struct keeper {
    struct jt_node_config config;
    struct jt_keeper_place place;
    struct jt_arena arena;
    struct jt_mapping mapping;

    struct guest *guests; /* the founder first */
    struct pollfd *polls; /* one for each, and the listener */
    size_t guest_count, at[STAGE_COUNT];
    int64_t came_ns, left_ns; /* the latest of each */
    int64_t closing_ns;       /* at the latest: a thread cannot long outlive its founder */
    int64_t awake_ns;         /* what has just been heard happened after this */
    struct jt_message last_farewell;

    struct jtap_meter *meter;
    size_t gpus_known; /* how many had been offered when the meter was opened */
    bool wants_offers;
    struct jt_session *session;
    struct jt_ending ending; /* of all its ranks */
    int first_rank, newcomer;
    bool any_began;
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

/* ---- Guests --------------------------------------------------------------------------------- */

static void move(struct keeper *keeper, struct guest *guest, enum stage stage)
{
    keeper->at[guest->stage]--;
    keeper->at[guest->stage = stage]++;
    if (keeper->mapping.tables)
        JT_POKE(keeper->mapping.tables->ranks, (uint32_t)keeper->at[RUNNING]);
    if (stage != GONE)
        return;
    jt_meeting_close(guest->connection);
    if (guest->attachment >= 0)
        close(guest->attachment);
}

static void tell(struct keeper *keeper, struct guest *guest, enum jt_word word, enum stage stage)
{
    bool closes = word == JT_SAY_GOODBYE && !keeper->session; /* others have no failure to bear */
    struct jt_message message = closes ? keeper->goodbye : jt_message(word);

    if (word == JT_SAY_OFFER || word == JT_SAY_WELCOME)
        message.fds[0] = keeper->place.segment;
    /* In this order, so that a rank is counted before it runs. */
    if (stage != GONE)
        move(keeper, guest, stage);
    jt_message_send(guest->connection, &message);
    if (stage == GONE)
        move(keeper, guest, GONE);
}

static bool is_host(const struct keeper *keeper, const struct guest *guest)
{
    return guest == keeper->guests && !keeper->place.own_process;
}

static void add_guest(struct keeper *keeper, int connection)
{
    size_t count = keeper->guest_count;
    struct guest *guests = jt_arena_grow(&keeper->arena, keeper->guests, count, sizeof *guests);
    struct pollfd *polls = realloc(keeper->polls, (count + 2) * sizeof *polls);

    keeper->guests = guests ? guests : keeper->guests;
    keeper->polls = polls ? polls : keeper->polls;
    if (!guests || !polls) {
        jt_meeting_close(connection);
        return;
    }
    guests[keeper->guest_count++] = (struct guest){CONNECTED, connection, .attachment = -1};
    keeper->at[CONNECTED]++;
    keeper->came_ns = jt_now(NULL);
}

/* A rank's script may run several commands, one after another. */
static void count_rank(struct keeper *keeper, struct guest *guest)
{
    const struct jt_node_extension *extension = keeper->config.extension;
    bool known = false;

    for (size_t i = 0; i < keeper->guest_count; i++)
        known |= keeper->guests[i].counted && keeper->guests[i].rank == guest->rank;
    guest->counted = true;
    keeper->ending.ranks += !known;
    keeper->first_rank = JT_MIN(keeper->first_rank, guest->rank);
    if (extension && guest->attachment >= 0)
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
static void lose(struct keeper *keeper, struct guest *guest)
{
    int signal = keeper->config.wrapped ? SIGKILL : 0;

    if (guest->stage == RUNNING) {
        keeper->ending.lost_ranks = JT_MIN(keeper->ending.lost_ranks + 1, keeper->ending.ranks);
        note_end(keeper,
                 &(struct jt_ending){.exit_status = signal ? 128 + signal : 0,
                                     .signal = signal,
                                     .lifetime.ended = {keeper->awake_ns, jt_now(NULL)}},
                 true);
    }
    move(keeper, guest, GONE);
}

static void greet(struct keeper *keeper, struct guest *guest, struct jt_message *hello)
{
    guest->rank = hello->rank;
    guest->attachment = hello->fds[0];
    hello->fds[0] = -1;
    keeper->sequel |= hello->word == JT_SAY_HELLO_AGAIN;
    if (keeper->wants_offers)
        tell(keeper, guest, JT_SAY_OFFER, OFFERING);
    else
        move(keeper, guest, READY);
}

/* The latest to leave stays, so that the launcher waits for the result and passes it on. */
static void see_off(struct keeper *keeper, struct guest *guest, struct jt_message *farewell)
{
    if (is_host(keeper, guest)) {
        keeper->closing_ns = jt_now(NULL) + STRAGGLER_PATIENCE_NS;
    } else if (keeper->at[RUNNING] + keeper->at[ENDED] > 1) {
        tell(keeper, guest, JT_SAY_GOODBYE, GONE);
        return;
    }
    jt_message_close_fds(&keeper->last_farewell);
    keeper->last_farewell = *farewell;
    farewell->fds[0] = farewell->fds[1] = -1;
    tell(keeper, guest, JT_SAY_STAY, STAYING);
}

static void hear(struct keeper *keeper, struct guest *guest)
{
    struct jt_message message;
    int status = jt_message_receive(guest->connection, &message, 0);

    if (status == -EPIPE)
        lose(keeper, guest);
    if (status < 0)
        return;
    if (guest->stage == CONNECTED) {
        greet(keeper, guest, &message);
    } else if (guest->stage == OFFERING) {
        move(keeper, guest, READY);
    } else if (guest->stage == RUNNING && message.word == JT_SAY_FLUSH) {
        jt_session_flush(keeper->session);
    } else if (guest->stage == RUNNING) {
        note_end(keeper, &message.ending, message.word == JT_SAY_ENDED);
        move(keeper, guest, ENDED);
    } else if (guest->stage == ENDED) {
        see_off(keeper, guest, &message);
    }
    jt_message_close_fds(&message);
}

static void open_door(struct keeper *keeper)
{
    int connection = jt_meeting_admit(keeper->place.listener);

    if (connection >= 0) {
        add_guest(keeper, connection);
    } else if (errno == EMFILE || errno == ENFILE) {
        /* Further ranks then get a keeper of their own. */
        jt_meeting_close(keeper->place.listener);
        keeper->place.listener = -1;
    }
}

/* The keeper's only wait. Returns `state`, unless it is time to close. */
static enum state attend(struct keeper *keeper, enum state state, int64_t deadline_ns)
{
    int64_t from_ns = jt_now(NULL), left_ns = JT_MIN(deadline_ns, keeper->closing_ns) - from_ns;
    struct timespec left = jt_timespec(JT_MAX(JT_MIN(left_ns, LONGEST_SLEEP_NS), 0));
    long sleeps = jt_thread_sleeps();
    struct pollfd *polls = keeper->polls;
    size_t count = 0;

    if (from_ns >= keeper->closing_ns)
        return CLOSING;
    polls[count++] = (struct pollfd){.fd = keeper->place.listener, .events = POLLIN};
    for (size_t i = 0; i < keeper->guest_count; i++)
        if (keeper->guests[i].stage != GONE)
            polls[count++] = (struct pollfd){.fd = keeper->guests[i].connection, .events = POLLIN};
    ppoll(polls, count, &left, NULL);
    keeper->awake_ns = jt_thread_sleeps() > sleeps + 1 ? from_ns : jt_now(NULL);
    if (keeper->place.segment >= 0 && !jt_segment_is_at(keeper->place.segment))
        return ABANDONED;
    for (size_t i = 0, next = 1; i < keeper->guest_count; i++)
        if (keeper->guests[i].stage != GONE && polls[next++].revents)
            hear(keeper, &keeper->guests[i]);
    if (polls[0].revents)
        open_door(keeper);
    return state;
}

/* ---- Sessions ------------------------------------------------------------------------------- */

static size_t gpus_offered(const struct keeper *keeper)
{
    return keeper->mapping.tables ? jt_gpus_offered(keeper->mapping.tables) : 0;
}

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
                            config->session.launch.job.local_ranks != 1;
    return 0;
}

static void free_session(struct keeper *keeper)
{
    const struct jt_node_extension *extension = keeper->config.extension;

    jt_session_free(keeper->session);
    keeper->session = NULL;
    if (extension)
        extension->end(extension->context);
}

static int begin_session(struct keeper *keeper)
{
    const struct jt_node_config *config = &keeper->config;
    struct jt_session_config session = config->session;
    int status = gpus_offered(keeper) > keeper->gpus_known ? open_meter(keeper) : 0;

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
    for (size_t i = 0; i < keeper->guest_count; i++)
        keeper->guests[i].counted = false;
    for (size_t i = 0; i < keeper->guest_count; i++)
        if (keeper->guests[i].stage == RUNNING)
            count_rank(keeper, &keeper->guests[i]);
        else if (keeper->guests[i].stage == READY)
            keeper->newcomer = JT_MIN(keeper->newcomer, keeper->guests[i].rank);
    return 0;
}

static bool ranks_are_missing(const struct keeper *keeper)
{
    return keeper->ending.ranks < keeper->config.session.launch.job.local_ranks;
}

static void end_session(struct keeper *keeper)
{
    const struct jt_node_config *config = &keeper->config;
    bool midway = keeper->at[RUNNING] > 0;
    bool cut = keeper->sequel || midway;
    struct jt_node_result result = {.session = keeper->session,
                                    .whole = !cut && !ranks_are_missing(keeper),
                                    .cut = cut,
                                    .first_rank = keeper->first_rank,
                                    .newcomer = keeper->newcomer};

    keeper->ending.no_command = cut || keeper->ending.lost_ranks;
    if (!midway)
        jt_session_note_command(keeper->session, &keeper->ending.lifetime, NULL);
    if (!midway && !keeper->any_began) {
        jt_session_resume(keeper->session); /* so that the recording is taken back */
    } else if (succeeds(keeper, jt_session_stop(keeper->session))) {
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
    if (keeper->session && gpus_offered(keeper) > keeper->gpus_known)
        end_session(keeper);
    if (!keeper->session && !succeeds(keeper, begin_session(keeper)))
        return CLOSING;
    jt_session_resume(keeper->session);
    for (size_t i = 0; i < keeper->guest_count; i++) {
        struct guest *guest = &keeper->guests[i];

        if (guest->stage == READY) {
            count_rank(keeper, guest);
            tell(keeper, guest, JT_SAY_WELCOME, RUNNING);
        } else if (guest->stage == STAYING && !is_host(keeper, guest)) {
            tell(keeper, guest, JT_SAY_GOODBYE, GONE);
        }
    }
    jt_message_close_fds(&keeper->last_farewell);
    return MEASURING;
}

static bool some_are_arriving(const struct keeper *keeper)
{
    return keeper->at[CONNECTED] || keeper->at[OFFERING];
}

static enum state gather(struct keeper *keeper)
{
    size_t expected = (size_t)keeper->config.session.launch.job.local_ranks;
    bool arriving = some_are_arriving(keeper);
    bool all_are_here = !arriving && expected && keeper->at[READY] >= expected;
    int64_t until_ns = keeper->came_ns + (arriving ? OFFER_PATIENCE_NS : STRAGGLER_PATIENCE_NS);

    if (!keeper->at[READY])
        return arriving ? attend(keeper, GATHERING, INT64_MAX) : CLOSING;
    if (!keeper->wants_offers || all_are_here || jt_now(NULL) >= until_ns)
        return welcome(keeper);
    return attend(keeper, GATHERING, until_ns);
}

static enum state measure(struct keeper *keeper)
{
    if (keeper->at[READY])
        return welcome(keeper);
    if (keeper->at[RUNNING])
        return attend(keeper, MEASURING, INT64_MAX);
    jt_session_pause(keeper->session);
    return LINGERING;
}

static enum state linger(struct keeper *keeper)
{
    bool more_are_due = keeper->at[STAYING] && ranks_are_missing(keeper) && !keeper->sequel &&
                        !keeper->ending.signal;
    int64_t until_ns = keeper->left_ns + STRAGGLER_PATIENCE_NS;

    if (keeper->at[READY])
        return welcome(keeper);
    if (keeper->at[ENDED])
        return attend(keeper, LINGERING, INT64_MAX);
    if ((more_are_due || some_are_arriving(keeper)) && jt_now(NULL) < until_ns)
        return attend(keeper, LINGERING, until_ns);
    return CLOSING;
}

static void close_down(struct keeper *keeper)
{
    const int *streams = keeper->last_farewell.fds;

    jt_meeting_close(keeper->place.listener);
    for (int i = 0; keeper->place.own_process && i < 2 && streams[i] >= 0; i++)
        dup2(streams[i], STDOUT_FILENO + i);
    jt_message_close_fds(&keeper->last_farewell);

    bool refuses = keeper->goodbye.status < 0 && !keeper->session;

    if (keeper->session)
        end_session(keeper);
    /* Those that are still running, or about to, notice and find another keeper. */
    for (struct guest *guest = keeper->guests; guest < keeper->guests + keeper->guest_count;
         guest++)
        if (guest->stage == STAYING || guest->stage == ENDED || (refuses && guest->stage < RUNNING))
            tell(keeper, guest, JT_SAY_GOODBYE, GONE);
        else if (guest->stage != GONE)
            jt_meeting_close(guest->connection);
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
                            .closing_ns = INT64_MAX,
                            .last_farewell = jt_message(JT_SAY_LEAVING),
                            .goodbye = jt_message(JT_SAY_GOODBYE)};

    add_guest(&keeper, place->founder);
    if (config->meter.segment_path)
        jt_mapping_open(&keeper.mapping, config->meter.segment_path);

    enum state state =
        keeper.guest_count && succeeds(&keeper, open_meter(&keeper)) ? GATHERING : CLOSING;

    while (state < CLOSING)
        state = steps[state](&keeper);
    if (state == CLOSING)
        close_down(&keeper);
    free(keeper.polls);
    jt_arena_free(&keeper.arena);
}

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

enum stage {
    GONE,
    CONNECTED,
    OFFERING,
    READY,
    RUNNING,
    STAYING, /* it has ended, and its process waits for the result to be out */
    STAGE_COUNT
};

struct guest {
    enum stage stage;
    int connection;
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
    int64_t founder_left_ns;  /* 0 unless that ends the keeper */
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
}

static void tell(struct keeper *keeper, struct guest *guest, enum jt_word word, enum stage stage)
{
    bool closes = word == JT_SAY_GOODBYE && !keeper->session; /* others have no failure to bear */
    struct jt_message message = closes ? keeper->goodbye : jt_message(word);

    if (word == JT_SAY_OFFER || word == JT_SAY_WELCOME)
        message.fds[0] = keeper->place.segment;
    move(keeper, guest, stage);
    jt_message_send(guest->connection, &message);
    if (stage == GONE)
        jt_meeting_close(guest->connection);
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
    guests[keeper->guest_count++] = (struct guest){.stage = CONNECTED, .connection = connection};
    keeper->at[CONNECTED]++;
    keeper->came_ns = jt_now(NULL);
}

/* A rank's script may run several commands, one after another. */
static void count_rank(struct keeper *keeper, struct guest *guest)
{
    bool known = false;

    for (size_t i = 0; i < keeper->guest_count; i++)
        known |= keeper->guests[i].counted && keeper->guests[i].rank == guest->rank;
    guest->counted = true;
    keeper->ending.ranks += !known;
    keeper->first_rank = JT_MIN(keeper->first_rank, guest->rank);
}

/* The first failure is the likeliest cause of the others. */
static void add_ending(struct jt_ending *all, const struct jt_ending *one)
{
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
    if (guest->stage == RUNNING) {
        keeper->any_began = true;
        keeper->left_ns = jt_now(NULL);
        keeper->ending.lost_ranks = JT_MIN(keeper->ending.lost_ranks + 1, keeper->ending.ranks);

        int signal = keeper->config.present ? SIGKILL : 0;

        add_ending(&keeper->ending,
                   &(struct jt_ending){.exit_status = signal ? 128 + signal : 0,
                                       .signal = signal,
                                       .lifetime.ended = {keeper->awake_ns, keeper->left_ns}});
    }
    jt_meeting_close(guest->connection);
    move(keeper, guest, GONE);
}

/* The latest to leave stays, so that the launcher waits for the result and passes it on. */
static void see_off(struct keeper *keeper, struct guest *guest, struct jt_message *farewell)
{
    bool hosts = guest == keeper->guests && !keeper->place.own_process;

    add_ending(&keeper->ending, &farewell->ending);
    keeper->any_began |= farewell->word == JT_SAY_ENDED;
    keeper->left_ns = jt_now(NULL);
    if (hosts)
        keeper->founder_left_ns = keeper->left_ns;
    if (!hosts && keeper->at[RUNNING] > 1) {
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
        guest->rank = message.rank;
        keeper->sequel |= message.word == JT_SAY_HELLO_AGAIN;
        if (keeper->wants_offers)
            tell(keeper, guest, JT_SAY_OFFER, OFFERING);
        else
            move(keeper, guest, READY);
    } else if (guest->stage == OFFERING) {
        move(keeper, guest, READY);
    } else if (guest->stage == RUNNING && message.word == JT_SAY_FLUSH) {
        jt_session_flush(keeper->session);
    } else if (guest->stage == RUNNING) {
        see_off(keeper, guest, &message);
    }
    jt_message_close_fds(&message);
}

/* False if the program has closed our descriptors, whose numbers may be its own by now. */
static bool attend(struct keeper *keeper, int64_t deadline_ns)
{
    int64_t from_ns = jt_now(NULL);
    long sleeps = jt_thread_sleeps();
    struct timespec left = jt_timespec(JT_MAX(JT_MIN(deadline_ns - from_ns, LONGEST_SLEEP_NS), 0));
    struct pollfd *polls = keeper->polls;
    size_t count = 0;

    polls[count++] = (struct pollfd){.fd = keeper->place.listener, .events = POLLIN};
    for (size_t i = 0; i < keeper->guest_count; i++)
        if (keeper->guests[i].stage != GONE)
            polls[count++] = (struct pollfd){.fd = keeper->guests[i].connection, .events = POLLIN};
    ppoll(polls, count, &left, NULL);
    keeper->awake_ns = jt_thread_sleeps() > sleeps + 1 ? from_ns : jt_now(NULL);
    if (keeper->place.segment >= 0 && !jt_segment_is_at(keeper->place.segment))
        return false;
    for (size_t i = 0, next = 1; i < keeper->guest_count; i++)
        if (keeper->guests[i].stage != GONE && polls[next++].revents)
            hear(keeper, &keeper->guests[i]);

    int connection = polls[0].revents ? jt_meeting_admit(keeper->place.listener) : -1;

    if (connection >= 0) {
        add_guest(keeper, connection);
    } else if (polls[0].revents && (errno == EMFILE || errno == ENFILE)) {
        /* Further ranks then get a keeper of their own. */
        jt_meeting_close(keeper->place.listener);
        keeper->place.listener = -1;
    }
    return true;
}

/* ---- Measuring ------------------------------------------------------------------------------ */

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

static int begin_session(struct keeper *keeper)
{
    struct jt_node_config *config = &keeper->config;
    int status = gpus_offered(keeper) > keeper->gpus_known ? open_meter(keeper) : 0;

    if (status == 0 && config->check)
        status = config->check(config->context, keeper->meter);
    if (status < 0)
        return status;
    config->session.launch.job.takes_over = keeper->sequel;
    keeper->session = jt_session_begin(keeper->meter, &config->session);
    if (!keeper->session)
        return -errno;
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
        result.summary = jt_session_conclude(keeper->session, &keeper->ending);
        if (config->present)
            succeeds(keeper, config->present(config->context, &result));
    }
    jt_session_free(keeper->session);
    keeper->session = NULL;
    keeper->sequel = true;
}

/* A meter's channels are fixed, so it waits for every rank's GPUs. 0 if there is no need. */
static int64_t roll_call_deadline(const struct keeper *keeper)
{
    int expected = keeper->config.session.launch.job.local_ranks;

    if (keeper->session || !keeper->wants_offers)
        return 0;
    if (keeper->at[CONNECTED] || keeper->at[OFFERING])
        return keeper->came_ns + OFFER_PATIENCE_NS;
    return expected && keeper->at[READY] >= (size_t)expected
               ? 0
               : keeper->came_ns + STRAGGLER_PATIENCE_NS;
}

static int welcome_ready(struct keeper *keeper)
{
    /* A latecomer has brought a GPU. */
    if (keeper->session && gpus_offered(keeper) > keeper->gpus_known)
        end_session(keeper);

    int status = keeper->session ? 0 : begin_session(keeper);

    if (status < 0)
        return status;
    jt_session_resume(keeper->session);
    for (size_t i = 0; i < keeper->guest_count; i++) {
        struct guest *guest = &keeper->guests[i];

        if (guest->stage == READY) {
            count_rank(keeper, guest);
            tell(keeper, guest, JT_SAY_WELCOME, RUNNING);
        } else if (guest->stage == STAYING && !(i == 0 && keeper->founder_left_ns)) {
            tell(keeper, guest, JT_SAY_GOODBYE, GONE);
        }
    }
    jt_message_close_fds(&keeper->last_farewell);
    return 0;
}

/* When the keeper is to end, unless something happens before. */
static int64_t closing_time(const struct keeper *keeper)
{
    if (keeper->at[RUNNING] == 0 && keeper->at[READY] == 0 && !keeper->at[OFFERING] &&
        !keeper->at[CONNECTED] &&
        !(keeper->at[STAYING] && ranks_are_missing(keeper) && !keeper->sequel &&
          !keeper->ending.signal))
        return 0;
    if (keeper->founder_left_ns)
        return keeper->founder_left_ns + STRAGGLER_PATIENCE_NS;
    return keeper->session && !keeper->at[RUNNING] ? keeper->left_ns + STRAGGLER_PATIENCE_NS
                                                   : INT64_MAX;
}

/* False if the descriptors are lost. */
static bool serve(struct keeper *keeper)
{
    for (;;) {
        int64_t now_ns = jt_now(NULL);

        if (keeper->at[READY] && now_ns >= roll_call_deadline(keeper) &&
            !succeeds(keeper, welcome_ready(keeper)))
            return true;
        if (keeper->session && !keeper->at[RUNNING])
            jt_session_pause(keeper->session);
        if (now_ns >= closing_time(keeper))
            return true;
        if (!attend(keeper, keeper->at[READY] ? roll_call_deadline(keeper) : closing_time(keeper)))
            return false;
    }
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
        if (guest->stage == STAYING || (refuses && guest->stage != GONE && guest->stage != RUNNING))
            tell(keeper, guest, JT_SAY_GOODBYE, GONE);
        else if (guest->stage != GONE)
            jt_meeting_close(guest->connection);
    jtap_meter_close(keeper->meter);
    jt_mapping_close(&keeper->mapping);
}

void jt_keep_node(const struct jt_node_config *config, const struct jt_keeper_place *place)
{
    struct keeper keeper = {.config = *config,
                            .place = *place,
                            .mapping.fd = -1,
                            .last_farewell = jt_message(JT_SAY_ENDED),
                            .goodbye = jt_message(JT_SAY_GOODBYE)};

    add_guest(&keeper, place->founder);
    if (config->meter.segment_path)
        jt_mapping_open(&keeper.mapping, config->meter.segment_path);
    if (!keeper.guest_count || !succeeds(&keeper, open_meter(&keeper)) || serve(&keeper))
        close_down(&keeper);
    free(keeper.polls);
    jt_arena_free(&keeper.arena);
}

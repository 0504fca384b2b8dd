#include "library/node/guests.h"

#include "library/base/grow.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

void jt_guests_add(struct jt_guests *guests, int connection)
{
    if (!jt_grow(&guests->list, &guests->capacity, guests->count + 1, sizeof *guests->list) ||
        !jt_grow(&guests->polls, &guests->poll_capacity, guests->count + 2,
                 sizeof *guests->polls)) {
        jt_meeting_close(connection);
        return;
    }
    guests->list[guests->count++] =
        (struct jt_node_guest){JT_CONNECTED, connection, .attachment = -1};
    guests->at[JT_CONNECTED]++;
    guests->came_ns = jt_now(NULL);
}

void jt_guest_move(struct jt_guests *guests, struct jt_node_guest *guest, enum jt_stage stage)
{
    guests->at[guest->stage]--;
    guests->at[guest->stage = stage]++;
    if (guests->running)
        *guests->running = (uint32_t)guests->at[JT_RUNNING];
    if (stage != JT_GONE)
        return;
    jt_meeting_close(guest->connection);
    if (guest->attachment >= 0)
        close(guest->attachment);
}

/* A rank is counted before it runs, and told before its connection closes. */
void jt_guest_tell(struct jt_guests *guests, struct jt_node_guest *guest,
                   const struct jt_message *message, enum jt_stage stage)
{
    if (stage != JT_GONE)
        jt_guest_move(guests, guest, stage);
    jt_message_send(guest->connection, message);
    if (stage == JT_GONE)
        jt_guest_move(guests, guest, stage);
}

void jt_guests_await(struct jt_guests *guests, int64_t longest_ns)
{
    struct timespec longest = jt_timespec(JT_MAX(longest_ns, 0));
    struct pollfd *polls = guests->polls;
    size_t count = 0;

    polls[count++] = (struct pollfd){.fd = guests->listener, .events = POLLIN};
    for (size_t i = 0; i < guests->count; i++)
        if (guests->list[i].stage != JT_GONE)
            polls[count++] = (struct pollfd){.fd = guests->list[i].connection, .events = POLLIN};
    ppoll(polls, count, &longest, NULL);
}

void jt_guests_attend(struct jt_guests *guests,
                      void (*hear)(void *context, struct jt_node_guest *guest), void *context)
{
    for (size_t i = 0, next = 1; i < guests->count; i++)
        if (guests->list[i].stage != JT_GONE && guests->polls[next++].revents)
            hear(context, &guests->list[i]);
    if (!guests->polls[0].revents)
        return;

    int connection = jt_meeting_admit(guests->listener);

    if (connection >= 0) {
        jt_guests_add(guests, connection);
    } else if (errno == EMFILE || errno == ENFILE) {
        /* Further ranks then get a keeper of their own. */
        jt_meeting_close(guests->listener);
        guests->listener = -1;
    }
}

void jt_guests_free(struct jt_guests *guests)
{
    free(guests->list);
    free(guests->polls);
}

#include "library/regions/audience.h"

#include "library/base/ancestry.h"
#include "library/base/util.h"

#include <unistd.h>

static uint32_t count_viewers(const struct jt_tables *tables)
{
    uint32_t count = atomic_load(&tables->viewer_count);

    return JT_MIN(count, JT_THREADS_MAX);
}

int jt_audience_of(const struct jt_tables *tables, const char *domain)
{
    char offered[JT_LABEL_MAX + 1];

    for (int i = 0; i < JT_AUDIENCES_MAX && atomic_load(&tables->gpus[i].key); i++)
        if (jt_label_read(&tables->gpus[i].domain, offered) && jt_equal(offered, domain))
            return i;
    return JT_EVERYBODY;
}

/* The latest, if an id was reused. */
static const struct jt_viewer *viewer_with_id(const struct jt_tables *tables, int pid)
{
    for (uint32_t i = count_viewers(tables); i-- > 0;)
        if (atomic_load(&tables->viewers[i].ticket) && JT_PEEK(tables->viewers[i].pid) == pid)
            return &tables->viewers[i];
    return NULL;
}

int jt_own_rank_pid(const struct jt_tables *tables)
{
    int pid = getpid();

    for (int i = 0; count_viewers(tables) && i < JT_MOST_ANCESTORS && pid > 1; i++) {
        if (viewer_with_id(tables, pid))
            return pid;
        pid = jt_parent_process(pid);
    }
    return getpid();
}

uint64_t jt_audiences_missed(const struct jt_tables *tables, int rank_pid)
{
    const struct jt_viewer *viewer = viewer_with_id(tables, rank_pid);

    return viewer ? ~JT_PEEK(viewer->sees) : 0;
}

void jt_audiences_count(const struct jt_mapping *mapping, uint32_t ranks[JT_AUDIENCES_MAX])
{
    const struct jt_viewer *viewers = mapping->tables->viewers;

    for (uint32_t viewer = count_viewers(mapping->tables); viewer-- > 0;) {
        uint32_t ticket = atomic_load(&viewers[viewer].ticket);

        if (!ticket || !jt_ticket_is_alive(mapping, ticket))
            continue;
        for (uint64_t sees = JT_PEEK(viewers[viewer].sees); sees; sees &= sees - 1)
            ranks[__builtin_ctzll(sees)]++;
    }
}

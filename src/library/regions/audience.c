#include "library/regions/audience.h"

#include "library/base/ancestry.h"
#include "library/base/util.h"

static uint32_t count_viewers(const struct jt_tables *tables)
{
    uint32_t count = atomic_load(&tables->viewer_count);

    return JT_MIN(count, JT_THREADS_MAX);
}

int jt_audience_of(const struct jt_tables *tables, const char *domain)
{
    char offered[JT_NAME_MAX + 1];

    for (int i = 0; i < JT_AUDIENCES_MAX && atomic_load(&tables->gpus[i].key); i++)
        if (jt_label_read(&tables->gpus[i].domain, offered) && jt_equal(offered, domain))
            return i;
    return JT_EVERYBODY;
}

uint64_t jt_audiences_missed(const struct jt_mapping *mapping, int pid)
{
    const struct jt_viewer *viewers = mapping->tables->viewers;
    uint32_t count = count_viewers(mapping->tables);

    for (int i = 0; count && i < JT_MOST_ANCESTORS && pid > 1; i++, pid = jt_parent_process(pid))
        for (uint32_t viewer = count; viewer-- > 0;) /* the latest, if an id was reused */
            if (atomic_load(&viewers[viewer].ticket) && JT_PEEK(viewers[viewer].pid) == pid)
                return ~JT_PEEK(viewers[viewer].sees);
    return 0;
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

#include "library/shm/tables.h"

#include "library/base/text.h"
#include "library/shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TAILS_OFFSET (JT_TRACES_OFFSET + sizeof(struct jt_traces))

_Static_assert(sizeof(struct jt_tables) <= JT_TRACES_OFFSET - JT_TABLES_OFFSET, "tables must fit");
_Static_assert(TAILS_OFFSET + sizeof(struct jt_name_tails) <= JT_SEGMENT_BYTES,
               "the rest must fit");
_Static_assert(JT_DEPTH_MAX <= 1 << (JT_EVENT_REGION_SHIFT - JT_EVENT_DEPTH_SHIFT) &&
                   JT_REGION_COUNT <= 1 << (JT_EVENT_TIME_SHIFT - JT_EVENT_REGION_SHIFT),
               "an event must hold any depth and region");

bool jt_mapping_open(struct jt_mapping *mapping, const char *path)
{
    *mapping = (struct jt_mapping){.fd = jt_segment_open(path, JT_SEGMENT_BYTES)};
    if (mapping->fd >= 0)
        mapping->tables = jt_segment_map(mapping->fd, JT_TABLES_OFFSET, sizeof *mapping->tables);
    if (mapping->tables)
        mapping->tails = jt_segment_map(mapping->fd, TAILS_OFFSET, sizeof *mapping->tails);
    if (!mapping->tails)
        jt_mapping_close(mapping);
    return mapping->tables;
}

void jt_tables_note_unfollowed(const char *path)
{
    const uint64_t once = 1;
    size_t offset = offsetof(struct jt_tables, troubles) + JT_TROUBLE_UNFOLLOWED * sizeof once;
    int fd = jt_segment_open(path, JT_SEGMENT_BYTES);

    if (fd < 0)
        return;
    (void)!pwrite(fd, &once, sizeof once, JT_TABLES_OFFSET + (off_t)offset);
    jt_segment_close(fd);
}

void jt_mapping_add_traces(struct jt_mapping *mapping)
{
    mapping->traces = jt_segment_map(mapping->fd, JT_TRACES_OFFSET, sizeof *mapping->traces);
}

void jt_mapping_let_go(struct jt_mapping *mapping)
{
    if (mapping->fd >= 0)
        jt_segment_close(mapping->fd);
    mapping->fd = -1;
}

void jt_mapping_close(struct jt_mapping *mapping)
{
    jt_mapping_let_go(mapping);
    if (mapping->tables)
        munmap(mapping->tables, sizeof *mapping->tables);
    if (mapping->tails)
        munmap(mapping->tails, sizeof *mapping->tails);
    if (mapping->traces)
        munmap(mapping->traces, sizeof *mapping->traces);
    *mapping = (struct jt_mapping){.fd = -1};
}

/* These locks belong to the open file, which a mapping keeps open. Ticket 0 is never given out. */
static struct flock lock_for(uint32_t ticket)
{
    return (struct flock){.l_type = F_WRLCK,
                          .l_whence = SEEK_SET,
                          .l_start = JT_TABLES_OFFSET + (off_t)ticket,
                          .l_len = 1};
}

uint32_t jt_ticket_take(const struct jt_mapping *mapping)
{
    uint32_t ticket = atomic_fetch_add(&mapping->tables->tickets, 1) % (JT_UNWATCHED / 2) + 1;
    struct flock lock = lock_for(ticket);

    return fcntl(mapping->fd, F_OFD_SETLK, &lock) == 0 ? ticket : ticket | JT_UNWATCHED;
}

bool jt_ticket_is_alive(const struct jt_mapping *mapping, uint32_t ticket)
{
    struct flock lock = lock_for(ticket);

    return ticket & JT_UNWATCHED || fcntl(mapping->fd, F_OFD_GETLK, &lock) ||
           lock.l_type != F_UNLCK;
}

void jt_script_lock(const struct jt_mapping *mapping)
{
    struct flock lock = lock_for(0);

    while (fcntl(mapping->fd, F_OFD_SETLKW, &lock) && errno == EINTR)
        continue;
}

void jt_label_write(struct jt_label *label, const char *text)
{
    memcpy(label->text, text, strnlen(text, JT_LABEL_MAX));
    /* Pairs with jt_label_read(). */
    atomic_store_explicit(&label->written, 1, memory_order_release);
}

bool jt_label_read(const struct jt_label *label, char text[JT_LABEL_MAX + 1])
{
    bool written = atomic_load_explicit(&label->written, memory_order_acquire);
    size_t length = written ? jt_text_length_within(label->text, JT_LABEL_MAX) : 0;

    memcpy(text, label->text, length);
    text[length] = '\0';
    return written;
}

void jt_region_name_write(const struct jt_mapping *mapping, uint32_t region, const char *name)
{
    struct jt_marked_region *marked = &mapping->tables->regions[region];
    size_t length = strnlen(name, JT_NAME_MAX);

    if (length > JT_LABEL_MAX) {
        memcpy(mapping->tails->of[region], name + JT_LABEL_MAX, length - JT_LABEL_MAX);
        JT_POKE(marked->has_tail, 1);
    }
    jt_label_write(&marked->name, name);
}

void jt_region_name_read(const struct jt_mapping *mapping, uint32_t region,
                         char name[JT_NAME_MAX + 1])
{
    const struct jt_marked_region *marked = &mapping->tables->regions[region];

    if (!jt_label_read(&marked->name, name) || !JT_PEEK(marked->has_tail))
        return;
    memcpy(name, marked->name.text, JT_LABEL_MAX);
    memcpy(name + JT_LABEL_MAX, mapping->tails->of[region], sizeof *mapping->tails->of);
    name[jt_text_length_within(name, JT_NAME_MAX)] = '\0';
}

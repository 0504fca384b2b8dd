/* Each channel's readings are a chain of blocks, which can be followed from either end. */
#include "commands/import/log.h"

#include "library/base/error.h"
#include "library/base/file.h"
#include "library/base/path.h"
#include "library/base/text.h"

/* Beside the recording if it can be, since $TMPDIR is often memory. */
static int open_spool(const struct jt_log *log)
{
    const char *target = log->import->target;
    const char *folder = jt_text(log->arena, "%.*s.", (int)(jt_file_name(target) - target), target);
    int fd = jt_after(folder, "/dev/") ? -1 : jt_scratch_file(folder);

    return fd < 0 ? jt_scratch_file(jt_temporary_folder()) : fd;
}

static int transfer(const struct jt_log *log, struct jt_block *block, int64_t place, bool write)
{
    off_t offset = (place - 1) * (off_t)sizeof *block;
    ssize_t done = write ? pwrite(log->spool, block, sizeof *block, offset)
                         : pread(log->spool, block, sizeof *block, offset);
    int status = done < 0 ? -errno : -ENOSPC;

    if (done == sizeof *block)
        return 0;
    return jt_fail(status, "cannot keep the readings in a scratch file: %s",
                   jt_status_text(status));
}

int jt_spool_add(struct jt_log *log, struct jt_log_channel *channel, struct jt_log_point point)
{
    struct jt_block *block = &channel->block;
    int status = 0;

    if (JT_UNLIKELY(block->count == JT_BLOCK_POINTS)) {
        if (!log->places && (log->spool = open_spool(log)) < 0)
            return log->spool;
        if (!block->own)
            channel->first_place = block->own = ++log->places;
        block->next = ++log->places;
        status = transfer(log, block, block->own, true);
        *block = (struct jt_block){.previous = block->own, .own = block->next};
    }
    block->points[block->count++] = point;
    return status;
}

int jt_spool_rewind(struct jt_log *log, struct jt_log_channel *channel)
{
    if (!channel->first_place || channel->newest_first)
        return 0;

    int status = transfer(log, &channel->block, channel->block.own, true);

    return status < 0 ? status : transfer(log, &channel->block, channel->first_place, false);
}

int jt_spool_next(const struct jt_log *log, struct jt_log_channel *channel)
{
    struct jt_block *block = &channel->block;

    if (JT_UNLIKELY(channel->played == block->count)) {
        int64_t place = channel->newest_first ? block->previous : block->next;
        int status = place ? transfer(log, block, place, false) : 0;

        if (status < 0 || !place)
            return status;
        channel->played = 0;
    }
    channel->next =
        block->points[channel->newest_first ? block->count - 1 - channel->played : channel->played];
    channel->played++;
    return 1;
}

#include "library/limits/journal.h"

#include "library/base/ancestry.h"
#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>

static bool parse(struct jt_journal *journal, struct jt_arena *arena, char *text, const char *boot)
{
    const char *limit = strsep(&text, "\n"), *its_boot = strsep(&text, "\n");
    const char *holder = strsep(&text, "\n");
    uint64_t user, process, guardian;

    if (!text || !jt_equal(its_boot, boot) || jt_limit_parse(&journal->limit, limit) < 0 ||
        !jt_parse_u64(jt_parse_u64(jt_parse_u64(holder, &user), &process), &guardian))
        return false;
    journal->user = (unsigned)user;
    journal->process = (int)JT_MIN(process, INT_MAX);
    journal->guardian = (int)JT_MIN(guardian, INT_MAX);
    for (const char *line; (line = strsep(&text, "\n")) && *line;) {
        uint64_t found;
        const char *rest = jt_parse_u64(line, &found);

        if (!rest || *rest != ' ' ||
            !JT_APPEND(arena, journal->entries, journal->entry_count, {rest + 1, found}))
            return false;
    }
    return true;
}

size_t jt_journals_read(struct jt_journal **journals, struct jt_arena *arena, const char *root)
{
    struct jt_text_buffer buffer = {0};
    char **names, boot[JT_BOOT_ID_SIZE];
    int name_count = jt_path_list(&names, arena, root, JT_JOURNAL_FOLDER);
    size_t count = 0;

    *journals = NULL;
    if (name_count > 0)
        jt_boot_id(boot, root);
    for (int i = 0; i < name_count; i++) {
        struct jtap_file file = {jt_text(arena, "%s" JT_JOURNAL_FOLDER "/%s", root, names[i]), -1,
                                 NULL};
        char *text =
            jt_file_read_all(&file, &buffer) == 0 ? jt_arena_copy(arena, buffer.text) : NULL;
        struct jt_journal journal = {0};

        jt_file_close(&file);
        if (text && parse(&journal, arena, text, boot) &&
            jt_equal(file.path, jt_journal_path(arena, root, journal.limit)))
            JT_APPEND(arena, *journals, count, journal);
    }
    free(buffer.text);
    if (count > 1)
        qsort(*journals, count, sizeof **journals, jt_limit_compare);
    return count;
}

static const char *path_for(struct jt_arena *arena, const char *root, const char *prefix,
                            const char *name)
{
    int length = (int)strcspn(name, "/");

    return jt_text(arena, "%s" JT_JOURNAL_FOLDER "/%s%.*s%s%s", root, prefix, length, name,
                   name[length] ? "." : "", name[length] ? name + length + 1 : "");
}

const char *jt_journal_path(struct jt_arena *arena, const char *root, struct jt_limit limit)
{
    return path_for(arena, root, "", jt_limit_name(arena, limit));
}

const char *jt_journal_lock_path(struct jt_arena *arena, const char *root, struct jt_limit limit)
{
    return path_for(arena, root, ".lock-", jt_limit_domain(arena, limit));
}

int jt_journal_is_locked(struct jt_arena *arena, const char *root, struct jt_limit limit)
{
    struct flock lock = {.l_type = F_WRLCK};
    int fd = jt_open_for_reading(jt_journal_lock_path(arena, root, limit));

    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;

    int status = fcntl(fd, F_OFD_GETLK, &lock) < 0 ? -errno : lock.l_type != F_UNLCK;

    close(fd);
    return status;
}

/* Only its owner can open the lock, or anybody could hold it. Others go by the process. */
bool jt_journal_is_orphaned(struct jt_arena *arena, const char *root,
                            const struct jt_journal *journal)
{
    int locked = jt_journal_is_locked(arena, root, journal->limit);

    return locked < 0 ? !jt_process_exists(journal->guardian) : !locked;
}

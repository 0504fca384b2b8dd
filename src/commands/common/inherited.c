#include "commands/common/inherited.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"

#include <fcntl.h>
#include <unistd.h>

void jt_drop_inherited_files(const int *kept, size_t count)
{
    struct jt_arena arena = {0};
    char **names;
    int open_count = jt_path_list(&names, &arena, "", "/proc/self/fd");

    for (int i = 0; i < open_count; i++) {
        int64_t fd = -1;
        bool keeps = false;

        jt_parse_i64(names[i], &fd);
        for (size_t j = 0; j < count; j++)
            keeps |= fd == kept[j];
        if (!keeps)
            close((int)fd);
    }
    jt_arena_free(&arena);
    for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;)
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
}

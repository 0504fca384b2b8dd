/* Recordings of real machines, which are kept outside the project. */
#include "support/check.h"

#include "library/base/parse.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

const char *shared_data(const char *name)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", SHARED_DATA, name);
    if (access(path, R_OK)) {
        print_message("skipped: the recording %s is not here\n", path);
        skip();
    }
    return path;
}

/* "EOF" at the end of the last line stands for no final newline. */
static void unpack_lines(struct sim_machine *machine, FILE *archive, const char *path,
                         uint64_t count)
{
    char line[8192];
    int64_t offset = 0;

    sim_write(machine, path, "%s", "");
    for (; count > 0 && fgets(line, sizeof line, archive); count--) {
        size_t length = strlen(line);

        if (count == 1 && length >= 4 && jt_equal(line + length - 4, "EOF\n"))
            length -= 4;
        sim_write_bytes(machine, path, line, length, offset);
        offset += (int64_t)length;
    }
}

void unpack_ttar(struct sim_machine *machine, const char *name, const char *prefix)
{
    FILE *archive = fopen(shared_data(name), "re");
    const char *path = NULL, *rest;
    char line[PATH_MAX];
    uint64_t count;

    assert_non_null(archive);
    while (fgets(line, sizeof line, archive)) {
        line[strcspn(line, "\n")] = '\0';
        if ((rest = jt_after(line, "Path: ")))
            path = sim_path(machine, "%s",
                            prefix && jt_after(rest, prefix) ? jt_after(rest, prefix) : rest);
        else if (path && (rest = jt_after(line, "SymlinkTo: ")))
            sim_symlink(machine, path, rest);
        else if (path && jt_parse_u64(jt_after(line, "Lines: "), &count))
            unpack_lines(machine, archive, path, count);
    }
    fclose(archive);
}

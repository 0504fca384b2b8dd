/* libFuzzer's entries. FUZZ_TARGET names the target; without it, the program lists them. */
#include "fuzz.h"
#include "library/base/file.h"

#include <fcntl.h>
#include <stdio.h>

static struct {
    const char *name;
    fuzz_target *target;
} targets[64];
static size_t target_count;
static fuzz_target *chosen;

void fuzz_register(const char *name, fuzz_target *target)
{
    fuzz_require(target_count < JT_COUNT(targets));
    targets[target_count].name = name;
    targets[target_count++].target = target;
}

void fuzz_write(const char *path, const void *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    fuzz_require(fd >= 0 && jt_write_all(fd, bytes, size) == 0 && ftruncate(fd, (off_t)size) == 0);
    close(fd);
}

const char *fuzz_file(const struct fuzz_input *input)
{
    fuzz_write("input", input->bytes, input->size);
    return "input";
}

char **fuzz_lines(const struct fuzz_input *input)
{
    char **lines = jt_arena_alloc(input->arena, (input->size + 2) * sizeof *lines);
    char *rest = input->text;

    for (size_t i = 0; rest; i++)
        lines[i] = jt_arena_copy(input->arena, strsep(&rest, "\n"));
    return lines;
}

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *name = getenv("FUZZ_TARGET");

    (void)argc;
    (void)argv;
    for (size_t i = 0; i < target_count; i++) {
        if (!name)
            puts(targets[i].name);
        else if (jt_equal(name, targets[i].name))
            chosen = targets[i].target;
    }
    if (!chosen)
        exit(name ? EXIT_FAILURE : EXIT_SUCCESS);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct jt_arena arena = {0};
    char *text = calloc(1, size + 1);

    fuzz_require(text);
    chosen(&(struct fuzz_input){bytes, size, memcpy(text, bytes, size), &arena});
    jt_arena_free(&arena);
    free(text);
    return 0;
}

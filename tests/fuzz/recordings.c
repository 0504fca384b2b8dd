/* Recordings, whose checksums are mended first so that what lies behind them is reached. */
#include "../record/fuzz.h"
#include "commands/common/command.h"
#include "fuzz.h"
#include "library/record/chunk.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_FILES = 4
};

FUZZ_TARGET(recording)
{
    read_as_recording(input->bytes, input->size);
}

FUZZ_TARGET(result)
{
    read_as_result(input->bytes, input->size);
}

static void carry_out(const struct fuzz_input *input, const char *lines)
{
    const struct fuzz_input words = {
        .size = strlen(lines), .text = jt_arena_copy(input->arena, lines), .arena = input->arena};
    struct jt_call call = {0};

    fuzz_require(jt_call_parse(&call, jt_commands, fuzz_lines(&words)) == 0);
    if (call.command->main(&call) < 0)
        fuzz_require(*jtap_last_error());
    jt_arena_free(&call.arena);
}

/* The input is recordings, one after another. They become a folder, for report and export. */
FUZZ_TARGET(job)
{
    static const char *const commands[] = {
        "report\njob\n--all\n--json\n-\n--html\n/dev/null",
        "export\njob\n--to=5s\n--format=csv\n-o\n/dev/null",
        "export\njob\n--to=5s\n--format=perfetto\n-o\n/dev/null"};
    unsigned char *start = (unsigned char *)input->text, *end = start + input->size;

    mkdir("job", 0700);
    for (int i = 0; i < MOST_FILES; i++) {
        const char *path = jt_arena_print(input->arena, "job/%d.jtap", i);

        if (end - start <= JT_PREAMBLE_BYTES) {
            unlink(path);
            continue;
        }

        unsigned char *chunks = start + JT_PREAMBLE_BYTES;
        unsigned char *next = memmem(chunks, (size_t)(end - chunks), start, JT_PREAMBLE_BYTES);

        next = next ? next : end;
        jt_chunks_seal(chunks, (size_t)(next - chunks));
        fuzz_write(path, start, (size_t)(next - start));
        start = next;
    }
    carry_out(input, commands[input->size % JT_COUNT(commands)]);
}

#include "manual/manual.h"

#include "library/base/error.h"

#include <errno.h>
#include <stdlib.h>

void jt_manual_fail(const char *subject, const char *problem)
{
    fprintf(stderr, "manual: %s: %s\n", subject, problem);
    _Exit(JT_EXIT_FAILED);
}

char **jt_manual_read(struct jt_manual *manual, const char *path)
{
    FILE *file = fopen(jt_text(manual->arena, "%s/%s", manual->sources, path), "re");
    char **lines = NULL, *line = NULL;
    size_t count = 0, capacity = 0;

    if (!file)
        jt_manual_fail(path, jt_status_text(-errno));
    do {
        lines = jt_arena_grow(manual->arena, lines, count, sizeof *lines);
        if (!lines)
            jt_manual_fail(path, jt_status_text(-ENOMEM));
        lines[count] = getline(&line, &capacity, file) < 0
                           ? NULL
                           : jt_arena_print(manual->arena, "%.*s", (int)strcspn(line, "\n"), line);
    } while (lines[count++]);
    if (!feof(file))
        jt_manual_fail(path, "cannot be read to its end");
    free(line);
    fclose(file);
    return lines;
}

static void finish_file(struct jt_manual *manual)
{
    if (manual->arena->exhausted)
        jt_manual_fail(manual->output, jt_status_text(-ENOMEM));
    if (manual->file && (ferror(manual->file) || fclose(manual->file) != 0))
        jt_manual_fail(manual->output, "cannot be written to");
}

void jt_manual_begin(struct jt_manual *manual, const char *path)
{
    finish_file(manual);
    manual->file = fopen(jt_text(manual->arena, "%s/%s", manual->output, path), "we");
    if (!manual->file)
        jt_manual_fail(path, jt_status_text(-errno));
}

void jt_manual_line(struct jt_manual *manual, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fprintf(manual->file, "%s\n", jt_or_empty(jt_arena_vprint(manual->arena, format, arguments)));
    va_end(arguments);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        jt_manual_fail("usage", "SOURCE_FOLDER OUTPUT_FOLDER DATE");

    struct jt_arena arena = {0};
    struct jt_manual manual = {argv[1], argv[2], argv[3], &arena, NULL};

    jt_manual_write_commands(&manual);
    jt_manual_write_api(&manual);
    jt_manual_write_completion(&manual);
    finish_file(&manual);
    jt_arena_free(&arena);
    return 0;
}

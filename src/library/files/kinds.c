#include "library/files/kinds.h"

#include "library/base/file.h"
#include "library/record/reader.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    /* A result begins with its command, whose arguments may take 2 MiB. */
    HEAD_MOST_BYTES = 4 << 20,
};

bool jt_head_contains(const struct jt_file_head *head, const char *text)
{
    return memmem(head->bytes, head->size, text, strlen(text));
}

static int head_is_of_kind(const struct jt_file_head *head, const struct jt_file_kind *kind)
{
    if ((kind->start && !jt_after(head->bytes, kind->start)) ||
        (kind->contains && !jt_head_contains(head, kind->contains)))
        return 0;
    return kind->matches ? kind->matches(head) : 1;
}

int jt_file_is_of_kind(int fd, const char *path, const struct jt_file_kind *kind)
{
    char *bytes = malloc(HEAD_MOST_BYTES + 1);
    long size = bytes ? jt_pread(fd, bytes, HEAD_MOST_BYTES, 0) : -ENOMEM;
    int status = (int)size;

    if (bytes && size >= 0) {
        bytes[size] = '\0';
        status = head_is_of_kind(&(struct jt_file_head){path, bytes, (size_t)size}, kind);
    }
    free(bytes);
    return status;
}

/* ---- Recordings ----------------------------------------------------------------------------- */

bool jt_is_recording(const char *path)
{
    char start[JT_SIGNATURE_BYTES];
    struct stat file;
    int fd = stat(path, &file) == 0 && S_ISREG(file.st_mode) ? jt_open_for_reading(path) : -1;
    bool matches = fd >= 0 && read(fd, start, sizeof start) == sizeof start &&
                   memcmp(start, JT_SIGNATURE, sizeof start) == 0;

    if (fd >= 0)
        close(fd);
    return matches;
}

static int is_imported_log(const struct jt_file_head *head)
{
    struct jt_reader reader;
    int status = jt_reader_open(&reader, head->path);
    bool imported = status == 0 &&
                    jt_sources_are_log(reader.description.sources, reader.description.source_count);

    jt_reader_close(&reader);
    return status == -ENOMEM || status == -EMFILE || status == -ENFILE ? status : imported;
}

/* One that was cut short too early to tell is most likely a run. */
static int is_run(const struct jt_file_head *head)
{
    int imported = is_imported_log(head);

    return imported < 0 ? imported : !imported;
}

const struct jt_file_kind jt_run_kind = {"a measured run", JT_RECORDING_SUFFIX, JT_SIGNATURE,
                                         .matches = is_run, .needs_own_file = true};

const struct jt_file_kind jt_imported_log_kind = {"an imported log", JT_RECORDING_SUFFIX,
                                                  JT_SIGNATURE, .matches = is_imported_log,
                                                  .needs_own_file = true};

/* ---- Results -------------------------------------------------------------------------------- */

/* By two top-level keys of each command's document. */
static int has_keys_of_a_result(const struct jt_file_head *head)
{
    static const char *const keys[][2] = {
        {"\n  \"exit_status\": ", "\n  \"total\": {"},
        {"\n  \"rounds\": ", "\n  \"idle\": {"},
        {"\n  \"curve_watts\": [", "\n  \"loads\": ["},
        {"\n  \"max_slowdown\": ", "\n  \"best\": {"},
        {"\n  \"sources\": [", "\n  \"total\": {"},
    };

    for (size_t i = 0; i < JT_COUNT(keys); i++)
        if (jt_head_contains(head, keys[i][0]) && jt_head_contains(head, keys[i][1]))
            return true;
    return false;
}

/* A last line without its end is where the head was cut. */
static bool every_line(const struct jt_file_head *head,
                       bool (*fits)(const char *line, size_t length))
{
    const char *line = head->bytes;

    for (const char *end; (end = strchr(line, '\n')); line = end + 1)
        if (!fits(line, (size_t)(end - line)))
            return false;
    return line > head->bytes && (!*line || head->size == HEAD_MOST_BYTES);
}

static bool is_line_of_comparison(const char *line, size_t length)
{
    return length == 0 || *line == '|' || jt_after(line, "**") || jt_after(line, "- ") ||
           (jt_after(line, "The ") && memmem(line, length, " energy per ", 12)) ||
           memmem(line, length, " in shuffled order", 18);
}

/* Not notes that a comparison was pasted into. */
static int is_only_a_comparison(const struct jt_file_head *head)
{
    return every_line(head, is_line_of_comparison);
}

/* "solver;main;step 1200", under the name of its process. */
static bool is_folded_stack(const char *line, size_t length)
{
    const char *space = memrchr(line, ' ', length);
    size_t digits = space ? strspn(space + 1, "0123456789") : 0;

    return digits > 0 && space[1 + digits] == '\n' && memchr(line, ';', length);
}

static int is_only_folded_stacks(const struct jt_file_head *head)
{
    return every_line(head, is_folded_stack);
}

const struct jt_file_kind jt_json_kind = {"jouletap's JSON", ".json",
                                          "{\n  \"schema\": ", .matches = has_keys_of_a_result};

const struct jt_file_kind jt_html_kind = {"a jouletap page", ".html", "<!DOCTYPE html>\n",
                                          .contains = " · jouletap</title>\n<style>"};

/* A drawing program that saves it begins otherwise. */
const struct jt_file_kind jt_svg_kind = {
    "a jouletap plot", ".svg",
    .start = "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"jouletap-plot\" "};

const struct jt_file_kind jt_markdown_kind = {
    "a jouletap comparison", ".md", .contains = " energy per ", .matches = is_only_a_comparison};

const struct jt_file_kind jt_folded_kind = {"a list of folded stacks", ".folded",
                                            .matches = is_only_folded_stacks};

const struct jt_file_kind jt_baseline_kind = {"a jouletap baseline", ".baseline",
                                              .start = "jouletap baseline "};

const struct jt_file_kind jt_model_kind = {"a jouletap model", ".model",
                                           .start = "jouletap model "};

const struct jt_file_kind jt_capture_kind = {"a jouletap capture", ".tar", "capture.txt",
                                             .contains = "Saved by jouletap "};

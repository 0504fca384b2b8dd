#include "analysis/table/csv.h"

#include "library/base/error.h"
#include "library/base/file.h"
#include "library/base/path.h"
#include "library/base/text.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    BUFFER_BYTES = 128 << 10, /* also the longest row */
    SAMPLE_BYTES = 32 << 10,
    BYTE_ORDER_MARK = 0xfeff,
};

bool jt_is_among(const char *text, size_t length, const char *words)
{
    for (size_t size; *words; words += size + (words[size] == ' '))
        if ((size = strcspn(words, " ")) == length && strncasecmp(text, words, length) == 0)
            return true;
    return false;
}

int jt_csv_fail(const struct jt_csv *csv, const char *format, ...)
{
    char cause[400];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (!csv->line)
        return jt_fail(-EINVAL, "%.150s: %s", csv->name, cause);
    return jt_fail(-EINVAL, "%.150s, line %lld: %s", csv->name, (long long)csv->line, cause);
}

/* ---- From bytes to text --------------------------------------------------------------------- */

/* Returns how many bytes of UTF-8 it gave. */
static long read_text(struct jt_csv *csv, char *to, size_t room)
{
    char bytes[SAMPLE_BYTES], *in = bytes, *out = to;
    int64_t most = JT_MIN((int64_t)(csv->decoder ? sizeof bytes : room), csv->size - csv->offset);
    long got = jt_pread(csv->fd, csv->decoder ? bytes : to, (size_t)most, csv->offset);
    size_t left = (size_t)got;

    if (got < 0)
        return jt_fail_reading((int)got, csv->name);
    if (csv->decoder && iconv(csv->decoder, &in, &left, &out, &room) == (size_t)-1 &&
        errno == EILSEQ && out == to)
        return jt_csv_fail(csv, "the text is not in %.50s", csv->encoding);
    csv->offset += csv->decoder ? in - bytes : got;
    return csv->decoder ? out - to : got;
}

static long refill(struct jt_csv *csv)
{
    size_t kept = csv->filled - csv->at;

    if (kept > BUFFER_BYTES - sizeof(uint32_t))
        return jt_csv_fail(csv, "the row is longer than %d KiB, or a quote is never closed",
                           BUFFER_BYTES >> 10);
    memmove(csv->buffer, csv->buffer + csv->at, kept);

    long got = read_text(csv, csv->buffer + kept, BUFFER_BYTES - kept);

    csv->at = 0;
    csv->filled = kept + (size_t)JT_MAX(got, 0);
    csv->buffer[csv->filled] = '\0';
    /* A serial line leaves NULs, and so does a crash. */
    for (char *at = csv->buffer + kept; (at += strlen(at)) < csv->buffer + csv->filled; *at = ' ')
        csv->nuls++;
    csv->has_quotes = memchr(csv->buffer, '"', csv->filled);
    return got;
}

/* ---- Opening -------------------------------------------------------------------------------- */

int jt_scratch_file(const char *folder)
{
    char path[4096];

    snprintf(path, sizeof path, "%s/.jouletap-XXXXXX", folder);

    int fd = mkostemp(path, O_CLOEXEC);

    if (fd < 0)
        return jt_fail(-errno, "cannot make %.400s: %s", path, jt_status_text(-errno));
    unlink(path);
    return fd;
}

/* Later rows may have to settle what earlier ones mean, and a pipe can be read only once. */
static int copy_pipe(struct jt_csv *csv)
{
    char bytes[SAMPLE_BYTES];
    int copy = jt_scratch_file(jt_temporary_folder()), status = 0;

    if (copy < 0)
        return copy;
    for (ssize_t got; status == 0 && (got = read(csv->fd, bytes, sizeof bytes)) != 0;)
        status = got < 0 ? -errno : jt_write_all(copy, bytes, (size_t)got);
    close(csv->fd);
    csv->fd = copy;
    return status < 0 ? jt_fail_reading(status, csv->name) : 0;
}

/* Commas and spaces also occur within cells, so the rarer characters win if they are frequent. */
static char find_separator(const char *sample, char line_end)
{
    static const char candidates[] = "\t;|,";
    size_t lines[sizeof candidates - 1] = {0}, most = 0;
    unsigned seen = 0;
    bool quoted = false;

    for (const char *at = sample; *at && at < sample + SAMPLE_BYTES; at++) {
        const char *candidate = quoted ? NULL : strchr(candidates, *at);
        unsigned index = candidate ? (unsigned)(candidate - candidates) : 0;

        if (candidate && !(seen & 1U << index)) {
            seen |= 1U << index;
            lines[index]++;
            most = JT_MAX(most, lines[index]);
        }
        quoted ^= *at == '"';
        if (*at == line_end)
            seen = quoted = false;
    }
    for (size_t i = 0; i < JT_COUNT(lines); i++)
        if (lines[i] >= 2 && 2 * lines[i] > most)
            return candidates[i];
    return ' ';
}

int jt_csv_rewind(struct jt_csv *csv)
{
    csv->offset = csv->line = csv->lines = csv->nuls = 0;
    csv->at = csv->filled = csv->count = 0;
    if (csv->decoder)
        iconv_close(csv->decoder);
    csv->decoder = csv->encoding ? iconv_open("UTF-8", csv->encoding) : NULL;
    if ((intptr_t)csv->decoder != -1)
        return (int)JT_MIN(refill(csv), 0);
    csv->decoder = NULL;
    return jt_fail(-ENOTSUP, "this system cannot convert '%.50s'; 'iconv -l' lists the encodings",
                   csv->encoding);
}

int jt_csv_branch(struct jt_csv *branch, const struct jt_csv *csv)
{
    *branch = *csv;
    branch->borrowed = true;
    branch->decoder = NULL;
    branch->buffer = calloc(1, BUFFER_BYTES + 1);
    branch->cells = malloc(JT_CELLS_MAX * sizeof *branch->cells);
    return branch->buffer && branch->cells ? jt_csv_rewind(branch) : jt_fail_memory();
}

int jt_csv_open(struct jt_csv *csv, const char *path, const char *encoding)
{
    bool standard = jt_equal(path, "-");
    struct stat file;
    uint16_t mark = 0;

    *csv = (struct jt_csv){.name = standard ? "standard input" : path, .encoding = encoding};
    csv->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (csv->fd < 0)
        return jt_fail_reading(-errno, csv->name);

    int status = lseek(csv->fd, 0, SEEK_CUR) != 0 ? copy_pipe(csv) : 0;

    if (status < 0)
        return status;
    if (pread(csv->fd, &mark, sizeof mark, 0) < 0 || fstat(csv->fd, &file) < 0)
        return jt_fail_reading(-errno, csv->name);
    if (!encoding && (mark == BYTE_ORDER_MARK || mark == __builtin_bswap16(BYTE_ORDER_MARK)))
        csv->encoding = "UTF-16";
    csv->size = file.st_size;
    status = jt_csv_branch(csv, csv);
    csv->borrowed = false;
    if (status < 0)
        return status;
    csv->line_end = !strchr(csv->buffer, '\n') && strchr(csv->buffer, '\r') ? '\r' : '\n';
    csv->separator = find_separator(csv->buffer, csv->line_end);
    return 0;
}

void jt_csv_close(struct jt_csv *csv)
{
    if (csv->name && !csv->borrowed && csv->fd >= 0)
        close(csv->fd);
    if (csv->decoder)
        iconv_close(csv->decoder);
    free(csv->buffer);
    free((void *)csv->cells);
    *csv = (struct jt_csv){0};
}

/* ---- Cells ---------------------------------------------------------------------------------- */

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static inline void add_cell(struct jt_csv *csv, char *start, char *end)
{
    while (start < end && (is_blank(*start) || (*start == '\xc2' && start[1] == '\xa0')))
        start += is_blank(*start) ? 1 : 2;
    while (end > start &&
           (is_blank(end[-1]) || (end[-1] == '\xa0' && end - start > 1 && end[-2] == '\xc2')))
        end -= is_blank(end[-1]) ? 1 : 2;
    *end = '\0';
    if (csv->count < JT_CELLS_MAX)
        csv->cells[csv->count] = start;
    csv->count++;
}

static void split_plain(struct jt_csv *csv, char *at, char *end)
{
    for (char *stop; (stop = memchr(at, csv->separator, (size_t)(end - at))); at = stop + 1)
        add_cell(csv, at, stop);
    add_cell(csv, at, end);
}

/* Where blanks separate cells, they also stand within "14 Jul 2023 9:30 PM" and "0.25 kWh". */
static bool goes_on(const char *cell, const char *end, const char *word)
{
    size_t length = strcspn(word, " \t\r"), so_far = (size_t)(end - cell);

    if (*word == '(' || *word == '[' || (so_far == 1 && *cell == '#'))
        return true;
    if (jt_is_among(cell, so_far, "date") && jt_is_among(word, length, "time"))
        return true;
    if (!jt_is_digit(end[-1]))
        return false;
    return jt_is_among(word, length, "w mw kw j mj kj wh kwh v mv a ma s ms am pm utc") ||
           (memchr(word, ':', length) && !memchr(cell, ':', so_far) && so_far >= 6 &&
            (memchr(cell, '-', so_far) || memchr(cell, '/', so_far) || cell[2] == '.'));
}

static bool ends_cell(const struct jt_csv *csv, const char *cell, const char *out, const char *at)
{
    if (csv->separator != ' ')
        return *at == csv->separator;
    return is_blank(*at) && out > cell && !is_blank(out[-1]) &&
           !goes_on(cell, out, at + strspn(at, " \t\r"));
}

/* Drops the quotes in place. A quote within a cell, as for inches, is just a character. */
static void split_carefully(struct jt_csv *csv, char *at, const char *end)
{
    char *cell = at, *out = at;

    for (bool quoted = false; at < end; at++) {
        if (*at == '"' && quoted && at[1] == '"')
            *out++ = *at++;
        else if (*at == '"' && (quoted || out == cell))
            quoted = !quoted;
        else if (!quoted && ends_cell(csv, cell, out, at)) {
            add_cell(csv, cell, out);
            cell = out = at + 1;
        } else if (out > cell || !is_blank(*at))
            *out++ = *at;
    }
    add_cell(csv, cell, out);
}

/* ---- Rows ----------------------------------------------------------------------------------- */

/* The first line end outside quotes, or NULL. */
static char *end_of_quoted_row(const struct jt_csv *csv, char *at, const char *end, int64_t *breaks)
{
    bool quoted = false, may_open = true;

    for (*breaks = 0; at < end; at++) {
        if (*at == csv->line_end && !quoted)
            return at;
        *breaks += *at == csv->line_end;
        if (*at == '"' && (quoted || may_open)) {
            quoted = !quoted;
            may_open = true;
        } else {
            may_open = *at == csv->separator || (may_open && is_blank(*at));
        }
    }
    return NULL;
}

/* Files that were joined have a byte-order mark in the middle, and a serial line has noise. */
static char *skip_noise(char *start)
{
    const char *at = start, *next = start;

    for (uint32_t c; *next && ((c = jt_text_next(&next)) == BYTE_ORDER_MARK || c == JT_NOT_UTF8 ||
                               (c <= ' ' && c != '\t'));
         at = next)
        if (c == BYTE_ORDER_MARK)
            start += next - start;
    return jt_is_digit(*at) || *at == '#' ? start + (at - start) : start;
}

static int read_row(struct jt_csv *csv)
{
    char *start, *end;
    int64_t breaks = 0;
    bool quotes;

    csv->line = csv->lines + 1;
    for (long got = 1;; got = refill(csv)) {
        if (got < 0)
            return (int)got;

        char *limit = csv->buffer + csv->filled;

        start = csv->buffer + csv->at;
        end = memchr(start, csv->line_end, (size_t)(limit - start));
        quotes = csv->has_quotes && !csv->ignores_quotes &&
                 memchr(start, '"', (size_t)((end ? end : limit) - start));
        if (quotes)
            end = end_of_quoted_row(csv, start, limit, &breaks);
        csv->unfinished = !end;
        if (end)
            break;
        if (got == 0 && start == limit)
            return 0;
        if (got == 0 && breaks)
            return jt_csv_fail(csv, "a quote is never closed");
        if (got == 0) {
            end = limit;
            break;
        }
    }
    csv->at += (size_t)(end - start) + !csv->unfinished;
    csv->lines = csv->line + breaks;
    /* A plain row is ended last: to search bytes that were just written stalls the processor. */
    if (JT_UNLIKELY(quotes || csv->separator == ' ' || (signed char)*start <= ' ')) {
        *end = '\0';
        start = skip_noise(start);
    }
    csv->count = 0;
    if (quotes || csv->separator == ' ')
        split_carefully(csv, start, end);
    else
        split_plain(csv, start, end);
    return csv->count > JT_CELLS_MAX ? jt_csv_fail(csv, "more than %d cells", JT_CELLS_MAX) : 1;
}

int jt_csv_next(struct jt_csv *csv)
{
    int status;

    while ((status = read_row(csv)) > 0) {
        while (csv->count && !*csv->cells[csv->count - 1])
            csv->count--;
        if (csv->count)
            return 1;
    }
    csv->count = 0;
    return status;
}

bool jt_csv_recurs(const struct jt_csv *csv)
{
    const char *last = csv->cells[csv->count - 1];

    return memmem(csv->buffer + csv->at, csv->filled - csv->at, last, strlen(last));
}

/* CSV as in RFC 4180, but for its line ends: one table in a file, or all of them in a folder. */
#include "output/export/formats.h"
#include "output/export/tables.h"

#include "library/base/text.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>

struct csv {
    struct jt_stage *stage;
    const struct jt_column *columns;
};

/* Whether a spreadsheet might run a cell that begins here. */
static bool starts_formula(const char *text)
{
    text += strspn(text, " \"");

    /* Some take the full-width forms of these signs for the plain ones. */
    uint32_t character = *text ? jt_text_next(&text) : 0;
    uint32_t plain = character > 0xff00 && character < 0xff5f ? character - 0xfee0 : character;

    return plain == '=' || plain == '+' || plain == '-' || plain == '@';
}

void jt_csv_put_text(FILE *stream, const char *text)
{
    bool quoted = text[strcspn(text, ",;\"")];

    if (quoted)
        putc_unlocked('"', stream);
    if (starts_formula(text))
        putc_unlocked('\'', stream);
    for (; *text; text++) {
        putc_unlocked(*text, stream);
        if (*text == '"')
            putc_unlocked('"', stream);
        /* Where the comma is the decimal mark, spreadsheets split lines at semicolons. */
        else if (*text == ';' && starts_formula(text + 1))
            putc_unlocked('\'', stream);
    }
    if (quoted)
        putc_unlocked('"', stream);
}

/* To ten significant digits, or in full from there on. Returns the end. */
static char *put_number(char *text, double value)
{
    double size = fabs(value), scale = 1;
    int decimals = 0;

    if (size >= 1e18 || (size < 1e-6 && size > 0))
        return text + snprintf(text, JT_DECIMAL_MAX, "%.10g", value);
    for (; size > 0 && size * scale < 1e9; decimals++)
        scale *= 10;
    return jt_put_decimal(text, llround(value * scale), decimals);
}

/* Copies the usual text, a short name that needs no care, and returns the end. Otherwise NULL. */
static char *put_plain(char *to, const char *text)
{
    if (*text && (*text < 'a' || *text > 'z'))
        return NULL;
    for (const char *limit = to + JT_DECIMAL_MAX; *text; *to++ = *text++)
        if (to == limit || *text == ',' || *text == ';' || *text == '"')
            return NULL;
    return to;
}

/* A row is gathered first, since a call into stdio costs more than most cells do. */
static int put_row(void *context, const union jt_cell *cell)
{
    const struct csv *csv = context;
    FILE *stream = csv->stage->stream;
    char line[JT_MOST_COLUMNS * (JT_DECIMAL_MAX + 1)], *end = line, *next;

    for (const struct jt_column *column = csv->columns; column->name; column++, cell++) {
        if (column->type == JT_COLUMN_TIME) {
            end = jt_put_decimal(end, cell->ns, 9);
        } else if (column->type != JT_COLUMN_TEXT) {
            end = isfinite(cell->number) ? put_number(end, cell->number) : end;
        } else if ((next = put_plain(end, jt_or_empty(cell->text)))) {
            end = next;
        } else {
            fwrite_unlocked(line, 1, (size_t)(end - line), stream);
            jt_csv_put_text(stream, cell->text);
            end = line;
        }
        *end++ = column[1].name ? ',' : '\n';
    }
    fwrite_unlocked(line, 1, (size_t)(end - line), stream);
    return jt_stage_check(csv->stage);
}

static int write_table(struct jt_export *export, struct jt_stage *stage,
                       const struct jt_export_table *table, const char *suffix)
{
    const struct jt_export_table *wide = jt_export_table_in(export, table);

    if (!wide)
        return -errno;

    struct csv csv = {stage, wide->columns};
    int status = jt_stage_open(stage, suffix);

    if (status < 0)
        return status;
    for (const struct jt_column *column = csv.columns; column->name; column++)
        fprintf(stage->stream, "%s%c", column->name, column[1].name ? ',' : '\n');
    return jt_export_table_write(export, table, (struct jt_row_sink){&csv, put_row});
}

static bool is_wanted(const struct jt_export *export, const struct jt_export_table *table)
{
    return !export->table || jt_equal(export->table, table->name);
}

static const char *file_name(const struct jt_export *export, const struct jt_export_table *table)
{
    return jt_text(export->arena, "%s.csv", table->name);
}

/* Columns after `flags` were added in later releases, and a job's come last. */
static bool is_header_of(const char *line, const struct jt_column *column)
{
    bool enough = false;

    for (const char *rest; column->name && (rest = jt_after(line, column->name)); column++) {
        enough |= jt_equal(column->name, "flags") || !column[1].name;
        if (enough &&
            (*rest == '\n' || jt_after(rest, ",step\n") || jt_after(rest, ",step,host\n")))
            return true;
        if (*rest != ',')
            break;
        line = rest + 1;
    }
    return false;
}

static int has_header_of_a_table(const struct jt_file_head *head)
{
    const struct jt_export_table *const *table = jt_export_tables;

    while (*table && !is_header_of(head->bytes, (*table)->columns))
        table++;
    return *table != NULL;
}

static const struct jt_file_kind kind = {"a table that jouletap exported", ".csv",
                                         .matches = has_header_of_a_table};

static int prepare_csv(const struct jt_export *export, struct jt_stage *stage)
{
    struct stat out;

    if (!jt_text_ends_with(stage->out, "/") &&
        !(stat(stage->out, &out) == 0 && S_ISDIR(out.st_mode)))
        return jt_stage_file(stage, &kind, true);

    int status = jt_stage_folder(stage, "");

    for (size_t i = 0; status == 0 && jt_export_tables[i]; i++)
        if (is_wanted(export, jt_export_tables[i]))
            status = jt_stage_claim(stage, file_name(export, jt_export_tables[i]), &kind);
    return status;
}

static int write_csv(struct jt_export *export, struct jt_stage *stage)
{
    bool folder = !stage->direct && !*stage->stem;
    int status = 0;

    for (const struct jt_export_table *const *table = jt_export_tables; *table; table++) {
        if (!is_wanted(export, *table))
            continue;
        status = write_table(export, stage, *table, folder ? file_name(export, *table) : "");
        if (status < 0 || !folder)
            break;
    }
    return status;
}

const struct jt_export_format jt_csv_format = {
    .name = "csv",
    .extensions = {".csv"},
    .prepare = prepare_csv,
    .write = write_csv,
};

#include "library/sources/common/fields.h"

#include "library/base/clock.h"
#include "library/base/file.h"
#include "library/sources/common/built_in.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct table {
    const struct jt_field_file *format;
    /* Stays open: on many kernels only root may open a zombie's `io`. */
    struct jtap_file file;
    struct jt_fields fields;
    uint64_t batch; /* the one that `fields` and `status` are from */
    int status;
};

struct field_source {
    const char *folder;
    /* Ties /proc/PID to one process, so that a later owner of the id is never read. */
    int folder_fd;
    enum jtap_scope scope;
    struct jt_text_buffer buffer;
    uint64_t batch;
    size_t table_count;
    struct table tables[];
};

struct field_channel {
    struct table *table;
    struct jt_field latest;
    size_t place; /* where the field was last time; CPUs and interfaces come and go */
};

struct jt_field *jt_fields_add(struct jt_fields *fields, const char *row, const char *column,
                               enum jt_field_type type, uint64_t value)
{
    if (strlen(row) + (column ? 1 + strlen(column) : 0) >= sizeof fields->items->name)
        return NULL;
    if (fields->count == fields->room &&
        !JT_APPEND(&fields->arena, fields->items, fields->room, {.value = 0}))
        return NULL;

    struct jt_field *field = &fields->items[fields->count++];
    char *end = stpcpy(field->name, row);

    if (column)
        stpcpy(stpcpy(end, "."), column);
    field->value = value;
    field->type = type;
    field->unknown = false;
    return field;
}

static int open_folder(struct field_source *state)
{
    if (state->folder_fd < 0)
        state->folder_fd = open(state->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return state->folder_fd < 0 ? -errno : 0;
}

static void close_files(struct field_source *state)
{
    for (size_t i = 0; i < state->table_count; i++)
        jt_file_close(&state->tables[i].file);
    if (state->folder_fd >= 0)
        close(state->folder_fd);
    state->folder_fd = -1;
}

/* The next batch may come from another thread, which has other files. */
static void end_batch(struct field_source *state)
{
    if (state->scope == JTAP_SCOPE_THREAD)
        close_files(state);
}

static int scan(struct field_source *state, struct table *table)
{
    int status = open_folder(state);

    if (status < 0)
        return status;
    if (table->file.fd < 0)
        table->file.fd = openat(state->folder_fd, table->format->name,
                                O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    status = table->file.fd < 0 ? -errno : jt_file_read_all(&table->file, &state->buffer);
    if (status < 0)
        return status;
    table->fields.count = 0;
    table->format->scan(&table->fields, state->buffer.text);
    return table->fields.arena.exhausted ? -ENOMEM : 0;
}

static struct jtap_channel_spec spec_for(enum jt_field_type type)
{
    uint64_t tick_rate = (uint64_t)sysconf(_SC_CLK_TCK);
    int64_t tick_ns = JT_SECOND / (int64_t)tick_rate;
    const struct {
        enum jtap_kind kind;
        const char *unit;
        uint64_t scale_num, scale_den;
        int64_t period_ns;
    } types[] = {
        [JT_FIELD_COUNT] = {JTAP_KIND_COUNTER, "", 1, 1, 0},
        [JT_FIELD_BYTES] = {JTAP_KIND_COUNTER, "B", 1, 1, 0},
        [JT_FIELD_NANOSECONDS] = {JTAP_KIND_COUNTER, "s", 1, JT_SECOND, 0},
        [JT_FIELD_TICKS] = {JTAP_KIND_COUNTER, "s", 1, tick_rate, tick_ns},
        [JT_FIELD_WAVERING_TICKS] = {JTAP_KIND_COUNTER, "s", 1, tick_rate, tick_ns},
        [JT_FIELD_LEVEL] = {JTAP_KIND_GAUGE, "", 1, 1, 0},
        [JT_FIELD_LEVEL_BYTES] = {JTAP_KIND_GAUGE, "B", 1, 1, 0},
        [JT_FIELD_LEVEL_KIB] = {JTAP_KIND_GAUGE, "B", 1024, 1, 0},
        [JT_FIELD_LEVEL_PAGES] = {JTAP_KIND_GAUGE, "B", (uint64_t)sysconf(_SC_PAGESIZE), 1, 0},
        [JT_FIELD_LEVEL_TICKS] = {JTAP_KIND_GAUGE, "s", 1, tick_rate, 0},
    };

    return (struct jtap_channel_spec){
        .kind = types[type].kind,
        .unit = types[type].unit,
        .scale_num = types[type].scale_num,
        .scale_den = types[type].scale_den,
        .period_ns = types[type].period_ns,
    };
}

static int add_channels(struct jtap_probe *probe, struct field_source *state, struct table *table)
{
    int status = scan(state, table);

    for (size_t i = 0; status >= 0 && i < table->fields.count; i++) {
        struct field_channel channel = {table, table->fields.items[i], i};
        struct jtap_channel_spec spec = spec_for(channel.latest.type);

        spec.name = channel.latest.name;
        spec.handle = JT_KEPT(probe, channel);
        spec.scope = state->scope;
        jt_add_channel(probe, spec);
    }
    return status;
}

int jt_fields_list(struct jtap_probe *probe, enum jtap_scope scope, const char *root,
                   const char *folder, const struct jt_field_file *files, size_t count)
{
    struct field_source *state = probe->alloc(probe, sizeof *state + count * sizeof *state->tables);
    bool any_listed = false;
    int failure = 0;

    if (!state)
        return -ENOMEM;
    state->folder = JT_WORDS(probe, "%s%s", root, folder);
    probe->state = state;
    state->folder_fd = -1;
    state->scope = scope;
    for (size_t i = 0; i < count; i++) {
        struct table *table = &state->tables[state->table_count++];

        *table = (struct table){.format = &files[i], .file.fd = -1, .fields.pid = probe->pid};

        int status = add_channels(probe, state, table);

        if (status >= 0)
            any_listed = true;
        else
            failure = probe->explain(probe, status, NULL, "%s/%s: %s", state->folder, files[i].name,
                                     jt_status_text(status));
    }
    end_batch(state);
    return any_listed ? 0 : failure;
}

static const struct jt_field *find(struct field_channel *channel)
{
    const struct jt_fields *fields = &channel->table->fields;

    for (size_t i = 0; i < fields->count; i++) {
        size_t place = (channel->place + i) % fields->count;

        if (jt_equal(fields->items[place].name, channel->latest.name)) {
            channel->place = place;
            return &fields->items[place];
        }
    }
    return NULL;
}

static int read_channel(struct field_source *state, struct field_channel *channel, uint64_t *value)
{
    struct table *table = channel->table;

    if (table->batch != state->batch) {
        table->batch = state->batch;
        table->status = scan(state, table);
    }
    if (table->status < 0)
        return table->status;

    const struct jt_field *field = find(channel);

    if (!field || field->unknown)
        return -ENODATA;
    if (field->type != JT_FIELD_WAVERING_TICKS || field->value > channel->latest.value)
        channel->latest.value = field->value;
    *value = channel->latest.value;
    return 0;
}

void jt_fields_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    struct field_source *state = probe->state;

    state->batch++;
    for (size_t i = 0; i < count; i++)
        readings[i].status = read_channel(state, readings[i].handle, &readings[i].value);
    end_batch(state);
}

void jt_fields_close(struct jtap_probe *probe)
{
    struct field_source *state = probe->state;

    if (!state)
        return;
    close_files(state);
    for (size_t i = 0; i < state->table_count; i++)
        jt_arena_free(&state->tables[i].fields.arena);
    free(state->buffer.text);
    probe->state = NULL;
}

#include "commands/capture/tar.h"

#include "library/base/util.h"

enum {
    BLOCK = 512,
    EXTENDED_HEADER = 'x',
    /* tar warns of each file that is from 1970, or from the future by the reader's clock. */
    YEAR_2000 = 946684800,
};

struct header {
    char name[100], mode[8], owner[8], group[8], size[12], modified[12], checksum[8];
    char type, target[100], magic[6], version[2], owner_name[32], group_name[32];
    char major[8], minor[8], prefix[155], padding[12];
};

_Static_assert(sizeof(struct header) == BLOCK, "a header fills one block");

static const char zeros[BLOCK];

static void set_octal(char *field, size_t size, uint64_t value)
{
    for (size_t i = size - 1; i-- > 0; value /= 8)
        field[i] = (char)('0' + value % 8);
    field[size - 1] = '\0';
}

/* As much as fits. Returns whether that is all. */
static bool set_text(char *field, size_t size, const char *text, size_t length)
{
    memcpy(field, text, JT_MIN(length, size));
    return length <= size;
}

/* A long path is cut in two at a slash. */
static bool set_path(struct header *header, const char *path)
{
    size_t length = strlen(path);
    const char *slash =
        length > sizeof header->name ? strchr(path + length - sizeof header->name - 1, '/') : NULL;

    if (!slash)
        return set_text(header->name, sizeof header->name, path, length);
    set_text(header->name, sizeof header->name, slash + 1, strlen(slash + 1));
    return set_text(header->prefix, sizeof header->prefix, path, (size_t)(slash - path));
}

static void write_header(FILE *archive, struct header *header, const struct jt_tar_entry *entry,
                         size_t size)
{
    unsigned sum = 0;

    set_octal(header->mode, sizeof header->mode, entry->mode);
    set_octal(header->owner, sizeof header->owner, 0);
    set_octal(header->group, sizeof header->group, 0);
    set_octal(header->size, sizeof header->size, size);
    set_octal(header->modified, sizeof header->modified, YEAR_2000);
    memcpy(header->magic, "ustar", sizeof header->magic);
    memset(header->version, '0', sizeof header->version);
    memset(header->checksum, ' ', sizeof header->checksum);
    for (size_t i = 0; i < BLOCK; i++)
        sum += ((const unsigned char *)header)[i];
    set_octal(header->checksum, sizeof header->checksum - 1, sum);
    fwrite(header, BLOCK, 1, archive);
}

static void fill_block(FILE *archive, size_t written)
{
    fwrite(zeros, 1, -written % BLOCK, archive);
}

/* A record is "LENGTH KEY=VALUE\n", and LENGTH counts its own digits. */
static size_t record_length(const char *key, const char *value)
{
    size_t length = strlen(key) + strlen(value) + strlen("0 =\n");

    for (size_t limit = 10; length >= limit; limit *= 10)
        length++;
    return length;
}

static void write_extension(FILE *archive, const struct jt_tar_entry *entry)
{
    struct header header = {.name = "long-name", .type = EXTENDED_HEADER};
    size_t path_length = record_length("path", entry->path);
    size_t target_length = entry->target ? record_length("linkpath", entry->target) : 0;

    write_header(archive, &header, entry, path_length + target_length);
    fprintf(archive, "%zu path=%s\n", path_length, entry->path);
    if (entry->target)
        fprintf(archive, "%zu linkpath=%s\n", target_length, entry->target);
    fill_block(archive, path_length + target_length);
}

void jt_tar_add(FILE *archive, const struct jt_tar_entry *entry)
{
    struct header header = {.type = (char)entry->type};
    bool fits = set_path(&header, entry->path);

    if (entry->target)
        fits &= set_text(header.target, sizeof header.target, entry->target, strlen(entry->target));
    if (!fits)
        write_extension(archive, entry);
    write_header(archive, &header, entry, entry->size);
    if (entry->size > 0)
        fwrite(entry->bytes, 1, entry->size, archive);
    fill_block(archive, entry->size);
}

void jt_tar_end(FILE *archive)
{
    fwrite(zeros, BLOCK, 1, archive);
    fwrite(zeros, BLOCK, 1, archive);
}

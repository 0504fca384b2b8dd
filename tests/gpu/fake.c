#include "gpu/fake.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

JT_PRINTF(2, 0)
static bool read_text(char text[FAKE_TEXT_SIZE], const char *format, va_list arguments)
{
    const char *root = getenv("JOULETAP_SYSROOT");
    char path[PATH_MAX];
    size_t used = (size_t)snprintf(path, sizeof path / 2, "%s", root ? root : "");

    vsnprintf(path + JT_MIN(used, sizeof path / 2), sizeof path / 2, format, arguments);

    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, FAKE_TEXT_SIZE - 1, file) : 0;

    if (file)
        fclose(file);
    text[length] = '\0';
    return length > 0;
}

bool fake_text(char text[FAKE_TEXT_SIZE], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    bool found = read_text(text, format, arguments);

    va_end(arguments);
    return found;
}

bool fake_number(unsigned long long *value, const char *format, ...)
{
    char text[FAKE_TEXT_SIZE];
    va_list arguments;

    va_start(arguments, format);

    bool found = read_text(text, format, arguments);

    va_end(arguments);
    *value = strtoull(text, NULL, 10);
    return found;
}

bool fake_store(unsigned value, const char *format, ...)
{
    const char *root = getenv("JOULETAP_SYSROOT");
    char name[FAKE_TEXT_SIZE], path[PATH_MAX], draft[PATH_MAX + 8];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    snprintf(path, sizeof path, "%s%s", root ? root : "", name);
    snprintf(draft, sizeof draft, "%s.draft", path);

    FILE *file = root ? fopen(draft, "we") : NULL;

    if (!file)
        return false;
    fprintf(file, "%u", value);
    return fclose(file) == 0 && rename(draft, path) == 0;
}

bool fake_address(unsigned numbers[3], const char *folder, unsigned index)
{
    char text[FAKE_TEXT_SIZE], *next = text;

    if (index >= FAKE_MOST_GPUS || !fake_text(text, "%s/%u/address", folder, index))
        return false;
    for (int i = 0; i < 3; i++, next++)
        numbers[i] = (unsigned)strtoul(next, &next, 16);
    return true;
}

void fake_touch(const char *folder, unsigned index)
{
    char address[FAKE_TEXT_SIZE], status[FAKE_TEXT_SIZE];

    fake_text(address, "%s/%u/address", folder, index);
    fake_text(status, "/sys/bus/pci/devices/%s/power/runtime_status", address);
    if (jt_after(status, "suspended")) {
        fprintf(stderr, "the suspended GPU %s was woken\n", address);
        abort();
    }
}

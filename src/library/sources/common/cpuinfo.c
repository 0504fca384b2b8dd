#include "library/sources/common/cpuinfo.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* Reaches well past the "hypervisor" flag, and makes the kernel describe two x86 CPUs at most. */
enum {
    FIRST_RECORD_BYTES = 2048
};

/* The value if `line` is "KEY : value", else NULL. */
static const char *value_of(const char *line, const char *key)
{
    const char *rest = jt_after(line, key);

    if (!rest)
        return NULL;
    rest += strspn(rest, " \t");
    return *rest == ':' ? rest + 1 + strspn(rest + 1, " \t") : NULL;
}

static bool take_number(const char *value, unsigned *number)
{
    uint64_t parsed;

    if (!value || !(jt_after(value, "0x") ? jt_parse_hex : jt_parse_u64)(value, &parsed) ||
        parsed > UINT_MAX)
        return false;
    *number = (unsigned)parsed;
    return true;
}

static void take_text(const char *value, char *text, size_t size)
{
    if (value)
        snprintf(text, size, "%s", value);
}

static void take_line(struct jt_cpuinfo *cpu, const char *line)
{
    take_text(value_of(line, "vendor_id"), cpu->vendor, sizeof cpu->vendor);
    take_text(value_of(line, "model name"), cpu->name, sizeof cpu->name);
    take_text(value_of(line, "cpu"), cpu->name, sizeof cpu->name);
    take_number(value_of(line, "cpu family"), &cpu->family);
    take_number(value_of(line, "model"), &cpu->model);
    take_number(value_of(line, "stepping"), &cpu->stepping);
    take_number(value_of(line, "siblings"), &cpu->siblings);
    take_number(value_of(line, "cpu cores"), &cpu->cores);
    take_number(value_of(line, "CPU implementer"), &cpu->implementer);
    take_number(value_of(line, "CPU part"), &cpu->part);
    jt_parse_double(value_of(line, "cpu MHz"), &cpu->mhz);
    jt_parse_double(value_of(line, "clock"), &cpu->mhz);
    if (value_of(line, "flags"))
        cpu->hypervisor = strstr(line, " hypervisor") != NULL;
}

int jt_cpuinfo_read(struct jt_cpuinfo *cpu, const char *sysroot)
{
    char text[FIRST_RECORD_BYTES];
    int length = jt_path_text(text, sizeof text, sysroot, "/proc/cpuinfo");

    *cpu = (struct jt_cpuinfo){0};
    if (length <= 0)
        return length < 0 ? length : -ENODATA;
    /* An empty line ends the record. */
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        take_line(cpu, line);
    return 0;
}

int jt_cpuinfo_processors(struct jt_processor **processors, struct jt_arena *arena,
                          const char *sysroot)
{
    char *text;
    int status = jt_path_whole(&text, arena, sysroot, "/proc/cpuinfo");
    size_t count = 0;
    unsigned number;

    *processors = NULL;
    if (status < 0)
        return status;

    for (char *line; (line = strsep(&text, "\n"));) {
        if (take_number(value_of(line, "processor"), &number)) {
            if (!JT_APPEND(arena, *processors, count, {.number = number}))
                return -ENOMEM;
        } else if (count > 0) {
            take_number(value_of(line, "physical id"), &(*processors)[count - 1].package);
        }
    }
    return (int)count;
}

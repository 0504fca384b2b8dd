#include "library/sources/common/cpu_times.h"

#include "library/base/parse.h"
#include "library/base/util.h"

#include <stdlib.h>

int jt_cpu_times_parse(struct jt_cpu_times *times, const char *text)
{
    /* Guest time comes next, and is already in user and nice. Stolen time is others' work. */
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IOWAIT,
        IRQ,
        SOFTIRQ,
        STEAL,
        COLUMNS
    };
    uint64_t ticks[COLUMNS] = {0};
    size_t count = 0;

    while (count < COLUMNS && (text = jt_parse_u64(text, &ticks[count])))
        count++;
    if (count <= IDLE)
        return -EBADMSG;
    times->busy = (double)(ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ]);
    times->total = times->busy + (double)(ticks[IDLE] + ticks[IOWAIT] + ticks[STEAL]);
    /* Some sandboxes offer the file with nothing but zeros. */
    return times->total > 0 ? 0 : -ENODATA;
}

int jt_cpu_times_read(struct jt_cpu_times *times, struct jtap_file *stat)
{
    char text[256];
    long length = jt_file_read_bytes(stat, text, sizeof text - 1, 0);

    if (length < 0)
        return (int)length;
    text[length] = '\0';
    return jt_cpu_times_parse(times, jt_after(text, "cpu "));
}

int jt_cpu_times_first_read(struct jt_cpu_times *times, struct jtap_file *stat)
{
    struct jt_text_buffer buffer = {0};
    int status = jt_file_read_all(stat, &buffer), threads = 0;

    if (status == 0)
        status = jt_cpu_times_parse(times, jt_after(buffer.text, "cpu "));
    for (const char *line = buffer.text; status == 0 && (line = strstr(line + 1, "\ncpu"));)
        threads++;
    free(buffer.text);
    return status < 0 ? status : threads > 0 ? threads : -EBADMSG;
}

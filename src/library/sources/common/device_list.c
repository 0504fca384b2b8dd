#include "library/sources/common/device_list.h"

#include "library/base/parse.h"
#include "library/base/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *jt_device_list(const struct jtap_probe *probe, const char *variable)
{
    return probe->open_flags & JTAP_OPEN_ALL_GPUS ? NULL : secure_getenv(variable);
}

bool jt_device_list_next(const char **list, char entry[JT_DEVICE_ENTRY_SIZE])
{
    if (!**list)
        return false;

    const char *start = *list + strspn(*list, " \t");
    size_t length = strcspn(start, ",");

    *list = start + length + (start[length] == ',');
    while (length > 0 && (start[length - 1] == ' ' || start[length - 1] == '\t'))
        length--;
    snprintf(entry, JT_DEVICE_ENTRY_SIZE, "%.*s", (int)length, start);
    return true;
}

int jt_device_list_find(const char *entry, const char *const *ids, size_t count)
{
    uint64_t index;
    const char *rest = jt_parse_u64(entry, &index);
    size_t length = strlen(entry);
    int found = -1;

    if (rest)
        return !*rest && index < count ? (int)index : -1;
    if (length <= strlen("GPU-"))
        return -1;
    for (size_t i = 0; i < count; i++) {
        if (strncasecmp_l(entry, ids[i], length, jt_c_locale()) != 0)
            continue;
        if (found >= 0)
            return -1;
        found = (int)i;
    }
    return found;
}

const char *const jt_device_variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                           "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"};

static bool names_a_gpu(const char *entry)
{
    return jt_parse_u64(entry, &(uint64_t){0}) || jt_after(entry, "GPU-") ||
           jt_after(entry, "MIG-");
}

/* "1.0" and "1.1" are tiles of one card, and a MIG id does not tell its GPU. */
static bool may_be_same(const char *a, const char *b)
{
    uint64_t first, second;

    if (jt_parse_u64(a, &first) && jt_parse_u64(b, &second))
        return first == second;
    if (jt_after(a, "GPU-") && jt_after(b, "GPU-"))
        return strncasecmp_l(a, b, JT_MIN(strlen(a), strlen(b)), jt_c_locale()) == 0;
    return names_a_gpu(b);
}

bool jt_device_list_exceeds(const char *list, const char *known)
{
    char entry[JT_DEVICE_ENTRY_SIZE], other[JT_DEVICE_ENTRY_SIZE];

    while (jt_device_list_next(&list, entry) && names_a_gpu(entry)) {
        bool found = false;

        for (const char *rest = known; !found && jt_device_list_next(&rest, other);)
            found = may_be_same(entry, other);
        if (!found)
            return true;
    }
    return false;
}

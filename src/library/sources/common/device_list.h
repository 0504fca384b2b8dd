/* The lists in CUDA_VISIBLE_DEVICES and its kin. */
#ifndef JT_SOURCES_COMMON_DEVICE_LIST_H
#define JT_SOURCES_COMMON_DEVICE_LIST_H

#include <jouletap/source.h>

#include <stdbool.h>

enum {
    JT_DEVICE_ENTRY_SIZE = 128
};

/* The variable's value; NULL if it is not set, or if the meter is to count all GPUs. */
const char *jt_device_list(const struct jtap_probe *probe, const char *variable);

/* Takes the next entry off `list`, without blanks around it. False at the end. */
bool jt_device_list_next(const char **list, char entry[JT_DEVICE_ENTRY_SIZE]);

/*
 * The device that an entry names: by its index, or by the start of its id, in either case.
 * -1 if it names none or several.
 */
int jt_device_list_find(const char *entry, const char *const *ids, size_t count);

/* The variables by which vendors' runtimes choose GPUs. */
enum {
    JT_DEVICE_VARIABLE_COUNT = 4
};
extern const char *const jt_device_variables[JT_DEVICE_VARIABLE_COUNT];

/* Whether `list` surely names a GPU that `known` does not. A number and a UUID may be the same. */
bool jt_device_list_exceeds(const char *list, const char *known);

#endif

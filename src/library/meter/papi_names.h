/* The names that PAPI's components give to the same sensors: "rapl:::PACKAGE_ENERGY:PACKAGE0". */
#ifndef JT_METER_PAPI_NAMES_H
#define JT_METER_PAPI_NAMES_H

#include "library/meter/state.h"

#define JT_PAPI_SEPARATOR ":::"

enum {
    JT_PAPI_NAME_SIZE = 256
};

/* `name` lasts for the call only. */
typedef void jt_papi_visitor(struct jt_channel *channel, const char *name, void *context);

/*
 * Offers every PAPI spelling of every channel, in the components whose names start with the first
 * `length` bytes of `prefix`. Several channels may have one name. Locked.
 */
void jt_papi_names(struct jtap_meter *meter, const char *prefix, size_t length,
                   jt_papi_visitor *visit, void *context);

/* The source that would usually serve this name's component, or NULL. */
const char *jt_papi_source(const char *name);

#endif

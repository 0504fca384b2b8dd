/* Finds the objects in which a PDU has its readings. */
#ifndef JT_SNMP_SURVEY_H
#define JT_SNMP_SURVEY_H

#include "snmp/agent.h"

enum {
    JT_MOST_OBJECTS = 1024,
    JT_PER_REQUEST = 32, /* the reply still fits one Ethernet frame */
    JT_ROW_SIZE = 48,
};

/* Neighbours with the same name add up to one input. */
struct jt_object {
    struct jt_oid oid;
    struct jt_oid available; /* if it has a length: an object that is 1 while this one is valid */
    char name[JT_ROW_SIZE];
    char label[JT_ROW_SIZE];
    double scale; /* to watts or joules */
    double first; /* its count when it was found */
    double rated_watts;
    bool wraps; /* at 2^32 */
    struct jt_device_input *input;
};

struct jt_objects {
    size_t count;
    struct jt_object all[JT_MOST_OBJECTS];
};

/* What a URL asks for. */
struct jt_wanted {
    struct jt_oid oid; /* of no length for any maker's watts */
    enum jt_input_kind kind;
    double scale; /* 0 if none was given */
};

/* Fails if it finds none. */
int jt_snmp_survey(struct jt_objects *objects, struct jt_agent *agent,
                   const struct jt_wanted *wanted);

#endif

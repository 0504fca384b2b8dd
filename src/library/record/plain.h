/* The layouts that recordings and serialised results share. Recordings freeze them. */
#ifndef JT_RECORD_PLAIN_H
#define JT_RECORD_PLAIN_H

#include "library/model/attribution.h"
#include "library/model/limit.h"
#include "library/model/results.h"
#include "library/record/wire.h"

enum {
    JT_MOST_SIGNAL = 127,
};

void jt_wire_domain_info(struct jt_wire *wire, struct jtap_domain_info *domain);
void jt_wire_channel_info(struct jt_wire *wire, struct jtap_channel_info *channel);
void jt_wire_source_info(struct jt_wire *wire, struct jtap_source_info *source);
void jt_wire_command(struct jt_wire *wire, char *const **command);
void jt_wire_attribution(struct jt_wire *wire, struct jt_attribution *share);
void jt_wire_activity(struct jt_wire *wire, struct jt_activity *activity);

void jt_wire_limit(struct jt_wire *wire, struct jt_limit *limit);

/* Those that are known. */
void jt_wire_limits(struct jt_wire *wire, struct jt_limits *limits);

/* All but `skew` and `channel`, which a recording has elsewhere. */
void jt_wire_energy(struct jt_wire *wire, struct jtap_energy *energy);

/* All but its `info`, and its energy as above. */
void jt_wire_channel_figures(struct jt_wire *wire, struct jt_channel_result *channel);

#endif

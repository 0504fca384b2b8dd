/* The limits that a result was measured under. */
#ifndef JT_OUTPUT_LIMITS_H
#define JT_OUTPUT_LIMITS_H

#include "library/model/limit.h"
#include "output/json.h"

/* "cpu/0-1=120W, gpu/2=250W (changed)", or "". */
const char *jt_limits_words(struct jt_arena *arena, const struct jt_limits *limits);

/* The members "name", "value" and "unit". */
void jt_limit_json(struct jt_json *json, struct jt_limit limit);

/* The member "limits". */
void jt_limits_json(struct jt_json *json, const struct jt_limits *limits);

#endif

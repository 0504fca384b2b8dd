/* What `report --hpl` adds. Both accept NULL. */
#ifndef JT_OUTPUT_GREEN500_H
#define JT_OUTPUT_GREEN500_H

#include "output/json.h"
#include "output/table.h"

struct jt_green500;

/* Rows of a subject and a text. */
void jt_green500_notes(struct jt_table *table, const struct jt_green500 *green);

void jt_green500_json(struct jt_json *json, const struct jt_green500 *green);

#endif

/* Object identifiers from text, and numbers from an agent's variables. */
#ifndef JT_SNMP_VALUES_H
#define JT_SNMP_VALUES_H

#include <net-snmp/net-snmp-config.h>

#include <net-snmp/net-snmp-includes.h>
#include <stdbool.h>
#include <stdint.h>

struct jt_oid {
    oid arcs[32];
    size_t length;
    uint32_t stars; /* a bit for each arc that stands for any number */
};

/* Numbers and '*' only, with or without a leading dot: no MIB is loaded. */
bool jt_oid_parse(struct jt_oid *name, const char *text);

/* False if the variable's name is not `root` or below it, or is too long. */
bool jt_oid_below(struct jt_oid *name, const netsnmp_variable_list *variable,
                  const struct jt_oid *root);

/* What comes before the first '*'. */
struct jt_oid jt_oid_root(const struct jt_oid *pattern);

/* Whether `name` fits. If so, `row` is the numbers that the stars stand for, as "2.13". */
bool jt_oid_match(char *row, size_t size, const struct jt_oid *pattern, const struct jt_oid *name);

/* The arcs from `first` on, as "2.13". */
void jt_oid_print(char *text, size_t size, const struct jt_oid *name, size_t first);

/* NaN if it is no number, or a negative one: PDUs answer -1 for what they do not measure. */
double jt_snmp_number(const netsnmp_variable_list *variable);

/* "" if it is no string. */
void jt_snmp_text(char *text, size_t size, const netsnmp_variable_list *variable);

#endif

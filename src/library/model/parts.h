/*
 * Parts are paths: "cpu" contains "cpu/0", which contains "cpu/0/cores".
 * A set of parts is a comma-separated list.
 */
#ifndef JT_MODEL_PARTS_H
#define JT_MODEL_PARTS_H

#include <stdbool.h>
#include <stddef.h>

enum {
    JT_PART_MAX = 128
};

/* The parts that can be added up. */
#define JT_COMPONENTS "cpu,mem,gpu"

/* Copies the first part of `set` and returns the rest, or returns NULL if the set is used up. */
const char *jt_parts_next(const char *set, char part[JT_PART_MAX]);

/* Whether every part of `inner` lies in some part of `outer`. */
bool jt_parts_contain(const char *outer, const char *inner);

bool jt_parts_overlap(const char *a, const char *b);

/*
 * Whether the set holds only whole components, which sums may take: "cpu", "mem/1", "cpu/0/die1".
 * What else lies in a socket, such as "cpu/0/cores", does not make up all of it.
 */
bool jt_parts_are_summable(const char *set);

/* "cpu/0/die1/cores" is one die's share of "cpu/0/cores". False if `part` names no die. */
bool jt_part_without_die(const char *part, char whole[JT_PART_MAX]);

/* Whether a source may use this as a domain's name. */
bool jt_part_is_valid(const char *part);

/* The order in which domains are listed. */
int jt_part_compare(const char *a, const char *b);

/* More than any such part draws. */
double jt_parts_max_watts(const char *set);

#endif

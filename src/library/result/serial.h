/* A result as bytes: the one form in which it travels between processes and nodes. */
#ifndef JT_RESULT_SERIAL_H
#define JT_RESULT_SERIAL_H

#include "library/record/wire.h"
#include "library/result/summary.h"

/*
 * Writes or reads all of a summary that the library makes: so not `power`, `cost`, `merge` or
 * `overlay`. One whose total has no name goes without figures, and is read with an unknown total.
 *
 * Reading takes any bytes. Unless the wire fails, the result is safe to add up and to print. A
 * result from a release with another layout makes it fail.
 */
void jt_wire_summary(struct jt_wire *wire, struct jt_summary *summary);

#endif

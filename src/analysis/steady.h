/*
 * Dates a series' points for showing power over time. A counter with a period of 40 ms that is read
 * every 100 ms rises by two updates and three in turn, however steady the load. But each point only
 * says that the energy passed it within some time: a gate. A string that is pulled taut through the
 * gates has the fewest and smallest swings of power that the readings allow.
 */
#ifndef JT_ANALYSIS_STEADY_H
#define JT_ANALYSIS_STEADY_H

#include "library/model/series.h"

/* It takes at most so many points at a time. */
#define JT_STEADY_POINTS 512

/*
 * Dates the last `count` points, which are all or follow one that has its date. Returns how many at
 * the end must wait for more: none with `all`, and else at most half. Beating that evens out
 * within `resolution_ns` may be left, which saves time.
 */
size_t jt_steady_dates(struct jt_energy_series *series, size_t count, bool all,
                       int64_t resolution_ns);

#endif

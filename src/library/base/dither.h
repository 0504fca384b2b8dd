/* Varies the time between samples, so that no load can stay in step with them. */
#ifndef JT_BASE_DITHER_H
#define JT_BASE_DITHER_H

#include <stdint.h>

/*
 * From half of `interval_ns` to one and a half, evenly: the next sample's phase is then unrelated
 * to this one's, and the mean rate stays. `seed` differs each time, as the last deadline does.
 */
static inline int64_t jt_dither_ns(int64_t interval_ns, int64_t seed)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15); /* 2^64 over the golden ratio */
    uint64_t bits = (uint64_t)seed * odd;

    bits = (bits ^ bits >> 32) * odd;
    return interval_ns / 2 + (int64_t)((double)(bits >> 32) * 0x1p-32 * (double)interval_ns);
}

#endif

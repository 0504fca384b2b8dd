/* The most that a CPU package is meant to draw, from what RAPL says of its limits. */
#ifndef JT_SOURCES_COMMON_RAPL_RATING_H
#define JT_SOURCES_COMMON_RAPL_RATING_H

#define JT_POWERCAP "/sys/class/powercap"

/* In watts; 0 for what is not stated. */
struct jt_rapl_limits {
    double tdp;
    double turbo_limit;   /* the short-term limit that is set, PL2 */
    double highest_limit; /* the most that it may be set to; only servers state it */
};

/* 0 if these limits do not tell. */
double jt_rapl_rating(struct jt_rapl_limits limits);

/* The same for the package whose zone is the folder `zone`, such as "intel-rapl:0". */
double jt_rapl_zone_rating(const char *root, const char *zone);

/* The same for the zone that has this name, such as "package-0". Anybody may read its limits. */
double jt_rapl_package_rating(const char *root, const char *name);

#endif

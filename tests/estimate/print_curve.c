/* For each input line of a sysroot, a tab, threads and GiB, prints the interval and the watts. */
#include "library/sources/common/load_curve.h"

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    char line[4096];

    while (fgets(line, sizeof line, stdin)) {
        char *rest = line;
        struct jt_cpuinfo cpu;
        struct jt_load_curve curve;

        if (jt_cpuinfo_read(&cpu, strsep(&rest, "\t")) < 0 || !rest)
            return 1;

        unsigned threads = (unsigned)strtoul(rest, &rest, 10);

        jt_load_curve_choose(&curve, &cpu, threads, strtod(rest, NULL));
        printf("%.9g %.9g", curve.below, curve.bound);
        for (int i = 0; i < JT_CURVE_POINTS; i++)
            printf(" %.9g", curve.watts[i]);
        printf("\n");
    }
    return 0;
}

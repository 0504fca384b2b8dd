/* A program for the manual's flame graph. Each function gives the simulated CPUs its own load. */
#include "../profile/spin.h"

#include <stdio.h>
#include <stdlib.h>

static void draw(int watts)
{
    for (int socket = 0; socket < 2; socket++) {
        char path[4096];

        snprintf(path, sizeof path, "%s/watts/cpu%d", getenv("JOULETAP_SYSROOT"), socket);

        FILE *load = fopen(path, "w");

        if (!load || fprintf(load, "%d\n", watts) < 0 || fclose(load) != 0)
            abort();
    }
}

#define PHASE(name, watts, seconds) \
    static void name(void)          \
    {                               \
        draw(watts);                \
        SPIN(seconds);              \
    }

PHASE(parse_mesh, 75, 3)
PHASE(sort_cells, 100, 2)
PHASE(multiply, 180, 4)
PHASE(dot, 155, 1.5)
PHASE(smooth, 135, 3)
PHASE(wait_for_halo, 70, 3.5)
PHASE(write_result, 90, 3)

static void read_input(void)
{
    parse_mesh();
    sort_cells();
}

static void solve(void)
{
    multiply();
    dot();
    smooth();
    wait_for_halo();
}

int main(void)
{
    read_input();
    solve();
    write_result();
}

/*
 * Where the sensors of POWER9's on-chip controllers belong in the domain tree. They reach Linux
 * twice, as the hwmon chip ibmpowernv and as a binary export; placed alike, they count once.
 */
#ifndef JT_SOURCES_COMMON_POWER9_H
#define JT_SOURCES_COMMON_POWER9_H

#include <jouletap/source.h>

enum jt_power9_rail {
    JT_POWER9_OTHER,  /* such as an APSS channel, which repeats others: stays out of the tree */
    JT_POWER9_SYSTEM, /* node */
    JT_POWER9_CHIP,   /* cpu/N */
    JT_POWER9_VDD,    /* cpu/N/cores */
    JT_POWER9_VDN,    /* cpu/N/uncore */
    JT_POWER9_MEMORY, /* mem/N */
    JT_POWER9_GPUS,   /* module/N, covering the socket's GPUs */
};

struct jt_power9_sensor {
    enum jt_power9_rail rail;
    unsigned socket;  /* how many chips have a lower id than this sensor's */
    unsigned sockets; /* how many chips there are */
};

/* The rail that a hwmon label such as "Chip 8 Vdd" names. `chip` gets its id, or -1 for none. */
enum jt_power9_rail jt_power9_parse_label(const char *label, int *chip);

/* The rail that an OCC sensor name such as "PWRVDD" names. */
enum jt_power9_rail jt_power9_parse_name(const char *name);

/* Sets the domain, covers, scope, point, period, least watts and rating. */
void jt_power9_place(struct jtap_probe *probe, const struct jt_power9_sensor *sensor,
                     struct jtap_channel_spec *spec);

#endif

/* A load curve that `calibrate` measured, as a file. docs/calibrate.md describes the format. */
#ifndef JT_SOURCES_COMMON_MODEL_FILE_H
#define JT_SOURCES_COMMON_MODEL_FILE_H

#include "library/sources/common/load_curve.h"

#define JT_MODEL_MAGIC "jouletap model"
#define JT_MODEL_VARIABLE "JOULETAP_MODEL"
#define JT_SITE_MODEL "/etc/jouletap/model"

enum {
    JT_MODEL_FORMAT = 1,
    JT_MODEL_TEXT = 96,
};

/* What changes the power of a machine with the same CPUs. 0 and "" are unknown. */
struct jt_model_setup {
    double memory_gib;
    char governor[JT_MODEL_TEXT];
};

/* Text that is not known is "". */
struct jt_model {
    struct jt_load_curve curve;
    struct jt_model_setup setup;
    unsigned threads;
    char cpu[JT_MODEL_TEXT]; /* as from jt_model_name_cpu(); "" suits any */
    char basis[JT_MODEL_TEXT];
    char host[JT_MODEL_TEXT], version[JT_MODEL_TEXT];
};

/* By what a guest shares with its host, which the model's name may not be. */
void jt_model_name_cpu(char name[JT_MODEL_TEXT], const struct jt_cpuinfo *cpu);

void jt_model_look_at_setup(struct jt_model_setup *setup, const char *sysroot);

/* Changes `text`. Returns false with `trouble` set to what follows "it": "is cut short". */
bool jt_model_parse(struct jt_model *model, char *text, char trouble[JT_MODEL_TEXT]);

/*
 * Replaces the built-in `curve` by that of the user's or the site's model, if there is one.
 * The label then tells where it is from, or why it could not be used.
 */
void jt_model_apply_configured(struct jt_load_curve *curve, const struct jt_cpuinfo *cpu,
                               unsigned threads, const struct jt_model_setup *setup,
                               const char *sysroot);

#endif

/* Lines of slurm.conf, as the program that loaded the plug-in has read them. */
#ifndef JT_SLURM_SETTINGS_H
#define JT_SLURM_SETTINGS_H

#include "library/base/util.h"

#include <slurm/slurm.h>

/* The public way to this is a request to the controller, for every step. */
extern slurm_conf_t slurm_conf __attribute__((weak));

static inline bool jt_slurm_accounts_by_jouletap(void)
{
    const char *type = &slurm_conf ? slurm_conf.acct_gather_energy_type : NULL;

    return type && (jt_equal(type, "acct_gather_energy/jouletap") || jt_equal(type, "jouletap"));
}

/* PrologFlags=Contain: every job has an extern step. */
static inline bool jt_slurm_contains_jobs(void)
{
    return &slurm_conf && slurm_conf.prolog_flags & PROLOG_FLAG_CONTAIN;
}

/* The first and last of SrunPortRange, or zeros. */
static inline const uint16_t *jt_slurm_srun_ports(void)
{
    static const uint16_t any[2];

    return &slurm_conf && slurm_conf.srun_port_range ? slurm_conf.srun_port_range : any;
}

#endif

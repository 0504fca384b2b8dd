/* The options that choose and set up a meter, and others that commands share. */
#ifndef JT_COMMON_METER_OPTIONS_H
#define JT_COMMON_METER_OPTIONS_H

#include "commands/common/command.h"
#include "library/meter/meter.h"

extern const struct jt_option jt_json_option, jt_all_option, jt_interval_option, jt_source_option,
    jt_total_option, jt_measured_only_option, jt_all_gpus_option, jt_sysroot_option;

/* For the list of options of any command that opens a meter. */
#define JT_METER_OPTIONS                                                                \
    &jt_source_option, &jt_total_option, &jt_measured_only_option, &jt_all_gpus_option, \
        &jt_sysroot_option

/* As jt_parse_time(), with advice on a mistake. */
int jt_parse_time_option(const struct jt_option *option, const char *text, bool may_be_bare,
                         double *seconds);

/* These two leave the value as it was if the option was not given. */
int jt_call_count(const struct jt_call *call, const struct jt_option *option, size_t least,
                  size_t most, size_t *count);
/* "5%" gives 0.05. */
int jt_call_percentage(const struct jt_call *call, const struct jt_option *option, double *part);

/* What those options and --interval ask for. */
int jt_call_meter_config(struct jt_call *call, struct jt_meter_config *config);

/* jt_meter_open(), knowing that a name that it cannot find is a mistake in the arguments. */
int jt_call_open_meter(struct jt_call *call, const struct jt_meter_config *config,
                       struct jtap_meter **meter);

#endif

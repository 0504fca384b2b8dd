/* Help, the manual pages and the shells' completion are all made from this list. */
#include "commands/common/command.h"

extern const struct jt_command jt_report_command, jt_export_command, jt_import_command,
    jt_capture_command, jt_serve_command, jt_top_command, jt_compare_command, jt_profile_command,
    jt_calibrate_command, jt_limits_command, jt_tune_command;

const struct jt_command *const jt_commands[] = {
    &jt_run_command,     &jt_mark_command,   &jt_compare_command, &jt_tune_command,
    &jt_profile_command, &jt_report_command, &jt_export_command,  &jt_import_command,
    &jt_top_command,     &jt_list_command,   &jt_doctor_command,  &jt_calibrate_command,
    &jt_capture_command, &jt_limits_command, &jt_serve_command,   NULL,
};

/* The files that a command's options name for it to write. */
#ifndef JT_COMMON_TARGETS_H
#define JT_COMMON_TARGETS_H

#include "commands/common/command.h"
#include "output/destination.h"

/* For the list of options of any command that writes a file. */
extern const struct jt_option jt_force_option;

extern const struct jt_option jt_folded_option, jt_svg_option;

enum jt_if_refused jt_call_if_refused(const struct jt_call *call);

/* Returns `status`. If that is the refusal of a file, it counts as a mistake in the arguments. */
int jt_call_note_refusal(struct jt_call *call, int status);

/* Opens the file that the option names, if it was given. */
int jt_call_open_target(struct jt_call *call, const struct jt_option *option,
                        const struct jt_file_kind *kind, struct jt_destination *destination);

/* Fails if two of these options, which end with NULL, name the same file. */
int jt_call_check_distinct(struct jt_call *call, const struct jt_option *const *options);

#endif

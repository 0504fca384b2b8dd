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

enum {
    JT_MOST_OUTPUTS = 8
};

/* The forms of one result, in the order of adding. Starts zeroed, and must not move. */
struct jt_outputs {
    struct jt_destination of[JT_MOST_OUTPUTS];
    const struct jt_option *options[JT_MOST_OUTPUTS + 1];
    size_t count;
};

/* Without an option it is the text, which comes last and gives way to a file on standard output. */
int jt_outputs_add(struct jt_outputs *outputs, struct jt_call *call, const struct jt_option *option,
                   const struct jt_file_kind *kind);

/* Returns whether that output is wanted, and then sets the page to print it on. */
bool jt_outputs_page(struct jt_outputs *outputs, size_t index, struct jt_arena *arena,
                     struct jt_page *page);

/* One that cannot be written is reported, and does not cost the others. Returns whether all were.
 */
bool jt_outputs_commit(struct jt_outputs *outputs);

void jt_outputs_discard(struct jt_outputs *outputs);

#endif

/*
 * Makes a walk's items agree with its summary where parts stand in for their whole. Only the end
 * of the window tells that, so a second walk goes ahead, but only if a whole falls short.
 */
#include "analysis/replay/walk_state.h"

#include <math.h>

/* If this fails, so will the walk itself, and it says why. */
static void look_ahead(struct jt_walk *walk)
{
    const struct jt_walk_options window = {.from_ns = walk->options.from_ns,
                                           .to_ns = walk->options.to_ns,
                                           .begin_ns = walk->options.begin_ns};
    struct jt_walk *ahead = jt_walk_open(walk->path, &window);
    size_t count = tree_of(walk)->track_count;

    walk->looked_ahead = true;
    if (ahead && jt_walk_summary(ahead) && tree_of(ahead)->track_count == count)
        for (size_t i = 0; i < count; i++)
            walk->wholes[i].contradicted = ahead->stretch.verdicts[i].by == JT_BY_PARTS;
    jt_walk_close(ahead);
}

const double *jt_walk_believed_joules(struct jt_walk *walk, const double *tracks)
{
    const struct jt_tree *tree = tree_of(walk);

    /* In the order of jt_stretch_evaluate(). */
    for (size_t i = tree->track_count; i-- > 0;) {
        if (!tree->tracks[i].parts.term_count)
            continue;

        struct jt_whole *whole = &walk->wholes[i];
        double parts = jt_domain_joules(&tree->tracks[i].parts, tracks);
        double shortfall = (1 - JT_PARTS_TOLERANCE) * parts - tracks[i];

        whole->shortfall_joules += isnan(shortfall) ? 0 : shortfall;
        if (whole->shortfall_joules > 0 && !walk->looked_ahead)
            look_ahead(walk);
        if (!whole->contradicted)
            continue;
        tracks = memmove(walk->track_joules, tracks, tree->track_count * sizeof *tracks);
        walk->track_joules[i] = parts;
    }
    return tracks;
}

/* Fits the regions of part of a recording, in a second pass through its readings and weights. */
#include "analysis/replay/walk_state.h"

#include "library/base/error.h"

static void add_readings(struct jt_fits *fits, const struct jt_reader *reader)
{
    for (size_t i = 0; i < reader->description.tree.track_count; i++) {
        if (!reader->description.tree.tracks[i].needed)
            continue;

        const struct jt_input *input = jt_relay_input(&reader->relays[i]);

        jt_fits_add_reading(fits, i, input->sensor, &input->accumulator->tally);
    }
}

static int feed(const struct jt_walk *walk, struct jt_reader *reader, struct jt_fits *fits)
{
    const struct jt_fit_options options = {walk->from_ns, .to_ns = walk->to_ns};
    const struct jt_tree *tree = &reader->description.tree;
    union jt_record record;
    int kind;

    if (tree->track_count != tree_of(walk)->track_count)
        return jt_fail(-ESTALE, "%.400s was replaced while it was being read", walk->path);
    for (size_t i = 0; i < tree->track_count; i++)
        if (tree->tracks[i].needed && jt_walk_has_track_alone(walk, i))
            jt_fits_begin(fits, i, jt_relay_input(&reader->relays[i])->sensor, &options);
    reader->wants_weights = true;
    while ((kind = jt_reader_next(reader, &record)) > 0) {
        if (kind == JT_RECORD_TICK)
            add_readings(fits, reader);
        else if (kind == JT_RECORD_WEIGHTS)
            jt_fits_add_weights(fits, &record.weights);
    }
    return kind;
}

int jt_walk_fit_anew(struct jt_walk *walk)
{
    struct jt_fits *fits = NULL;

    /* The fit would take the regions' time in a lost chunk for the rest's. */
    if (walk->reader.region_count == 0 || walk->reader.lost_stretches) {
        jt_ledger_fit(walk->ledger, NULL, &walk->stretch, NULL, NULL);
        return 0;
    }

    struct jt_reader reader;
    int status = jt_reader_open(&reader, walk->path);

    if (status == 0)
        status = (fits = jt_fits_new(tree_of(walk)->track_count)) ? feed(walk, &reader, fits)
                                                                  : jt_fail_memory();
    if (status == 0)
        jt_ledger_fit(walk->ledger, fits, &walk->stretch, NULL, NULL);
    jt_fits_free(fits);
    jt_reader_close(&reader);
    return status;
}

/*
 * The domain tree: which channel stands for each domain, what goes into each sum, and what the
 * total stands on. Built once, from descriptions alone.
 */
#ifndef JT_MODEL_TREE_H
#define JT_MODEL_TREE_H

#include "library/base/arena.h"

#include <jouletap/jouletap.h>

/* A readable channel that offers to stand for a domain. */
struct jt_offer {
    const struct jtap_channel_info *channel;
    int priority;
    bool relayed; /* through the live table */
    size_t order; /* for the builder: breaks ties in favour of the earlier offer */
};

/* A part that a source knows to exist. */
struct jt_part {
    const char *name;
    const char *why_unreadable; /* or NULL */
    bool hidden;
};

struct jt_domain {
    struct jtap_domain_info info;
    /* Indexes of tracks with disjoint covers. */
    size_t *terms;
    size_t term_count;
    bool remainder; /* the first term less the others, not their sum */
    unsigned flags;
};

/* One measured thing: a domain's best channel, then its fallbacks. */
struct jt_track {
    const struct jtap_channel_info **channels;
    size_t channel_count;
    unsigned flags;
    bool hidden;            /* another job's: no domain of its own */
    bool needed;            /* some domain uses it */
    struct jt_domain parts; /* the sum of the tracks within it, which it cannot be less than */
};

/* Whether it is of one GPU alone, and in use. */
static inline bool jt_track_is_a_gpu(const struct jt_track *track)
{
    return track->needed && track->channels[0]->domain &&
           jt_after(track->channels[0]->domain, "gpu/");
}

struct jt_tree {
    struct jt_track *tracks;
    size_t track_count;
    struct jt_domain *domains;
    size_t domain_count;
    struct jt_domain total;
};

struct jt_tree_input {
    struct jt_offer *offers; /* reordered by the call */
    size_t offer_count;
    const struct jt_part *parts;
    size_t part_count;
    bool incomplete;   /* a source hung before it could say what the machine has */
    const char *total; /* the domain to use as the total, or NULL to choose */
    /* Failing that, the service's choice, if it is not empty. While that is missing there is none.
     */
    const char *served_total;
};

int jt_tree_build(struct jt_tree *tree, struct jt_arena *arena, const struct jt_tree_input *input);

/* Fails with a suggestion if there is no such domain. */
const struct jt_domain *jt_tree_find(const struct jt_tree *tree, const char *name);

/* Whether this channel measures the host's processors, which makes an estimate needless. */
bool jt_channel_measures_host(const struct jtap_channel_info *channel);

#endif

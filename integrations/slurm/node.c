#include "node.h"

struct jtap_meter *jt_node_open(struct jt_slurm_node node)
{
    /* What Slurm is told, every user can see. So the fast table stays out of it. */
    static const struct jtap_source *const sources[] = {&jt_public_live_source, NULL};

    return jt_meter_open(&(struct jt_meter_config){
        .options = {.sources = "live",
                    .sysroot = node.sysroot ? node.sysroot : "",
                    .flags = JTAP_OPEN_MEASURED_ONLY | JTAP_OPEN_ALL_GPUS},
        .segment_path = "",
        .sources = sources,
        .clock = node.clock,
    });
}

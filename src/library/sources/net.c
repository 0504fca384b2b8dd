/* Traffic of each interface in this process's network namespace. */
#include "library/sources/common/procfs.h"

static int net_list(struct jtap_probe *probe)
{
    static const struct jt_field_file file = {"net/dev", jt_scan_net_dev};

    return jt_fields_list(probe, JTAP_SCOPE_NODE, "", "/proc", &file, 1);
}

JTAP_SOURCE(net, .summary = "network traffic from /proc/net/dev", .list = net_list,
            .read = jt_fields_read, .close = jt_fields_close);

#include "commands/common/listing.h"

#include "commands/common/collect.h"
#include "commands/common/targets.h"
#include "library/base/scope.h"

#include <unistd.h>

static void end(struct jt_listing *listing)
{
    jt_destination_discard(&listing->json);
    jt_destination_discard(&listing->text);
    jtap_meter_close(listing->meter);
}

int jt_listing_show(struct jt_call *call,
                    int (*describe)(struct jt_listing *listing, struct jt_call *call))
{
    JT_FINALLY(end) struct jt_listing listing = {0};
    struct jt_meter_config config;
    int status;

    if ((status = jt_call_meter_config(call, &config)) ||
        (status = jt_call_open_target(call, &jt_json_option, &jt_json_kind, &listing.json)) ||
        (status = jt_destination_standard(&listing.text, STDOUT_FILENO)) ||
        (status = jt_call_open_meter(call, &config, &listing.meter)))
        return status;

    bool json_replaces_text = listing.json.fd == STDOUT_FILENO;

    listing.page = jt_destination_page(&listing.text, &call->arena);
    /* Some sources learn what they lack only when their channels are listed. */
    jtap_meter_channel(listing.meter, 0);
    if ((status = jt_collect_inventory(&listing.inventory, listing.meter, &call->arena)) ||
        (status = describe(&listing, call)) || (status = jt_destination_commit(&listing.json)))
        return status;
    return json_replaces_text ? 0 : jt_destination_commit(&listing.text);
}

#include "commands/common/listing.h"

#include "commands/common/collect.h"
#include "commands/common/targets.h"

#include <unistd.h>

int jt_listing_begin(struct jt_listing *listing, struct jt_call *call)
{
    struct jt_meter_config config;
    int status = jt_call_meter_config(call, &config);

    *listing = (struct jt_listing){0};
    if (status == 0)
        status = jt_call_open_target(call, &jt_json_option, &jt_json_kind, &listing->json);
    if (status == 0)
        status = jt_destination_standard(&listing->text, STDOUT_FILENO);
    if (status == 0)
        status = jt_call_open_meter(call, &config, &listing->meter);
    if (status < 0)
        return status;
    listing->page = jt_destination_page(&listing->text, &call->arena);
    /* Some sources learn what they lack only when their channels are listed. */
    jtap_meter_channel(listing->meter, 0);
    return jt_collect_inventory(&listing->inventory, listing->meter, &call->arena);
}

int jt_listing_end(struct jt_listing *listing, int status)
{
    bool json_replaces_text = listing->json.fd == STDOUT_FILENO;
    int written = status >= 0 ? jt_destination_commit(&listing->json) : status;

    if (written >= 0 && !json_replaces_text)
        written = jt_destination_commit(&listing->text);
    jt_destination_discard(&listing->json);
    jt_destination_discard(&listing->text);
    jtap_meter_close(listing->meter);
    return written < 0 ? written : status;
}

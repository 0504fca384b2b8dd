/* jouletap list: shows what can be read. */
#include "commands/common/collect.h"
#include "commands/common/listing.h"
#include "commands/common/targets.h"
#include "output/formats.h"

#include <errno.h>

static int describe(struct jt_listing *listing, struct jt_call *call)
{
    struct jt_inventory *inventory = &listing->inventory;
    bool all = jt_call_option(call, &jt_all_option);
    int status = jt_collect_channels(inventory, listing->meter, (const char *const *)call->operands,
                                     call->operand_count, &call->arena);

    if (status < 0)
        return status == -ENOENT ? jt_call_misused(call, status) : status;
    status =
        jt_collect_values(inventory, listing->meter,
                          all || call->operand_count > 0 || listing->json.stream, &call->arena);
    if (status < 0)
        return status;
    if (call->operand_count > 0)
        jt_inventory_text_channels(&listing->page, inventory);
    else
        jt_inventory_text(&listing->page, inventory, all);
    if (listing->json.stream) {
        struct jt_json json = jt_json_document(listing->json.stream);

        jt_inventory_json(&json, inventory);
        jt_inventory_json_channels(&json, inventory);
        jt_json_end_object(&json);
    }
    return 0;
}

static int list_main(struct jt_call *call)
{
    return jt_listing_show(call, describe);
}

static const struct jt_option *const options[] = {&jt_json_option, &jt_force_option, &jt_all_option,
                                                  JT_METER_OPTIONS, NULL};

static const struct jt_example examples[] = {
    {"jouletap list", "What can this machine measure?"},
    {"jouletap list 'powercap:*' '*temp*'", "Some channels, with their present values"},
    {0},
};

const struct jt_command jt_list_command = {
    .name = "list",
    .summary = "List this machine's sources, domains and channels",
    .operands = "[PATTERN...]",
    .options = options,
    .examples = examples,
    .main = list_main,
};

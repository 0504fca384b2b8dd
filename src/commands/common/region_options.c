#include "commands/common/region_options.h"

#include "commands/common/meter_options.h"
#include "commands/common/total_advice.h"
#include "library/base/error.h"
#include "output/destination.h"
#include "output/formats.h"
#include "output/region_table.h"

#include <errno.h>
#include <unistd.h>

const struct jt_option jt_domain_option = {"--domain", NULL, "DOMAIN",
                                           "Also show the regions in this domain; may be repeated"};

int jt_call_check_domains(struct jt_call *call, const struct jt_tree *tree)
{
    size_t count;
    const char **names = jt_call_options(call, &jt_domain_option, &count);

    if (!names)
        return jt_fail_memory();
    for (size_t i = 0; i < count; i++)
        if (!jt_tree_find(tree, names[i]))
            return jt_call_misused(call, -errno);
    return 0;
}

void jt_call_show_domains(struct jt_call *call, const struct jt_page *page,
                          const struct jt_summary *summary)
{
    size_t count;
    const char **names = jt_call_options(call, &jt_domain_option, &count);
    bool all = jt_call_option(call, &jt_all_option);

    for (size_t i = 0; names && i < count; i++)
        for (size_t j = 0; j < summary->domain_count; j++)
            if (jt_equal(names[i], summary->domains[j].info.name))
                jt_region_table(page, summary, &summary->domains[j], all);
}

int jt_call_show_summary(struct jt_call *call, const struct jt_summary *summary)
{
    struct jt_destination out;
    int status = jt_destination_standard(&out, STDERR_FILENO);

    if (status < 0)
        return status;

    struct jt_page page = jt_destination_page(&out, &call->arena);

    jt_summary_text(&page, summary,
                    jt_call_option(call, &jt_all_option) ? JT_DETAIL_ALL : JT_DETAIL_BRIEF);
    jt_call_show_domains(call, &page, summary);
    jt_advise_total_of_run(&page, call, summary);
    status = jt_destination_commit(&out);
    return status == -EBADF ? 0 : status; /* whoever closed standard error wants no table */
}

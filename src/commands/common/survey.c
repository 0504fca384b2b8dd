#include "commands/common/survey.h"

#include "commands/common/collect.h"
#include "commands/common/targets.h"

#include <unistd.h>

int jt_survey_begin(struct jt_survey *survey, struct jt_call *call)
{
    struct jt_meter_config config;
    int status = jt_call_meter_config(call, &config);

    *survey = (struct jt_survey){0};
    if (status == 0)
        status = jt_call_open_target(call, &jt_json_option, &jt_json_kind, &survey->json);
    if (status == 0)
        status = jt_destination_standard(&survey->text, STDOUT_FILENO);
    if (status == 0)
        status = jt_call_open_meter(call, &config, &survey->meter);
    if (status < 0)
        return status;
    survey->page = jt_destination_page(&survey->text, &call->arena);
    /* Some sources learn what they lack only when their channels are listed. */
    jtap_meter_channel(survey->meter, 0);
    return jt_collect_inventory(&survey->inventory, survey->meter, &call->arena);
}

int jt_survey_end(struct jt_survey *survey, int status)
{
    bool json_replaces_text = survey->json.fd == STDOUT_FILENO;
    int written = status >= 0 ? jt_destination_commit(&survey->json) : status;

    if (written >= 0 && !json_replaces_text)
        written = jt_destination_commit(&survey->text);
    jt_destination_discard(&survey->json);
    jt_destination_discard(&survey->text);
    jtap_meter_close(survey->meter);
    return written < 0 ? written : status;
}

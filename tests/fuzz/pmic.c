/* A Raspberry Pi's answer to pmic_read_adc. */
#include "library/sources/common/pmic.h"
#include "fuzz.h"

FUZZ_TARGET(pmic)
{
    struct jt_pmic_rail rails[JT_PMIC_MOST_RAILS];

    for (int i = jt_pmic_parse(input->text, rails) - 1; i >= 0; i--)
        fuzz_require(*rails[i].name && rails[i].watts >= 0 && rails[i].watts < 1e4);
}

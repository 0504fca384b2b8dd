#include "library/sources/common/pmic.h"

#include "library/base/parse.h"
#include "library/base/util.h"
#include "library/sources/common/pattern.h"

#include <errno.h>

enum {
    MOST_AMPERES_OR_VOLTS = 100
};

struct pmic_line {
    char name[sizeof((struct jt_pmic_rail *)0)->name];
    char unit;
    double value;
};

/* "  VDD_CORE_A current(7)=0.75012000A". Returns the start of the next line, or NULL. */
static const char *parse_line(const char *text, struct pmic_line *line)
{
    text += strspn(text, " ");

    size_t length = strspn(text, JT_SAFE_BYTES);
    const char *equals = text + strcspn(text, "=\n");

    if (length < 3 || length - 2 >= sizeof line->name || *equals != '=')
        return NULL;
    *line = (struct pmic_line){.unit = text[length - 1]};
    memcpy(line->name, text, length - 2);

    const char *end = jt_parse_double(equals + 1, &line->value);

    if (!end || *end != line->unit || !(line->value >= 0 && line->value < MOST_AMPERES_OR_VOLTS))
        return NULL;
    return end + 1 + strspn(end + 1, " \r\n");
}

int jt_pmic_parse(const char *answer, struct jt_pmic_rail rails[JT_PMIC_MOST_RAILS])
{
    struct pmic_line lines[3 * JT_PMIC_MOST_RAILS];
    size_t line_count = 0;
    int count = 0;

    while (*answer)
        if (line_count == JT_COUNT(lines) || !(answer = parse_line(answer, &lines[line_count++])))
            return -EBADMSG;
    for (const struct pmic_line *current = lines; current < lines + line_count; current++) {
        const struct pmic_line *voltage = lines;

        if (current->unit != 'A')
            continue;
        while (voltage < lines + line_count &&
               !(voltage->unit == 'V' && jt_equal(voltage->name, current->name)))
            voltage++;
        if (voltage == lines + line_count || count == JT_PMIC_MOST_RAILS)
            return -EBADMSG;
        memcpy(rails[count].name, current->name, sizeof current->name);
        rails[count++].watts = current->value * voltage->value;
    }
    return count;
}

#include "common/bmc_names.h"

#include <stdio.h>

enum {
    NAME_SIZE = 64
};

static bool is_upper(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

static bool is_letter_or_digit(char letter)
{
    return is_upper(letter) || (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
}

/* "Sys Power" and "SYS_POWER" both give "syspower". */
static void squeeze(char squeezed[NAME_SIZE], const char *name)
{
    size_t length = 0;

    for (; *name && length < NAME_SIZE - 1; name++)
        if (is_letter_or_digit(*name))
            squeezed[length++] = (char)(is_upper(*name) ? *name - 'A' + 'a' : *name);
    squeezed[length] = '\0';
}

bool jt_names_the_whole(const char *name)
{
    static const char *const known[] = {
        "totalpower",
        "totalenergy",
        "powertotalpower", /* OpenBMC puts the type first */
        "systempower",
        "syspower",                            /* Lenovo */
        "pwrconsumption",                      /* Dell */
        "systemboardpwrconsumption",           /* Dell */
        "pwrsystem",                           /* NVIDIA DGX */
        "chassisvoltageregulator0inputpower",  /* HPE Cray EX */
        "chassisvoltageregulator0inputenergy", /* HPE Cray EX */
    };
    char squeezed[NAME_SIZE];

    squeeze(squeezed, name);
    for (size_t i = 0; i < JT_COUNT(known); i++)
        if (jt_equal(squeezed, known[i]))
            return true;
    return false;
}

bool jt_names_an_input(const char *name)
{
    char squeezed[NAME_SIZE];

    squeeze(squeezed, name);
    return strstr(squeezed, "input") || strstr(squeezed, "pin") || strstr(squeezed, "powerin");
}

struct jt_device_input *jt_bmc_sensor(struct jt_remote *remote, const char *name,
                                      struct jt_input_spec spec)
{
    char word[NAME_SIZE], domain[2 * NAME_SIZE];

    snprintf(word, sizeof word, "%s", *name ? name : "_");
    for (char *letter = word; *letter; letter++)
        if (!is_letter_or_digit(*letter))
            *letter = '_';
    snprintf(domain, sizeof domain, "sensor/%s.%s", remote->url.scheme, word);
    spec.name = word;
    spec.domain = domain;
    spec.label = NULL;
    return jt_remote_input(remote, &spec);
}

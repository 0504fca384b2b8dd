/* The helper that sets limits for users without root, on plain files in the scratch folder. */
#include "commands/limits/guardian/guardian.h"
#include "fuzz.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"

#include <sys/stat.h>

#define ROOT "./limits-root"
#define OPAL "/sys/firmware/opal/powercap/system-powercap/"
#define ZONE "/sys/class/powercap/intel-rapl:0/"

static const struct {
    const char *path, *text;
} files[] = {
    {OPAL "powercap-current", "3050\n"},
    {OPAL "powercap-min", "500\n"},
    {ZONE "name", "package-0\n"},
    {ZONE "constraint_0_name", "long_term\n"},
    {ZONE "constraint_0_power_limit_uw", "150000000\n"},
};

static void make_machine(struct jt_arena *arena)
{
    for (size_t i = 0; i < JT_COUNT(files); i++) {
        const char *path = jt_text(arena, ROOT "%s", files[i].path);

        for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
            mkdir(jt_text(arena, "%.*s", (int)(slash - path), path), 0755);
        fuzz_write(path, files[i].text, strlen(files[i].text));
    }
}

static uint64_t number_in(const char *path)
{
    uint64_t number = 0;

    jt_path_u64(&number, ROOT, "%s", path);
    return number;
}

/* A request a line. Whatever they are, the policy holds, and the end leaves all as it was. */
FUZZ_TARGET(guardian)
{
    const struct jt_policy policy = {.kinds[JT_LIMIT_CPU] = {80, 140}};
    struct jt_guardian guardian = {.root = ROOT, .policy = &policy};
    struct jt_journal *journals;

    make_machine(input->arena);
    for (const uint8_t *line = input->bytes, *end = line + input->size; line < end;) {
        const uint8_t *newline = memchr(line, '\n', (size_t)(end - line));
        size_t size = (size_t)((newline ? newline : end) - line);
        struct jt_guardian_answer answer = jt_guardian_serve(&guardian, line, size, input->arena);
        uint64_t cap = number_in(ZONE "constraint_0_power_limit_uw");

        fuzz_require(answer.status == 0 || *answer.text);
        fuzz_require(cap == 150000000 || (cap >= 80000000 && cap <= 140000000));
        fuzz_require(number_in(OPAL "powercap-current") == 3050);
        line += size + (newline != NULL);
    }
    fuzz_require(jt_guardian_end(&guardian) == 0);
    fuzz_require(number_in(ZONE "constraint_0_power_limit_uw") == 150000000);
    fuzz_require(jt_journals_read(&journals, input->arena, ROOT) == 0);
}

/* As a limit, which must read back from its own text; as an answer; and as the policy's file. */
FUZZ_TARGET(limits_policy)
{
    struct jt_wire wire = {(unsigned char *)input->text, .size = input->size,
                           .arena = input->arena};
    struct jt_limit limit, again;
    struct jt_policy policy;

    if (jt_limit_parse(&limit, input->text) == 0)
        fuzz_require(jt_limit_parse(&again, jt_limit_text(input->arena, limit)) == 0 &&
                     jt_limit_compare(&limit, &again) == 0);
    jt_wire_guardian_answer(&wire, &(struct jt_guardian_answer){0});
    if (jt_policy_parse(&policy, input->text) < 0)
        return;
    for (size_t i = 0; i < JT_LIMIT_KINDS; i++)
        fuzz_require(policy.kinds[i].lowest <= policy.kinds[i].highest);
}

#include "commands/doctor/verdict.h"

#include "analysis/words.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "library/meter/settings.h"
#include "library/sources/common/cpuinfo.h"
#include "output/formats.h"
#include "output/unreadable.h"

struct findings {
    bool guest, container, systemd;
    bool x86;                      /* also if the CPU is not known */
    bool measured;                 /* the total */
    bool sensor, unreadable;       /* some domain */
    bool denied, failed, left_out; /* some source */
};

static bool has_failed(const struct jtap_source_info *source)
{
    return source->state != JTAP_SOURCE_STANDBY && source->error && source->error != ENOENT &&
           source->error != ENODEV;
}

static bool is_left_out(const struct jtap_source_info *source)
{
    return jt_equal(jt_or_empty(source->reason), JT_NOT_NAMED);
}

static struct findings examine(const struct jt_inventory *inventory, const char *sysroot)
{
    const struct jtap_domain_info *basis = &inventory->basis;
    struct jt_cpuinfo cpu = {0};
    bool cpu_known = jt_cpuinfo_read(&cpu, sysroot) >= 0;
    struct findings found = {
        .measured = !jt_domain_is_estimate(basis) && !jt_equal(basis->name, "none"),
        .guest = cpu.hypervisor,
        .container =
            jt_path_exists(sysroot, "/.dockerenv") || jt_path_exists(sysroot, "/run/.containerenv"),
        .systemd = jt_path_exists(sysroot, "/run/systemd/system"),
        .x86 = !cpu_known || *cpu.vendor,
    };

    for (size_t i = 0; i < inventory->domain_count; i++) {
        const struct jtap_domain_info *domain = &inventory->domains[i];

        found.sensor |= domain->method != JTAP_METHOD_NONE && !jt_domain_is_estimate(domain);
        found.unreadable |= domain->method == JTAP_METHOD_NONE && domain->reason;
    }
    for (size_t i = 0; i < inventory->source_count; i++) {
        const struct jtap_source_info *source = &inventory->sources[i];

        found.denied |= jt_source_is_denied(source);
        found.failed |= has_failed(source);
        found.left_out |= is_left_out(source);
    }
    return found;
}

/* A source knows what would turn it on, but not whether that is possible or needed here. */
static const char *remedy_here(const struct jtap_source_info *source, const struct findings *found)
{
    const char *remedy = jt_or_empty(source->remedy);
    bool loads_rapl = jt_after(remedy, "sudo modprobe ") && strstr(remedy, "msr");

    if (loads_rapl && (found->guest || !found->x86 || found->measured || found->denied))
        return NULL;
    if (jt_after(remedy, "sudo systemctl ") && !found->systemd)
        return found->container ? NULL : "sudo jouletap serve";
    return source->remedy;
}

static const char *verdict(struct jt_arena *arena, const struct findings *found, bool remedies)
{
    const char *place = found->guest ? "VM" : found->container ? "container" : "machine";

    if (found->measured)
        return jt_text(arena, "This %s has working energy sensors%s.", place,
                       found->unreadable ? ", but some parts cannot be read" : "");
    if (found->denied)
        return jt_text(arena, "This %s has energy sensors that you may not read.", place);
    if (found->sensor)
        return jt_text(arena, "This %s has energy sensors, but the total is not measured.", place);
    if (found->left_out)
        return "The sources that were named give no energy sensor.";
    if (found->failed || found->unreadable)
        return jt_text(arena, "This %s has no energy sensor that works.", place);
    return jt_text(arena, "This %s has no energy sensor%s.", place,
                   remedies ? ", unless it lacks only a driver" : "");
}

static void print_unreadable(const struct jt_page *page, const struct jt_inventory *inventory)
{
    struct jt_table table = {.page = page, .layout = "  <  <"};
    struct jt_unreadable unreadable = {.table = &table};

    for (size_t i = 0; i < inventory->domain_count; i++)
        jt_unreadable_note(&unreadable, &inventory->domains[i]);
    jt_unreadable_end(&unreadable);
    jt_table_print(&table);
}

/* Where no source has a remedy. */
static const char *next_step(const struct findings *found)
{
    if (found->measured)
        return "'jouletap doctor --check' tries the sensors under a load.";
    if (found->sensor || found->left_out || found->denied || found->failed)
        return NULL;
    if (found->guest)
        return "No setting adds one. 'jouletap calibrate' on a like host narrows the estimate.";
    return "A BMC, a PDU or a wall meter can measure it: name one with --source URL.";
}

void jt_verdict_text(const struct jt_page *page, const struct jt_inventory *inventory,
                     const char *sysroot, bool all)
{
    struct findings found = examine(inventory, sysroot);
    struct jtap_source_info *listed = NULL;
    size_t count = 0;
    bool remedies = false;

    for (size_t i = 0; i < inventory->source_count; i++) {
        struct jtap_source_info source = inventory->sources[i];
        bool named = found.left_out && source.state == JTAP_SOURCE_OFF && !is_left_out(&source);

        source.remedy = remedy_here(&source, &found);
        remedies |= source.remedy != NULL;
        if (all || named || source.remedy || has_failed(&source))
            JT_APPEND(page->arena, listed, count, source);
    }

    const char *step = remedies ? NULL : next_step(&found);

    jt_print(page, found.measured ? JT_GOOD : JT_BOLD, "%s\n",
             verdict(page->arena, &found, remedies));
    jt_basis_text(page, inventory, "total");
    print_unreadable(page, inventory);
    jt_sources_text(page, listed, listed ? count : 0);
    if (remedies && found.container)
        step = "This is a container, so run such commands on its host.";
    if (step || !all)
        jt_print(page, JT_PLAIN, "\n");
    if (step)
        jt_print(page, JT_PLAIN, "%s\n", step);
    if (!all)
        jt_print(page, JT_FAINT, "'jouletap doctor --all' tells what each source found.\n");
}

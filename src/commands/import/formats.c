/* docs/import.md says what each was checked against. */
#include "commands/import/formats.h"

#define RULES(...)           \
    (const struct jt_rule[]) \
    {                        \
        __VA_ARGS__,         \
        {                    \
            0                \
        }                    \
    }
#define RULE(title, ...)                         \
    {                                            \
        .titles = (title), .domain = __VA_ARGS__ \
    }

enum {
    MOST_LINES = 300,
    MOST_BYTES = 32 << 10,
    WATTS_UP_CELLS = 21,
};

/* A block has a row for each CPU, below their sum, which is marked "-" if it can be. */
static int is_turbostat_summary(const struct jt_sheet *sheet)
{
    for (size_t i = 0; i < JT_MIN(sheet->width, 6); i++)
        if (jt_is_among(sheet->titles[i], strlen(sheet->titles[i]), "package die node core cpu"))
            return jt_equal(jt_csv_cell(&sheet->csv, i), "-");
    return !sheet->header_recurs || sheet->csv.line == sheet->first_line ? 1 : -1;
}

static int is_whole_packet(const struct jt_sheet *sheet)
{
    const struct jt_csv *csv = &sheet->csv;

    return csv->count >= WATTS_UP_CELLS && strchr(csv->cells[csv->count - 1], ';') &&
           jt_equal(csv->cells[csv->count - WATTS_UP_CELLS], "#d");
}

static int is_numbered(const struct jt_sheet *sheet)
{
    return sheet->csv.count > 1 && *sheet->csv.cells[0] &&
           !sheet->csv.cells[0][strspn(sheet->csv.cells[0], JT_DIGITS)];
}

static const struct jt_rule perf_rules[] = {
    RULE("power/energy-pkg/", "cpu/#", "J"),         RULE("power/energy-ram/", "mem/#", "J"),
    RULE("power/energy-cores/", "cpu/#/cores", "J"), RULE("power/energy-gpu/", "cpu/#/uncore", "J"),
    RULE("power/energy-psys/", "platform", "J"),     {0},
};

const struct jt_log_format jt_any_table = {
    .name = "table",
    .devices = {"outlet|plug|gpu", "channel|sensor|entity_id", "device|device_id|meter",
                "host|hostname|node", "name"}};

const struct jt_log_format jt_formats[] = {
    {.name = "nvidia-smi",
     .signature = "*power.draw*",
     .rules = RULES(RULE("power.draw", "gpu/#", "W"), RULE("power.draw.instant", "gpu/#", "W"),
                    RULE("power.draw.average", "gpu/#", "W", .window_ms = 1000)),
     .devices = {"index", "uuid|gpu_uuid", "pci.bus_id|gpu_bus_id", "serial|gpu_serial",
                 "name|gpu_name"}},
    {.name = "nvidia-dmon",
     .signature = "#*gpu *pwr*",
     .rules = RULES(RULE("pwr", "gpu/#", "W")),
     .devices = {"gpu"}},
    {.name = "amd-smi",
     .signature = "*gpu,*power_usage*|*gpu,*socket_power*|*gpu,*total_energy_consumption*|"
                  "*GPU *POWER *GPU_T*",
     .rules = RULES(RULE("power_usage|socket_power|POWER", "gpu/#", "W"),
                    RULE("total_energy_consumption", "gpu/#", "J")),
     .devices = {"gpu"}},
    {.name = "rocm-smi",
     .signature = "*device,*Graphics Package Power*|*device,*Accumulated Energy (uJ)*",
     .rules = RULES(
         RULE("Average Graphics Package Power|Current Socket Graphics Package Power", "gpu/#"),
         RULE("Accumulated Energy", "gpu/#")),
     .devices = {"device"}},
    {.name = "turbostat",
     .signature = "*PkgWatt*|*Pkg_J*|turbostat version*",
     .rules = RULES(RULE("PkgWatt|Pkg_J", "cpu"), RULE("RAMWatt|RAM_J", "mem", "W"),
                    RULE("CorWatt|Cor_J", "sensor/cores"),
                    RULE("GFXWatt|GFX_J", "sensor/uncore", "W"), RULE("SysWatt|Sys_J", "platform")),
     .traits = JT_ROWS_ARE_MEANS | JT_ROWS_ARE_INCREMENTS,
     .separator = ' ',
     .wants = is_turbostat_summary},
    {.name = "perf",
     .signature = "*Joules power/energy-*",
     .rules = perf_rules,
     .traits = JT_ROWS_ARE_INCREMENTS,
     .separator = ' ',
     .value_offset = -2,
     .time = "1"},
    {.name = "perf",
     .signature = "*Joules?power/energy-*",
     .rules = perf_rules,
     .traits = JT_ROWS_ARE_INCREMENTS,
     .value_offset = -2,
     .time = "1"},
    {.name = "powerstat",
     .signature = "*Ctxt/s*IRQ/s*Watts*pkg-*",
     .rules = RULES(RULE("pkg-[0-9]*", "cpu/#", "W"), RULE("dram", "mem/#", "W"),
                    RULE("core", "sensor/cores", "W"), RULE("uncore", "sensor/uncore", "W"),
                    RULE("psys", "platform", "W")),
     .traits = JT_ROWS_ARE_MEANS,
     .separator = ' '},
    {.name = "powerstat",
     .signature = "*Ctxt/s*IRQ/s*Watts*",
     .rules = RULES(RULE("Watts", "sensor/powerstat")),
     .traits = JT_ROWS_ARE_MEANS,
     .separator = ' ',
     .caveat = "'Watts' is the battery's, or with -R a sum of RAPL's domains that may overlap; "
               "'powerstat -RD' logs them apart"},
    {.name = "tegrastats",
     .signature = "*RAM */*MB (lfb *",
     .rules = RULES(RULE("VDD_IN|POM_5V_IN|VIN", "node", "mW"),
                    RULE("VDD_GPU_SOC|VDD_CPU_CV|VIN_SYS_5V0|VDD_GPU|VDD_CPU_SOC_MSS|"
                         "GPU|CPU|SOC|CV|VDDRQ|SYS5V",
                         "+sensor/@", "mW"),
                    RULE("VDD*|POM_*", "sensor/@", "mW")),
     .usual_order = JT_MONTH_FIRST,
     .separator = ' ',
     .value_offset = 1},
    {.name = "power-gadget",
     .signature = "*Processor Power_0*|*Cumulative Processor Energy_0*",
     .rules = RULES(RULE("Processor Power_[0-9]|Cumulative Processor Energy_[0-9]", "cpu/#"),
                    RULE("DRAM Power_[0-9]|Cumulative DRAM Energy_[0-9]", "mem/#"),
                    RULE("IA Power_[0-9]|Cumulative IA Energy_[0-9]", "cpu/#/cores"),
                    RULE("GT Power_[0-9]|Cumulative GT Energy_[0-9]", "cpu/#/uncore")),
     .traits = JT_ROWS_ARE_MEANS},
    {.name = "energibridge",
     .signature = "*Delta*_ENERGY*(J)*|*_ENERGY*(J)*Delta*|*Delta*_POWER*(*Watts)*",
     .rules =
         RULES(RULE("SYSTEM_POWER", "node"), RULE("PACKAGE_ENERGY|CPU_ENERGY|CPU_POWER", "cpu/0"),
               RULE("DRAM_ENERGY", "mem/0"), RULE("PP0_ENERGY", "cpu/0/cores"),
               RULE("PP1_ENERGY", "cpu/0/uncore"), RULE("GPU[0-9]*_POWER|GPU_POWER", "gpu/#"))},
    {.name = "hwinfo",
     .signature = "*CPU Package Power [[]W]*|*Total System Power [[]W]*",
     .rules =
         RULES(RULE("Total System Power", "node"), RULE("CPU Package Power", "cpu/#"),
               RULE("IA Cores Power", "cpu/#/cores"), RULE("Total DRAM Power|DRAM Power", "mem/#"),
               RULE("GPU Power|Total Board Power (TBP)", "gpu/#"),

               /* These may be within the package, or even exceed it. */
               RULE("GT Cores Power|GPU ASIC Power|GPU Chip Power", "sensor/@"))},
    {.name = "ptdaemon",
     .signature = "Time,*,Watts,*,Volts,*,Mark,*",
     .rules = RULES(RULE("Watts", "outlet/meter", "W")),
     .usual_order = JT_MONTH_FIRST,
     .separator = ',',
     .value_offset = 1},
    {.name = "wattsup",
     .signature = "*#d,-,18,*",
     .rules = RULES(RULE("#d", "outlet/meter", "0.1W")),
     .separator = ',',
     .value_offset = 3,
     .wants = is_whole_packet},
    {.name = "hdeem",
     .signature = "BLADE|BLADE[,;]|*[,; ]BLADE|*[,; ]BLADE[,; ]*",
     .rules = RULES(RULE("BLADE", "node", "W", .interval_ms = 1),
                    RULE("CPU[0-9]", "cpu/#", "W", .interval_ms = 10),
                    RULE("DDR_*", "mem/#", "W", .interval_ms = 10)),
     .traits = JT_ROWS_IN_SECTIONS,
     .wants = is_numbered},
    {.name = "home-assistant",
     .signature = "*entity_id*state*last_changed*",
     .rules = RULES(RULE("state", "+outlet/@")),
     .devices = {"entity_id"},
     .traits = JT_ROWS_HOLD},
    {.name = "shelly",
     .signature = "*Returned energy Wh*|*Date/time UTC*Active energy Wh*|*total_act_energy*",
     .rules =
         RULES(RULE("Active energy Wh|[abc]_total_act_energy|total_act_energy", "+outlet/@", "Wh")),
     .traits = JT_ROWS_ARE_INCREMENTS | JT_ROWS_LOOK_AHEAD},
    {0},
};

const struct jt_log_format *jt_format_for(char *text, const char *name)
{
    const struct jt_log_format *named = &jt_any_table;

    for (const struct jt_log_format *format = jt_formats; format->name; format++) {
        char *line = text;
        bool found = false;

        if (name && !jt_equal(name, format->name))
            continue;
        named = name ? format : named;
        for (int i = 0; i < MOST_LINES && *line && line < text + MOST_BYTES && !found; i++) {
            size_t length = strcspn(line, "\r\n");
            char end = line[length];

            line[length] = '\0';
            found = jt_title_matches(line, format->signature);
            line[length] = end;
            line += length + strspn(line + length, "\r\n");
        }
        if (found)
            return format;
    }
    return named;
}

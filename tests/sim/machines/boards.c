/*
 * Machines that are known by files outside their sensors' usual ones:
 *
 *   thor         a Jetson whose input, 85 W, is an INA238 with a label for the whole chip
 *   acpi_device  an ACPI power meter at 217 W that has no entry in the hwmon class
 *   container    a package at 100 W and its memory at 10 W, with the RAPL driver's folder mounted
 *                on /sys/class/powercap
 *   scmi         two of Arm's power zones, at 12 and 7 W
 */
#include "sim/machines/hwmon.h"
#include "sim/machines/rapl.h"

#define POWERCAP "/sys/class/powercap/"

SIM_MACHINE(thor)
{
    const char *chip = sim_hwmon_chip(machine, sim_bus_device(machine, "i2c", "2-0044"), "ina238");

    sim_write(machine, sim_path(machine, "%s/label", chip), "VIN\n");
    sim_hwmon_value(machine, chip, "power1_input", NULL, 85000000);
}

SIM_MACHINE(acpi_device)
{
    sim_hwmon_value(machine, sim_bus_device(machine, "acpi", "ACPI000D:00"), "power1_average", NULL,
                    217000000);
    sim_symlink(machine, "/sys/bus/acpi/devices/ACPI000D:00", "../../../devices/acpi/ACPI000D:00");
}

SIM_MACHINE(container)
{
    sim_write(machine, POWERCAP "enabled", "1\n");
    sim_rapl_socket(machine, 0, 100, 0);
    sim_powercap_zone(machine, &(struct sim_zone){.folder = "intel-rapl:0/intel-rapl:0:0",
                                                  .name = "dram",
                                                  .part = sim_part_new(machine, "mem0", 10)});
    sim_write(machine, POWERCAP "intel-rapl:0/intel-rapl:0:0/constraint_0_name", "long_term\n");
    sim_write(machine, POWERCAP "intel-rapl:0/intel-rapl:0:0/constraint_0_power_limit_uw",
              "30000000\n");
}

SIM_MACHINE(scmi)
{
    sim_write(machine, POWERCAP "arm-scmi:0/name", "SOC\n");
    sim_write(machine, POWERCAP "arm-scmi:0/power_uw", "12000000\n");
    sim_write(machine, POWERCAP "arm-scmi:0:0/name", "BIG\n");
    sim_write(machine, POWERCAP "arm-scmi:0:0/power_uw", "7000000\n");
}

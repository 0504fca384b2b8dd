/*
 * Machines that are known by files outside their chips' usual ones:
 *
 *   thor         a Jetson whose input, 85 W, is an INA238 with a label for the whole chip
 *   acpi_device  an ACPI power meter at 217 W that has no entry in the hwmon class
 */
#include "sim/machines/hwmon.h"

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

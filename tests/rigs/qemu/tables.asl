/* The guest's extra firmware. verify.py expects these figures. */
DefinitionBlock ("", "SSDT", 2, "JTAP", "RIG", 1)
{
    Device (\_SB.MTR0)
    {
        Name (_HID, "ACPI000D")
        Name (_PMC, Package () {
            1, 0, 0,          /* it measures, in mW, the input power */
            98000,            /* accuracy, in thousandths of a per cent */
            50, 100, 5000,    /* sampling time, and least and most averaging, in ms */
            0, 0, 0, 0,       /* no hysteresis and no cap */
            "Meter", "SECRET-METER", "Rig" })
        Method (_GAI) { Return (200) }
        Method (_PMD) { Return (Package () { \_SB }) }
        Method (_PMM) { Return (217250) }
    }

    /* Its "clock register" is a serial port's scratch byte, which so shows what the driver set. */
    External (\_SB.CPUS.C000, ProcessorObj)
    Scope (\_SB.CPUS.C000)
    {
        Name (_PCT, Package () {
            ResourceTemplate () { Register (SystemIO, 8, 0, 0x2ff) },
            ResourceTemplate () { Register (SystemIO, 8, 0, 0x2ff) } })
        /* MHz, mW, two latencies, and the values to write and to read back. */
        Name (_PSS, Package () {
            Package () { 3000, 90000, 10, 10, 30, 30 },
            Package () { 2400, 60000, 10, 10, 24, 24 },
            Package () { 1800, 40000, 10, 10, 18, 18 },
            Package () { 1200, 25000, 10, 10, 12, 12 } })
        Name (_PPC, 0)
    }

    /* Counts in mW and mWh, and discharges at 18.5 W. */
    Device (\_SB.BAT0)
    {
        Name (_HID, EisaId ("PNP0C0A"))
        Name (_UID, 0)
        Name (_STA, 0x1F)
        Name (_BIF, Package () {
            0, 60000, 56000, 1, 11400, 3000, 600, 10, 10, "Cell", "SECRET-BAT0", "LION", "Rig" })
        Name (_BST, Package () { 1, 18500, 42000, 12100 })
    }

    /* Counts in mA and mAh, and discharges at 1.25 A and 7.6 V. */
    Device (\_SB.BAT1)
    {
        Name (_HID, EisaId ("PNP0C0A"))
        Name (_UID, 1)
        Name (_STA, 0x1F)
        Name (_BIF, Package () {
            1, 4200, 4000, 1, 7400, 200, 40, 1, 1, "Cell", "SECRET-BAT1", "LION", "Rig" })
        Name (_BST, Package () { 1, 1250, 2000, 7600 })
    }

    /* Charges, and so says nothing of what the machine draws. */
    Device (\_SB.BAT2)
    {
        Name (_HID, EisaId ("PNP0C0A"))
        Name (_UID, 2)
        Name (_STA, 0x1F)
        Name (_BIF, Package () {
            0, 60000, 56000, 1, 11400, 3000, 600, 10, 10, "Cell", "SECRET-BAT2", "LION", "Rig" })
        Name (_BST, Package () { 2, 30000, 14000, 12500 })
    }
}

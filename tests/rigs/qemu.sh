#!/bin/sh
# Real kernel drivers, read by the real command: Debian's kernel boots under QEMU with an ACPI
# power meter, two ACPI batteries, an INA226 on a stub I2C bus, comedi's test card, a BMC, and a CPU
# with P-states. The watts are made up.
set -eu

build=${1:?usage: qemu.sh BUILD_FOLDER}
rig=$(cd "$(dirname "$0")" && pwd)/qemu
modules="acpi-cpufreq acpi_power_meter battery comedi_test i2c-dev i2c-stub ina2xx-adc ipmi_devintf
    ipmi_si rapl"
PATH=$PATH:/usr/sbin:/sbin

skip() {
    echo "$1"
    exit 77
}

# Leaves vmlinuz and modules/ in the folder $1. The names of the modules sort in loading order.
fetch_kernel() {
    rm -rf "$1.part"
    mkdir -p "$1.part/modules"
    (
        cd "$1.part"
        apt-get -q download "$package"
        dpkg-deb --extract ./*.deb root
        [ -d root/lib ] || ln -s usr/lib root/lib
        release=$(ls root/lib/modules)
        depmod --basedir root "$release"
        # shellcheck disable=SC2086 # a list of words
        modprobe --config /dev/null --dirname root --set-version "$release" --show-depends \
            --all $modules >dependencies
        awk '$1 == "insmod" && !seen[$2]++ { print 100 + NR, $2 }' dependencies |
            while read -r order path; do
                xz --decompress --force --stdout "$path" >"modules/$order-$(basename "$path" .xz)"
            done
        mv root/boot/vmlinuz-* vmlinuz
        rm -r root ./*.deb dependencies
    )
    mv "$1.part" "$1"
}

add_program() {
    cp "$1" guest/bin/
    ldd "$1" 2>/dev/null | grep -o '/[^ ]*' | xargs -r cp --dereference --parents -t guest
}

[ "$(uname -m)" = x86_64 ] || skip "needs x86_64"
for tool in apt-cache busybox cpio depmod iasl python3 qemu-system-x86_64 sensors xz; do
    command -v $tool >/dev/null || skip "needs $tool"
done
package=$(apt-cache depends linux-image-amd64 2>/dev/null | awk '/Depends:/ { print $2; exit }')
[ -n "$package" ] || skip "needs Debian's linux-image-amd64 in apt's lists"
ipmitool=$("$rig/../../../tools/debian-package" ipmitool)

kernel=$build/qemu/$package-$(echo "$modules" | cksum | cut -d' ' -f1)
[ -d "$kernel" ] || fetch_kernel "$kernel"

work=$build/qemu/run
rm -rf "$work"
mkdir -p "$work/guest/bin" "$work/guest/dev" "$work/guest/proc" "$work/guest/sys"
cd "$work"
iasl -p tables "$rig/tables.asl" >iasl.log 2>&1 || { cat iasl.log; exit 1; }
cp -r "$rig/init" "$kernel/modules" guest/
add_program "$(command -v busybox)"
add_program "$(command -v sensors)"
add_program "$build/jouletap"
add_program "$build/jouletap-guardian"
[ ! -e "$build/comedi.so" ] || add_program "$build/comedi.so"
if [ -f "$build/ipmi.so" ]; then
    add_program "$build/ipmi.so"
    add_program "$ipmitool/usr/bin/ipmitool"
fi
PYTHONPATH=$rig/../../bmc python3 -B "$rig/sensors.py" >sensors.sdr
(cd guest && find . | cpio --quiet --create --format newc --owner 0:0) >initrd

# With -icount the guest's clock counts its instructions, so a busy host cannot make it time out.
timeout 900 qemu-system-x86_64 -accel tcg -icount shift=1,sleep=off -cpu Skylake-Server -m 384 \
    -nodefaults -nic none -display none -no-reboot -acpitable file=tables.aml \
    -device ipmi-bmc-sim,id=bmc,sdrfile=sensors.sdr -device isa-ipmi-kcs,bmc=bmc \
    -kernel "$kernel/vmlinuz" -initrd initrd -serial file:console.log -serial file:results.txt \
    -append 'console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests' 2>qemu.log ||
    echo "QEMU ended with status $?" >>qemu.log
grep -q 'guest: done' console.log || { tail -n 40 qemu.log console.log; exit 1; }

base64 --decode --ignore-garbage results.txt | tar -xz --touch
mkdir copy
tar -xf sensors.tar -C copy
"$build/jouletap" list --sysroot copy --json replayed.json >/dev/null
python3 -B "$rig/verify.py"

#!/bin/sh
# The build's .deb and .rpm files. dpkg and rpm install them in folders of their own, from where
# they are used.
set -eu

build=$(realpath "${1:?usage: packages.sh BUILD_FOLDER}")
source=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$PATH:/usr/sbin:/sbin

for command in dpkg dpkg-shlibdeps file rpm rpmbuild; do
    command -v $command >/dev/null || { echo "needs $command"; exit 77; }
done
setting() {
    sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"
}
[ -z "$(setting JOULETAP_SANITIZE)" ] || { echo "needs a build without sanitizers"; exit 77; }
prefix=$(setting CMAKE_INSTALL_PREFIX)

away=$(mktemp -d)
trap 'wait; rm -rf "$away"' EXIT
cd "$away"

fail() {
    echo "FAILED: $*"
    exit 1
}

quietly() {
    output=$("$@" 2>&1) || { echo "$output" | tail -n 40; fail "$*"; }
}

# check_core ROOT
check_core() {
    installed=$away/$1$prefix
    pkg_config_path=$(dirname "$(find "$installed" -name jouletap.pc)")
    flags=$(PKG_CONFIG_PATH=$pkg_config_path pkg-config --cflags --libs jouletap)

    # shellcheck disable=SC2086 # several words
    cc "$source/examples/heat.c" -o "heat-$1" $flags -pthread -Wl,-rpath,"$pkg_config_path/.."
    "$installed/bin/jouletap" run --source estimate -o "$1.jtap" -- "./heat-$1" >"$1.txt" 2>&1
    grep -qE '^ +total +~[0-9]' "$1.txt" || fail "no total: $(cat "$1.txt")"
    grep -qE '^ +solve +1 ' "$1.txt" || fail "no regions: $(cat "$1.txt")"
    for name in 'jouletap-run.1*' 'jtap_span_free.3*' _jouletap jouletap.service installing.md; do
        [ -n "$(find "$installed" -name "$name")" ] || fail "$1 lacks $name"
    done
    [ -f "$installed/share/bash-completion/completions/jouletap" ] || fail "$1 lacks completion"
    [ -z "$(find "$installed" -name 'export-*.so')" ] || fail "$1 has a plug-in in its core"
}

# check_parts ROOT
check_parts() {
    [ -e "$build/export-sqlite.so" ] || return 0
    "$away/$1$prefix/bin/jouletap" export -o "$1.sqlite" "$1.jtap"
    [ "$(head -c 6 "$1.sqlite")" = SQLite ] || fail "$1 does not export"
    needs=$("$1_needs" "$1"-files/jouletap-sqlite*."$1")
    case $needs in *libsqlite3*) ;; *) fail "jouletap-sqlite needs $needs" ;; esac
}

deb_needs() {
    dpkg-deb --field "$1" Depends
}

rpm_needs() {
    rpm --dbpath "$away/rpm-database" --query --package --requires "$1"
}

# dpkg_in ROOT ARGUMENT...
dpkg_in() {
    root=$away/$1
    shift
    mkdir -p "$root/var/lib/dpkg/info" "$root/var/lib/dpkg/updates"
    dpkg --root="$root" --log=/dev/null --force-not-root "$@"
}

# Whether dpkg installs the Slurm plug-ins on a machine that has this version of Slurm.
suits_slurm() {
    mkdir -p "slurm-$1/var/lib/dpkg"
    for package in "libc6 999" "slurm-wlm-basic-plugins $1"; do
        # shellcheck disable=SC2086 # the name and the version
        printf 'Package: %s\nVersion: %s\nArchitecture: all\nStatus: install ok installed\n\n' $package
    done >"slurm-$1/var/lib/dpkg/status"
    dpkg_in "slurm-$1" --install deb-files/jouletap_*.deb deb-files/jouletap-slurm_*.deb \
        >/dev/null 2>&1
}

# Prints Slurm's version, if the plug-ins were built for the one that Debian has installed.
slurm_version() {
    [ -e "$build/spank_jouletap.so" ] && [ "$(setting SLURM_INCLUDE_DIR)" = /usr/include ] &&
        dpkg-query --show --showformat '${source:Upstream-Version}' libslurm-dev
}

check_deb() {
    quietly cpack --config "$build/CPackConfig.cmake" -G DEB -B "$away/deb-files"
    deb_needs deb-files/jouletap_*.deb | grep -qxE 'libc6 \([^)]*\)' || fail "core needs more"

    # dpkg checks the dependencies against what this machine has.
    mkdir -p deb/var/lib/dpkg
    cp /var/lib/dpkg/status deb/var/lib/dpkg/
    quietly dpkg_in deb --install deb-files/jouletap_*.deb
    check_core deb
    # shellcheck disable=SC2046 # the names have no spaces
    quietly dpkg_in deb --install $(find deb-files -maxdepth 1 -name 'jouletap-*.deb' ! -name '*slurm*')
    check_parts deb
    ! dpkg_in deb --remove jouletap >/dev/null 2>&1 || fail "the parts do not need the core"

    version=$(slurm_version) || return 0
    suits_slurm "$version-9" || fail "refused with Slurm $version"
    for other in "${version%.*}.$((${version##*.} + 1))-1" "$version~rc1-1" 99.05.0-1; do
        ! suits_slurm "$other" || fail "built for Slurm $version, and installed with $other"
    done
}

# This machine's libraries are unknown to rpm, so the dependencies are only read.
rpm_install() {
    quietly rpm --dbpath "$away/rpm-database" --install --nodeps --badreloc \
        --relocate "/=$away/rpm" "$@"
}

check_rpm() {
    quietly cpack --config "$build/CPackConfig.cmake" -G RPM -B "$away/rpm-files"
    needs=$(rpm_needs rpm-files/jouletap-[0-9]*.rpm)
    echo "$needs" | grep -q '^libc\.so\.6' || fail "core needs $needs"
    ! echo "$needs" | grep -vE '^(lib(c|m|dl|pthread|rt)\.so|ld[-6]|rtld|rpmlib|/usr/bin/pkg-config)' ||
        fail "core needs more"

    rpm_install rpm-files/jouletap-[0-9]*.rpm
    check_core rpm
    rpm_install rpm-files/jouletap-[a-z]*.rpm
    check_parts rpm
    for part in rpm-files/jouletap-[a-z]*.rpm; do
        rpm_needs "$part" | grep -q '^jouletap = ' || fail "$part does not need the core"
    done

    version=$(slurm_version) || return 0
    rpm_needs rpm-files/jouletap-slurm-*.rpm | grep -qx "slurm = $version" || fail "any Slurm will do"
}

check_rpm &
rpm_check=$!
check_deb
wait $rpm_check
echo "$(find deb-files rpm-files -maxdepth 1 -name 'jouletap*' | wc -l) packages"

#!/bin/sh
# The unit tests, built for POWER and for Arm and run under qemu-user. There char is unsigned,
# long double has another format, and system calls have other numbers.
set -eu

build=${1:?usage: cross.sh BUILD_FOLDER}
source=$(cd "$(dirname "$0")/../.." && pwd)
shared_data=$(sed -n 's/^JOULETAP_SHARED_DATA:[A-Z]*=//p' "$build/CMakeCache.txt")

# These are statistical, and would take minutes here.
trials='bounds|compare|kernels|profile_turns|regions_(separation|workloads)|routes|tune_search'

require() {
    for command; do
        command -v "$command" >/dev/null || { echo "needs $command"; exit 77; }
    done
}

# Unpacks Debian's cmocka for an architecture into a folder. apt gets lists of its own there, so
# the host's packages and architectures stay as they are, and root is not needed.
fetch_cmocka() (
    architecture=$1 folder=$2
    rm -rf "$folder"
    mkdir -p "$folder/apt/lists/partial"
    cd "$folder/apt"
    : >status
    set -- -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status="$PWD/status" \
        -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none
    # Repositories other than Debian's may lack the architecture.
    apt-get "$@" update || true
    apt-get "$@" download libcmocka0 libcmocka-dev
    for package in ./*.deb; do
        dpkg-deb --extract "$package" "$folder"
    done
    cd "$folder"
    rm -r apt
    touch complete
)

# test_on DEBIAN_ARCHITECTURE GNU_CPU QEMU_CPU
test_on() {
    triple=$2-linux-gnu folder=$build/cross/$3
    cmocka=$folder/cmocka

    require apt-get "$triple-gcc" "qemu-$3"
    [ -e "$cmocka/complete" ] || fetch_cmocka "$1" "$cmocka"
    echo "building for $3"
    PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$cmocka/usr/lib/$triple/pkgconfig \
        PKG_CONFIG_SYSROOT_DIR=$cmocka cmake -S "$source" -B "$folder" \
        -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$3" -DCMAKE_C_COMPILER="$triple-gcc" \
        -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-$3;-L;/usr/$triple" -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_C_FLAGS=-O1 -DJOULETAP_TESTS=ON -DJOULETAP_WERROR=ON \
        -DJOULETAP_SHARED_DATA="$shared_data" >/dev/null
    cmake --build "$folder" --parallel "$(nproc)" >"$folder/build.log" 2>&1 ||
        { cat "$folder/build.log"; exit 1; }
    "$source/tools/check-skips" "$folder" ctest -L unit -E "^($trials)\$" \
        --output-on-failure --parallel "$(nproc)" || status=1
}

# For tests of what qemu-user makes up, such as /proc/self/stat.
export TESTS_EMULATED=1

status=0
test_on ppc64el powerpc64le ppc64le
test_on arm64 aarch64 aarch64
exit $status

#!/bin/sh
# Clusters keep old systems. The source tarball must build there, without a warning, with the oldest
# compiler, libc and CMake that are supported. It is then moved, loaded as a module and run.
set -eu

source=$(cd "$(dirname "$0")/../.." && pwd)

[ "$(uname -m)" = x86_64 ] || { echo "needs x86_64"; exit 77; }
git -C "$source" rev-parse HEAD >/dev/null 2>&1 || { echo "needs a git checkout"; exit 77; }
command -v modulecmd >/dev/null || { echo "needs modulecmd"; exit 77; }
tools=$("$source/tools/old-toolchain")

away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT
cd "$away"
(
    PATH=$tools/bin:$PATH
    tar -xf "$("$source/tools/tarball" .)" &&
        cmake -S jouletap-*/ -B build -DCMAKE_C_COMPILER=x86_64-conda-linux-gnu-gcc \
            -DJOULETAP_WERROR=ON &&
        cmake --build build --parallel "$(nproc)" &&
        cmake --install build --prefix "$away/first"
) >log 2>&1 || { cat log; exit 1; }
rm -r build jouletap-*
mv first prefix

newest=$(find prefix -type f \( -name '*.so*' -o -path '*/bin/*' \) -exec readelf -V {} + |
    sed -n 's/.*Name: GLIBC_\([0-9.]*\).*/\1/p' | sort -V | tail -n 1)
echo "needs glibc ${newest:?}"
printf '%s\n' "$newest" 2.28 | sort -CV

# As a site would, with a link from its own folder of modules.
mkdir -p site/jouletap
ln -s "$away"/prefix/share/jouletap/modulefiles/jouletap/* site/jouletap/
eval "$(MODULEPATH=$away/site modulecmd sh load jouletap)"
[ "$(command -v jouletap)" = "$(realpath prefix/bin/jouletap)" ]
[ "$(man --where jouletap-run)" = "$(realpath prefix/share/man/man1/jouletap-run.1)" ]
# shellcheck disable=SC2046 # several words
cc "$source/examples/measure.c" -o measure $(pkg-config --cflags --libs jouletap)
jouletap run -- ./measure 2>&1 | grep -E '^ +total +(~|< )?[0-9]'

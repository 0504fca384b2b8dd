#!/bin/sh
# In a bare Debian with nothing added but make, the README's first commands work as written, and the
# tests pass. Then the packages are built there, installed and used. It runs only if named.
set -eu

source=$(cd "$(dirname "$0")/../../.." && pwd)

[ "$(id -u)" = 0 ] || { echo "needs root"; exit 77; }
command -v debootstrap >/dev/null || { echo "needs debootstrap"; exit 77; }
suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' "Label: Debian" "Codename: $suite" | head -n 1)
[ -n "$mirror" ] || { echo "needs a Debian mirror in apt's lists"; exit 77; }

away=$(mktemp -d)
trap 'rm -rf --one-file-system "$away"' EXIT
root=$away/root

# Runs the script on standard input in the sources' folder. Its mounts and processes end with it.
inside() {
    cat >"$root/script"
    echo "running: $(paste -sd ';' "$root/script" | tr -s ' ')"
    unshare --mount --pid --fork --mount-proc="$root/proc" chroot "$root" \
        env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin \
        sh -ec 'cd /root/jouletap && . /script' </dev/null >"$away/log" 2>&1 ||
        { tail -n 50 "$away/log"; exit 1; }
}

# expect COUNT PATTERN
expect() {
    [ "$(grep -cE "$2" "$away/log")" = "$1" ] && return
    tail -n 50 "$away/log"
    echo "expected $1 lines like: $2"
    exit 1
}

unshare --mount debootstrap --variant=minbase --include=make "$suite" "$root" "$mirror" \
    >"$away/log" 2>&1 || { tail -n 50 "$away/log"; exit 1; }
apt-config dump Acquire | grep -E 'Proxy|Check-' >"$root/etc/apt/apt.conf.d/host" || true
cp /etc/hosts "$root/etc/"
mkdir "$root/root/jouletap"
tar -xf "$("$source/tools/tarball" "$away")" -C "$root/root/jouletap" --strip-components 1
printf '#!/bin/sh\nsleep 0.3\n' >"$root/root/jouletap/your-program"
chmod +x "$root/root/jouletap/your-program"

total='^ +total +(~|< )?[0-9.]+ .*J'

# The README's first block.
awk '/^```/ { if (fences++) exit; next } fences' "$source/README.md" | inside
expect 2 "$total"

# Without FUSE, as in most containers, so the tests that need it must skip.
inside <<'END'
mount -t devpts -o ptmxmode=666 devpts /dev/pts
make test
END
expect 1 '^100% tests passed'

inside <<'END'
make deb
apt-get install -y ./build-deb/*.deb
cd / && rm -r /root/jouletap/build*
jouletap run -- sleep 0.3
cc /root/jouletap/examples/heat.c -ljouletap -pthread -o heat
jouletap run -- ./heat
apt-get purge -y jouletap
test -z "$(find /usr -name '*jouletap*')"
END
expect 2 "$total"
expect 1 '^ +solve +1 '

inside <<'END'
make rpm
rpm --install --nodeps build-rpm/jouletap-[0-9]*.rpm
cd / && rm -r /root/jouletap/build*
jouletap run -- sleep 0.3
END
expect 1 "$total"

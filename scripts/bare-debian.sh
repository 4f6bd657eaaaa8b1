#!/bin/sh
# Tries Sinter on a minimal Debian 12, which debootstrap makes in ROOT unless it is there from before. It needs root.
# The mirror, the certificate authorities and the settings of pip, npm, Maven and Go are this machine's. Its mounts and
# processes are in namespaces of its own and end with it, so ROOT can be deleted like any folder.
# Usage: scripts/bare-debian.sh ROOT make ARGUMENT...      in a clone of HEAD, with only make and git installed first
#        scripts/bare-debian.sh ROOT ci                    .ci/run, in the same, with this machine's micromamba
#        scripts/bare-debian.sh ROOT deb FILE WAREHOUSE    installs the package, and runs tests/installed.sh
#        scripts/bare-debian.sh ROOT wheel FILE WAREHOUSE  the same, with only Python installed first
#        scripts/bare-debian.sh ROOT run COMMAND...
# MIRROR names another mirror. With CCACHE_DIR, ccache is installed too, and compiles through that folder.
set -eu

if [ $# -lt 2 ] || [ "$(id -u)" -ne 0 ]; then
    sed -n '2,10s/^# //p' "$0" >&2
    exit 2
fi
source=$(cd "$(dirname "$0")/.." && pwd)
if [ $$ -ne 1 ] || [ -z "${SINTER_BARE_UNSHARED:-}" ]; then
    "$source/scripts/packages.sh" bare
    SINTER_BARE_UNSHARED=1 exec unshare --mount --propagation private --pid --fork --kill-child sh "$0" "$@"
fi

root=$(realpath -m -- "$1")
job=$2
shift 2
suite=bookworm
mark=$root/etc/sinter-bare
scratch=/run/host

# sources LABEL: this machine's, of those that Debian labels so, as lines of sources.list.
sources() {
    # shellcheck disable=SC2016 # apt's variables
    apt-get indextargets --format 'deb $(REPO_URI) $(CODENAME) main' "Label: $1" | sort -u
}

make_root() {
    if [ -n "$(ls -A "$root" 2>/dev/null)" ]; then
        echo "$root is not empty, and is not a root that this script has finished. Name a new folder." >&2
        exit 1
    fi
    mirror=${MIRROR:-$(sources Debian | cut -d' ' -f2 | head -n 1)}
    echo "Making Debian 12 in $root"
    debootstrap --variant=minbase "$suite" "$root" ${mirror:+"$mirror"} >/dev/null
    sources Debian-Security | grep " $suite-security " >>"$root/etc/apt/sources.list" || true
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d" # so that no package starts a service
    chmod +x "$root/usr/sbin/policy-rc.d"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
    touch "$mark"
}

# lend PATH PLACE [rw]: shows a file or folder of this machine in the root, if there is one. No copy stays there.
lend() {
    [ -e "$1" ] || return 0
    if [ -d "$1" ]; then
        mkdir -p "$root$2"
    elif [ ! -e "$root$2" ]; then
        install -D -m 644 /dev/null "$root$2"
    fi
    mount --bind -o "${3:-ro}" "$1" "$root$2"
}

lend_settings() {
    for path in /etc/hosts /etc/resolv.conf /etc/pip.conf; do
        lend "$path" "$path"
    done
    for path in .config/pip/pip.conf .pip/pip.conf .npmrc .m2/settings.xml .config/go/env; do
        lend "$HOME/$path" "/root/$path"
    done
    # They count once ca-certificates is installed, which is left to whatever needs it.
    mkdir -p "$root/usr/local/share/ca-certificates"
    [ ! -d /usr/local/share/ca-certificates ] || cp -RL /usr/local/share/ca-certificates "$root/usr/local/share"
    apt-config dump Acquire | grep -E '::(Proxy|Check-)' >"$root$scratch/apt.conf" || true
    {
        export -p | grep -iE '^export ((https?|no)_proxy|pip_(index_url|extra_index_url|trusted_host|cert|default_timeout)|npm_config_registry|go(proxy|sumdb|nosumdb|flags)|node_extra_ca_certs|jobs|pytest_args|sinter_test_\w+)=' || true
        echo "export APT_CONFIG=$scratch/apt.conf DEBIAN_FRONTEND=noninteractive AWS_EC2_METADATA_DISABLED=true"
    } >"$root$scratch/environment"
    for path in "${PIP_CERT:-}" "${NODE_EXTRA_CA_CERTS:-}"; do
        [ "$path" = /etc/ssl/certs/ca-certificates.crt ] || lend "$path" "$path"
    done
}

inside() {
    env -i HOME=/root LANG=C.UTF-8 PATH=/usr/local/bin:/usr/sbin:/usr/bin:$scratch/bin chroot "$root" \
        sh -c ". $scratch/environment && cd && \"\$@\"" sh "$@"
}

install_inside() {
    inside apt-get update -qq
    inside apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

clone_inside() {
    install_inside make git ${CCACHE_DIR:+ccache}
    if [ -n "${CCACHE_DIR:-}" ]; then
        lend "$CCACHE_DIR" $scratch/ccache rw
        echo "export CCACHE_DIR=$scratch/ccache CCACHE_BASEDIR=/root CCACHE_NOHASHDIR=1" \
            "CMAKE_C_COMPILER_LAUNCHER=ccache" >>"$root$scratch/environment"
    fi
    lend "$source/../shared/fixtures" /root/shared/fixtures
    git -C "$source" bundle create --quiet "$root$scratch/head.bundle" HEAD
    inside git init --quiet --initial-branch main sinter
    inside git -C sinter fetch --quiet $scratch/head.bundle HEAD
    inside git -C sinter reset --quiet --hard FETCH_HEAD
}

# try_installed PROGRAM WAREHOUSE: tables record where they are, so the warehouse keeps its path.
try_installed() {
    lend "$source/tests/installed.sh" $scratch/installed.sh
    lend "$2" "$2" rw
    inside sh $scratch/installed.sh "$1" "$2"
}

[ -e "$mark" ] || make_root
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
mkdir -p "$root$scratch"
mount -t tmpfs -o mode=755 tmpfs "$root$scratch"
lend_settings

case $job in
make)
    clone_inside
    inside make -C sinter "$@"
    ;;
ci)
    # No test may skip there, and those on MinIO and Trino would without it.
    lend "$(command -v micromamba || true)" $scratch/bin/micromamba
    clone_inside
    inside sinter/.ci/run
    ;;
deb)
    lend "$1" $scratch/sinter.deb
    install_inside $scratch/sinter.deb
    try_installed /usr/bin/sinter "$2"
    ;;
wheel)
    wheel=$scratch/$(basename "$1")
    lend "$1" "$wheel"
    install_inside python3-venv
    inside python3 -m venv --clear venv
    inside venv/bin/pip install --quiet "${wheel}[sql]"
    try_installed /root/venv/bin/sinter "$2"
    ;;
run) inside "$@" ;;
*)
    echo "There is no job '$job': it is make, ci, deb, wheel or run." >&2
    exit 2
    ;;
esac

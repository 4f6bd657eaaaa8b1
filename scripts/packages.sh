#!/bin/sh
# Installs the system packages that a job needs and this machine lacks.
# Usage: scripts/packages.sh [--list] build|npm|python|wheel|deb|bare|test|lint|fuzz|bench...
# With --list it only prints their names.
set -eu

only_lists=false
if [ "${1:-}" = --list ]; then
    only_lists=true
    shift
fi

missing=""

# need PACKAGE COMMAND...: PACKAGE is missing unless COMMAND succeeds.
need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}

# links_with COMPILER FLAG SOURCE
links_with() {
    output=$(mktemp)
    status=0
    echo "$3" | "$1" "$2" -x c - -o "$output" || status=$?
    rm -f "$output"
    return "$status"
}

has_java_17() {
    version=$(java -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
    [ "${version:-0}" -ge 17 ]
}

has_browser() {
    command -v "${SINTER_TEST_BROWSER:-chromium}" || command -v chromium-browser || command -v google-chrome
}

need_build() {
    need build-essential command -v "${CC:-cc}"
    need cmake command -v cmake
    need pkg-config command -v pkg-config
    need libglib2.0-dev pkg-config --exists glib-2.0
    need libjansson-dev pkg-config --exists jansson
    need libsqlite3-dev pkg-config --exists sqlite3
    need libzstd-dev pkg-config --exists libzstd
    need libsnappy-dev pkg-config --exists snappy
    need libdeflate-dev pkg-config --exists libdeflate
    need zlib1g-dev pkg-config --exists zlib
    need liblz4-dev pkg-config --exists liblz4
    need libbrotli-dev pkg-config --exists libbrotlienc libbrotlidec
    need libxxhash-dev pkg-config --exists libxxhash
    need libyaml-dev pkg-config --exists yaml-0.1
    need libcurl4-openssl-dev pkg-config --exists libcurl
    need libpq-dev pkg-config --exists libpq
    need libmariadb-dev pkg-config --exists libmariadb
    need unixodbc-dev pkg-config --exists odbc
    need libedit-dev pkg-config --exists libedit
    need libmicrohttpd-dev pkg-config --exists libmicrohttpd
    need libsodium-dev pkg-config --exists libsodium
    need tzdata test -e /usr/share/zoneinfo/Europe/Oslo
}

need_python_headers() {
    need python3-dev "${PYTHON:-python3}" -c "import sysconfig; open(sysconfig.get_path('include') + '/Python.h')"
}

need_python() {
    need python3-venv python3 -c "import ensurepip, venv"
    need_python_headers
}

need_wheel() {
    need_build
    need_python_headers
}

need_npm() {
    need npm command -v npm
}

need_deb() {
    need dpkg-dev command -v dpkg-shlibdeps
}

need_bare() {
    need debootstrap command -v debootstrap
}

need_test() {
    need_python
    need_npm
    need_deb
    need zsh command -v zsh
    need fish command -v fish
    need mandoc command -v mandoc
    need chromium has_browser
    need default-jdk-headless has_java_17
    need maven command -v mvn
    need golang-go command -v go
    need time env time --version
    need openssl command -v openssl
    need postgresql ls /usr/lib/postgresql/*/bin/initdb
    need mariadb-server command -v mariadb-install-db
    need odbc-postgresql ls /usr/lib/*/odbc/psqlodbcw.so
    need odbc-mariadb ls /usr/lib/*/odbc/libmaodbc.so
}

need_lint() {
    need_python
    need_npm
    need clang-format command -v clang-format
    need clang-tidy command -v clang-tidy
    need libclang-rt-dev ls /usr/lib/llvm-*/lib/clang/*/include/sanitizer/tsan_interface.h
    need shellcheck command -v shellcheck
}

need_fuzz() {
    need clang command -v clang
    need libclang-rt-dev links_with clang -fsanitize=fuzzer "int LLVMFuzzerTestOneInput(void) { return 0; }"
}

need_bench() {
    need_test
    need wrk command -v wrk
    need percona-toolkit command -v pt-archiver
}

for job in "$@"; do
    "need_$job"
done
[ -n "$missing" ] || exit 0
if "$only_lists"; then
    echo "$missing"
    exit 0
fi

if ! command -v apt-get >/dev/null; then
    echo "These Debian packages, or your system's equivalents, are missing:$missing" >&2
    echo "Install them and run make again." >&2
    exit 1
fi

as_root=""
if [ "$(id -u)" -ne 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "Packages are missing. As root, run: apt-get install$missing" >&2
        exit 1
    fi
    as_root=sudo
fi

install_missing() {
    # shellcheck disable=SC2086 # one word for each package
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing 9<&-
}

# apt-get refuses to run beside another, and two targets may be made at once.
exec 9<"$0"
flock 9

echo "Installing missing packages with ${as_root:+sudo }apt-get:$missing"
if ! install_missing; then
    echo "Refreshing the package lists and trying again"
    $as_root apt-get update -qq
    install_missing
fi

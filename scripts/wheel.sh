#!/bin/sh
# Makes a wheel that needs only what every Linux has, from one that links this machine's libraries. docs/installing.md says
# which copies it holds, and when each is used.
# Usage: scripts/wheel.sh WHEEL FOLDER
set -eu

here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$here/venv.sh" "$scratch/venv" "$here/../python/requirements.txt"
PATH=$scratch/venv/bin:$PATH

wheel unpack --dest "$scratch/unpacked" "$1" >/dev/null
contents=$(echo "$scratch"/unpacked/*)
module=$contents/sinter/_native.abi3.so

linked() {
    ldd "$module" | awk -v name="$1" '$1 == name { print $3 }'
}

# ODBC's driver manager is of no use without a driver, and comes with each.
spares="$("$here/on-demand.sh" "$module" | grep -v libodbc) $(linked libsqlite3.so.0)"
mkdir "$contents/sinter/spares"
# shellcheck disable=SC2086 # one word for each library
cp -L $spares "$contents/sinter/spares"

# Each is named after its package and version, by which the distribution gives its source.
licenses=$(echo "$contents"/*.dist-info)/licenses/bundled
mkdir -p "$licenses"
if command -v dpkg-query >/dev/null; then
    # shellcheck disable=SC2086
    for file in $spares $(ldd "$module" $spares | awk '$2 == "=>" { print $3 }' | sort -u); do
        file=$(realpath "$file")
        dpkg-query --search "$file" 2>/dev/null || dpkg-query --search "${file#/usr}" 2>/dev/null || true
    done | cut -d: -f1 | sort -u | grep -vxE 'libc6|libgcc-s1|libstdc\+\+6|zlib1g' | while read -r package; do
        version=$(dpkg-query --show --showformat '${Version}\n' "$package" | head -n 1)
        cp "/usr/share/doc/$package/copyright" "$licenses/${package}_${version#*:}.txt"
    done
    cp -RL /usr/share/common-licenses "$licenses"
else
    echo "The wheel lacks the licences of its libraries. Add them before you pass it on." >&2
fi

# auditwheel takes every Linux to have GLib, which containers do not. Under another name it is copied like the rest.
cp -L "$(linked libglib-2.0.so.0)" "$scratch/libsinter-glib.so.0"
patchelf --set-soname libsinter-glib.so.0 "$scratch/libsinter-glib.so.0"
patchelf --replace-needed libglib-2.0.so.0 libsinter-glib.so.0 "$module"

wheel pack --dest-dir "$scratch" "$contents" >/dev/null
LD_LIBRARY_PATH=$scratch${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} auditwheel repair --exclude libsqlite3.so.0 \
    --wheel-dir "$2" "$scratch"/*.whl

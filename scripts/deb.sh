#!/bin/sh
# Makes a Debian package in FOLDER of what has been built, for the release of Debian or Ubuntu that it runs on.
# DEBFULLNAME and DEBEMAIL name its maintainer.
# Usage: scripts/deb.sh FOLDER
set -eu
umask 022

out=$(realpath -m -- "$1")
cd "$(dirname "$0")/.."
if [ ! -e build/libduckdb.so ] || [ ! -s build/console/main.js ]; then
    echo "The build lacks DuckDB's library or the console, which need npm. Run make again once that works." >&2
    exit 1
fi
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH
version=$(build/sinter --version | cut -d' ' -f2)
maintainer="${DEBFULLNAME:-The Sinter project} <${DEBEMAIL:-maintainers@sinter.invalid}>"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
stage=$scratch/debian/sinter
doc=$stage/usr/share/doc/sinter
DESTDIR=$stage cmake --install build --prefix /usr >/dev/null
strip --strip-unneeded --remove-section=.comment "$stage/usr/bin/sinter" "$stage/usr/lib/libsinter.so.0" \
    "$stage/usr/lib/sinter/libduckdb.so"

# Where Debian wants things.
mv "$stage/usr/share/zsh/site-functions" "$stage/usr/share/zsh/vendor-completions"
rm "$doc/LICENSE"
gzip -9n "$stage/usr/share/man/man1/sinter.1"
printf 'sinter (%s) unstable; urgency=medium\n\n  * Sinter %s.\n\n -- %s  %s\n' "$version" "$version" "$maintainer" \
    "$(date -R -u -d "@$SOURCE_DATE_EPOCH")" | gzip -9n >"$doc/changelog.gz"
install -D -t "$stage/DEBIAN" packaging/debian/postinst packaging/debian/prerm packaging/debian/postrm
echo "activate-noawait ldconfig" >"$stage/DEBIAN/triggers"
echo "libsinter 0 sinter (>= $version)" >"$stage/DEBIAN/shlibs"

# dpkg sees only what is linked. So it is also shown a library that links what Sinter loads, and needs the same functions.
on_demand=$(scripts/on-demand.sh build/sinter)
strings "$stage/usr/bin/sinter" >"$scratch/strings"
# shellcheck disable=SC2086 # one word for each library
nm --dynamic --defined-only --just-symbols --without-symbol-versions $on_demand | grep -E '^\w+$' |
    grep -xFf "$scratch/strings" | sort -u | sed 's/^/.quad /; 1i .data' >"$scratch/uses.s"
# shellcheck disable=SC2086
"${CC:-cc}" -shared -Wl,-z,noexecstack -o "$scratch/on-demand.so" "$scratch/uses.s" $on_demand

sed "s|@MAINTAINER@|$maintainer|" packaging/debian/control.in >"$scratch/debian/control"
cd "$scratch"
dpkg-shlibdeps --warnings=0 "$stage/usr/bin/sinter" "$stage/usr/lib/sinter/libduckdb.so" on-demand.so 2>shlibdeps.log ||
    { cat shlibdeps.log >&2 && exit 1; }
gzip -dc "$doc/changelog.gz" >debian/changelog
dpkg-gencontrol -P"$stage"
(cd "$stage" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$stage/DEBIAN/md5sums"
mkdir -p "$out"
dpkg-deb --root-owner-group --build "$stage" "$out"

#!/bin/sh
# Prints the path of each library that PROGRAM loads when it first needs it, which tools that read only what is linked
# would miss. They are those that it names, does not link, and was compiled against.
# Usage: scripts/on-demand.sh PROGRAM
set -eu

linked=$(readelf --dynamic "$1")
strings "$1" | grep -xE 'lib[a-z0-9-]+\.so\.[0-9]+' | sort -u | while read -r name; do
    case $linked in *"[$name]"*) continue ;; esac
    file=$("${CC:-cc}" -print-file-name="$name")
    [ "$(realpath "$file")" != "$(realpath -m "${file%.*}")" ] || [ ! -e "$file" ] || realpath -s "$file"
done

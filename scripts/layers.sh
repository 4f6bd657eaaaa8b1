#!/bin/sh
# Fails if a layer includes a header of a layer above it, or a public header includes a private one.
set -eu
cd "$(dirname "$0")/.."

layers="base net store format catalog table maintain engines schedule sql archive api server cli"
# An include of ours that names a folder, however it is spelled.
ours="^ *# *include *(\"[^\"]*/|<($(echo "$layers" | tr ' ' '|'))/)"
status=0

refuse() {
    echo "$1" >&2
    status=1
}

for folder in src/*/; do
    case " $layers " in
    *" $(basename "$folder") "*) ;;
    *) refuse "$folder is not a layer: give it its place in $0" ;;
    esac
done

allowed=""
for layer in $layers; do
    allowed="${allowed:+$allowed|}$layer"
    [ -d "src/$layer" ] || continue
    if grep -rnE "$ours" "src/$layer" | grep -vE "include *[\"<]($allowed)(/[^./]+)+\.h[\">]"; then
        refuse "src/$layer may include only: $allowed"
    fi
done

if grep -rnE "$ours|^#include <(glib|jansson)" include; then
    refuse "Public headers may include only each other and the C library"
fi
exit "$status"

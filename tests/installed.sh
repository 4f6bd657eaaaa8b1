#!/bin/sh
# Uses an installed Sinter from an empty folder. It compacts db.t in WAREHOUSE, where another engine has written five
# files, and then does what needs each library that Sinter loads on demand. It needs only what a minimal Debian has.
# Usage: tests/installed.sh PROGRAM WAREHOUSE
set -eu

program=$1
server=""
HOME=$(mktemp -d)
trap '[ -z "$server" ] || kill "$server"; rm -rf "$HOME"' EXIT
cd "$HOME"
export AWS_EC2_METADATA_DISABLED=true NO_PROXY=127.0.0.1 SINTER_STATE="$HOME/state" SINTER_CATALOG="$HOME/warehouse"

# ends STATUS PATTERN COMMAND...
ends() {
    expected=$1 pattern=$2 status=0
    shift 2
    timeout 120 "$@" >said 2>&1 || status=$?
    if [ "$status" != "$expected" ] || ! tr '\r\n' '  ' <said | grep -qE "$pattern"; then
        printf '%s\nshould end with %s and say /%s/. It ended with %s:\n' "$*" "$expected" "$pattern" "$status" >&2
        cat said >&2
        exit 1
    fi
}

says() {
    ends 0 "$@"
}

says '"files_in": 5,.*"files_out": 1,.*"verified": true' "$program" compact db.t --catalog "$2" --verify --json
says '"ok": true' "$program" check db.t --catalog "$2" --deep --json

printf 'id,name\n7,é\n8,é\n' | "$program" append db.t - --format csv --create >/dev/null
says '^n,name 15,é $' "$program" sql --format csv "select sum(id) n, name from db.t group by all"

# Without libedit, the shell warns.
printf 'select 6 * 7000;\n.quit\n' | says 42000 env TERM=xterm script --quiet --return --command "'$program' sql" /dev/null
! grep 'no editing' said || exit 1

key=$("$program" keys create admin --json | sed -nE 's/.*"(key_id|secret)": "(.*)".*/\2/p' | paste -sd:)
mkfifo announced
"$program" serve --listen 127.0.0.1:0 --log-level error >announced &
server=$!
read -r _ _ url <announced
says '"files_out": 1' "$program" compact db.t --all-files --json --catalog "$url/iceberg" -p "token=$key"
kill "$server"
wait "$server"
server=""

# Only each database's own client library knows these words.
ends 1 'Is the server running' "$program" tables --catalog "postgresql:///lake?host=$HOME"
ends 1 'through socket' "$program" tables --catalog "mysql://localhost/lake?unix_socket=$HOME/none"
echo "$program works."

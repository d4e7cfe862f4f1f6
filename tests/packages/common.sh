# shellcheck shell=bash
# What the tests of both systems share. Each defines `admin`, which runs gleaner as the grid's administrator.

set -o errtrace
trap '((BASH_SUBSHELL)) || echo "${0##*/}: line $LINENO failed" >&2' ERR

die() { echo "${0##*/}: $*" >&2; exit 1; }
passed() { echo "${0##*/}: $*"; }

# await WHAT TEST...: polls until TEST succeeds.
await() {
    local deadline=$((SECONDS + 90))
    until "${@:2}"; do
        ((SECONDS < deadline)) || die "gave up waiting until $1"
        sleep 0.2
    done
}

# same WHAT ACTUAL EXPECTED
same() { [[ $2 == "$3" ]] || die "$1 is '$2' and not '$3'"; }

# becomes WHAT EXPECTED COMMAND...: polls until COMMAND prints EXPECTED.
becomes() {
    local deadline=$((SECONDS + 90)) actual
    until actual=$("${@:3}" || true) && [[ $actual == "$2" ]]; do
        ((SECONDS < deadline)) || same "$1" "$actual" "$2"
        sleep 0.2
    done
}

# workers_are FILTER: tests the list of PCs with jq.
workers_are() { admin workers --json | jq --exit-status "map(select(.name != \"coordinator\")) | $1" >/dev/null; }

# A test machine is busy, and has no tray to say that nobody is there.
set_eager_policy() { printf '%s\n' 'idle_after = "0s"' 'other_load = "100%"' 'on_battery = true' | admin policy set -; }

# What the tests share. Each is run as: bash TEST.sh FIT_CSV
set -euo pipefail
program=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
fixtures=$here/../../../tests/interop/fixtures
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$here"/../../data/{longley,co2,grunfeld}.csv .

fail() {
  echo "$(basename "$0"), line ${BASH_LINENO[-2]}: $*" >&2
  cat out err >&2
  exit 1
}
fit() { "$program" "$@" >out 2>err || fail "it failed"; }
has() { grep -qF -- "$2" "$1" || fail "$1 lacks: $2"; }
same() { cmp -s "$1" "$2" || fail "$1 differs from $2"; }

# near TOLERANCE 'ACTUAL...' EXPECTED...: the tolerance is relative.
near() {
  awk -v tolerance="$1" -v actual="${2//$'\n'/ }" -v expected="${*:3}" 'BEGIN {
    if (split(actual, a, " ") != (n = split(expected, e, " "))) exit 1
    for (i = 1; i <= n; i++) if (a[i] !~ /^-?[0-9]/ || (a[i] / e[i] - 1) ^ 2 > tolerance ^ 2) exit 1
  }' || fail "got $2, expected ${*:3}"
}
coefficients() { sed 's/.*"coefficients":\[\([^]]*\)\].*/\1/; s/,/ /g' m.json; }
predicted() { awk -F, 'NR > 1 { print $(NF - 2) }' p.csv; }
last_interval() { awk -F, 'END { print $(NF - 2), $(NF - 1), $NF }' p.csv; }

# refused STATUS MESSAGE ARG...
refused() {
  local status=0
  "$program" "${@:3}" >out 2>err || status=$?
  [[ $status == "$1" ]] || fail "the exit status is $status"
  has err "$2"
}
# unreadable TEXT MESSAGE [ARG...]
unreadable() {
  printf '%b' "$1" >bad.csv
  refused 1 "$2" bad.csv --target y "${@:3}"
}

#!/bin/sh
# Usage: demo.sh MEMTRACE [SECONDS [SOURCE]]
# Starts Debian's own perl on a hash table too large for the caches, and profiles it as it runs.
set -eu

memtrace=$1
seconds=${2:-10}
source=${3-}
scratch=$(mktemp -d)
target=
trap '[ -z "$target" ] || kill "$target" 2>/dev/null; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM HUP

echo "Starting perl, which looks up random keys in a hash of two million entries..."
mkfifo "$scratch/ready"
# shellcheck disable=SC2016 # the dollars are perl's
perl -e '
	my $size = 2_000_000;
	my %table;
	$table{$_} = $_ for 0 .. $size - 1;
	close STDOUT;
	my $sum = 0;
	$sum += $table{int rand $size} while 1;
' >"$scratch/ready" &
target=$!
cat "$scratch/ready"

printf '\n$ memtrace -p %s -d %s --limit 8%s\n' "$target" "$seconds" "${source:+ -e $source}"
"$memtrace" -p "$target" -d "$seconds" --limit 8 ${source:+-e "$source"}

cat <<'TEXT'

Each row is a share of the time that perl takes, with the code and the data that it goes to.
The top rows are the hash table's buckets and chains, and the values that they lead to.
Next: sudo build/memtrace -p PID -d 10 on a program of your own.
TEXT

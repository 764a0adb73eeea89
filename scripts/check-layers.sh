#!/bin/sh
# check-layers.sh [TREE]: fails, naming each line, if a tree breaks a rule of layers.awk.
set -eu
scripts=$(cd "$(dirname "$0")" && pwd)
cd "${1:-$scripts/..}"

find vmlinux include bpf user -name '*.[ch]' | sort | xargs awk -f "$scripts/layers.awk" >&2 || exit 1

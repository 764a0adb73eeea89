#!/bin/bash
# Build the test PMU for the kernel that run.sh boots, and print the module's path.
set -euo pipefail

[[ $# -eq 1 ]] || {
	echo "usage: build.sh SERIES" >&2
	exit 1
}
here=$(dirname -- "$(realpath -- "$0")")
kernel=${here%/tests/vm/pmu}/build/vm/$1
"$here/../fetch-kernel.sh" "$1" "$kernel"

mkdir -p "$kernel/pmu"
cd "$kernel/pmu"
exec 9<.
flock 9

# As one unit, because nearly all the time goes into reading the kernel's headers.
sources=$(printf '#include "%s"\n' "$here"/*.c)
[[ -e memtrace_pmu.c && $(<memtrace_pmu.c) == "$sources" ]] || echo "$sources" >memtrace_pmu.c
printf '%s\n' 'obj-m := memtrace_pmu.o' 'ccflags-y := -Werror -g0' >Kbuild

# An outer make's variables, such as CC, are not meant for the kernel's.
env -i PATH="$PATH" make -s -C "$kernel/headers/amd64" M="$PWD" CONFIG_DEBUG_INFO_BTF_MODULES= \
	modules >&2
echo "$PWD/memtrace_pmu.ko"

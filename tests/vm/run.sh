#!/bin/bash
# Run a command as root in a throwaway QEMU guest, for tests that need a whole machine.
set -euo pipefail

usage() {
	cat <<'END'
usage: run.sh [OPTION]... --share DIR -- COMMAND [ARG]...

  --share DIR        writable in the guest; the host's other files are read-only
  --kernel SERIES    6.1 (default) or 6.12, fetched on demand into build/vm/SERIES
  --cpus N           number of CPUs (default 2)
  --vendor NAME      the CPUs' maker: amd (default) or intel
  --append ARGS      extra kernel arguments
  --systemd ROOT     boot the systemd of the directory ROOT, with changes kept in memory;
                     the host's files are under /host, and the share is /share
  --timeout SECONDS  limit for the boot and the command together (default 300)

Exits with COMMAND's status, 124 on timeout, or 125 on a panic or any other failure.
END
}

die() {
	echo "run.sh: $*" >&2
	exit 125
}

fail_with_console() {
	echo "run.sh: $2; the console ended with:" >&2
	tail -n 50 "$work/console" | tr -d '\r' >&2
	[[ -s $work/console ]] || echo "(nothing; --append loglevel=7 shows more)" >&2
	exit "$1"
}

# Quote for the guest's shell, which does not know all that printf %q writes.
quote() {
	local escaped="'\\''"
	printf "'%s'" "${1//\'/"$escaped"}"
}

# QEMU reads a doubled comma as a literal one.
export_9p() {
	qemu_args+=(-fsdev "local,id=$1,path=${2//,/,,},security_model=none,multidevs=remap${3:+,$3}"
		-device "virtio-9p-pci,fsdev=$1,mount_tag=$1")
}

# shellcheck disable=SC2317 # Called by the EXIT trap.
clean_up() {
	if [[ -n $qemu ]]; then
		kill "$qemu" 2>/dev/null || true
	fi
	wait
	rm -rf "$work"
}

series=6.1 cpus=2 vendor=amd append='' timeout=300 share='' root=''
while [[ $# -gt 0 && $1 != -- ]]; do
	case $1 in
	--kernel) series=${2-} ;;
	--cpus) cpus=${2-} ;;
	--vendor) vendor=${2-} ;;
	--append) append+=" ${2-}" ;;
	--timeout) timeout=${2-} ;;
	--systemd) root=${2-} ;;
	--share) share=${2-} ;;
	-h | --help) usage && exit ;;
	*) die "unknown option '$1'; see --help" ;;
	esac
	[[ $# -ge 2 ]] || die "$1 needs a value"
	shift 2
done
[[ $# -ge 2 ]] || die "expected '-- COMMAND'; see --help"
shift
[[ $cpus =~ ^[1-9][0-9]*$ ]] || die "--cpus needs a positive integer"
[[ $timeout =~ ^[1-9][0-9]*$ ]] || die "--timeout needs a positive integer"
case $vendor in
amd) cpu=max,vendor=AuthenticAMD ;;
intel) cpu=max,vendor=GenuineIntel ;;
*) die "--vendor is amd or intel, not '$vendor'" ;;
esac
[[ -d $share ]] || die "--share needs an existing directory"
share=$(realpath -- "$share")
[[ $share != / ]] || die "--share cannot be /"
[[ -z $root || -x $root/lib/systemd/systemd ]] || die "$root has no systemd"

command -v qemu-system-x86_64 >/dev/null || die "install qemu-system-x86"
command -v cpio >/dev/null || die "install cpio"
busybox=$(command -v busybox) || die "install busybox-static"
if ldd "$busybox" &>/dev/null; then
	die "$busybox is dynamically linked; install busybox-static"
fi

here=$(dirname -- "$(realpath -- "$0")")
kernel=${here%/tests/vm}/build/vm/$series
"$here/fetch-kernel.sh" "$series" "$kernel" || exit 125

qemu=''
work=$(mktemp -d --tmpdir memtrace-vm.XXXXXX)
trap clean_up EXIT
mkdir -p "$work/initramfs/bin" "$work/control"
touch "$work/console" "$work"/control/{stdout,stderr}

cp "$busybox" "$work/initramfs/bin/busybox"
cp -r "$kernel/modules" "$work/initramfs"
cp "$here/${root:+systemd-}init" "$work/initramfs/init"
{
	[[ -z $root ]] || echo "root=$(quote "$(realpath -- "$root")")"
	echo "share=$(quote "$share")"
	echo "cwd=$(quote "$(pwd -P)")"
	printf 'set --'
	for argument; do
		printf ' %s' "$(quote "$argument")"
	done
	echo
} >"$work/initramfs/job"
(cd "$work/initramfs" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"

# A panic must end QEMU at once. The timer check fails at random on a busy host.
# The rest avoids what is slow under emulation: the HPET, mitigations, self-tests.
cmdline="console=ttyS0 quiet panic=-1 no_timer_check tsc=reliable mitigations=off cryptomgr.notests"

# The default machine takes a third of a second to route each PCI interrupt.
# Opening a perf event makes the kernel patch its own code. With a thread for each CPU, QEMU 7.2 can
# go on running the breakpoint that stood there for a moment, and the guest panics.
qemu_args=(-machine 'q35,sata=off,smbus=off' -accel 'tcg,thread=single' -cpu "$cpu"
	-smp "$cpus" -m 2G -nodefaults -no-user-config -nic none -display none -no-reboot
	-chardev "file,id=console,path=${work//,/,,}/console" -serial chardev:console
	-kernel "$kernel/vmlinux" -initrd "$work/initrd" -append "$cmdline$append")
export_9p root / readonly=on
export_9p share "$share"
export_9p control "$work/control"

# --foreground keeps QEMU in the caller's process group, where Ctrl-C reaches it.
timeout --foreground --kill-after 5 "$timeout" qemu-system-x86_64 "${qemu_args[@]}" \
	</dev/null &>"$work/qemu.log" &
qemu=$!
tail -c +1 -f -s 0.05 --pid "$qemu" "$work/control/stdout" &
tail -c +1 -f -s 0.05 --pid "$qemu" "$work/control/stderr" >&2 &
qemu_status=0
wait "$qemu" || qemu_status=$?
qemu=''
wait

if grep -q 'Kernel panic' "$work/console"; then
	fail_with_console 125 "the guest's kernel panicked"
elif [[ -s $work/control/status ]]; then
	exit "$(<"$work/control/status")"
elif [[ $qemu_status -eq 124 ]]; then
	fail_with_console 124 "timed out after $timeout seconds"
elif [[ $qemu_status -ne 0 ]]; then
	cat "$work/qemu.log" >&2
	fail_with_console 125 "QEMU failed with status $qemu_status"
fi
fail_with_console 125 "the guest stopped before the command finished"

#!/bin/sh
# In a guest: starts /share/app in each of the places where a name takes some privilege.
set -eu

start() {
	unit=$1
	shift
	systemd-run --quiet --unit "$unit" --uid 1000 "$@" 9999
}

# Another user's private program.
useradd --uid 1000 ann
install -d -m 700 -o 1000 /home/ann
install -m 700 -o 1000 /share/app /home/ann/private
start private /home/ann/private

# A file that is deleted and, like a library, is not the process's executable.
install /share/app /tmp/deleted
start deleted /lib64/ld-linux-x86-64.so.2 /tmp/deleted
until grep -qs /tmp/deleted "/proc/$(systemctl show --value -p MainPID deleted)/maps"; do
	sleep 1
done
rm /tmp/deleted

# For a process that ends before it can be looked at. The service has a /tmp of its own.
install /share/app /tmp/brief

# A container, laid out as Docker would: its own root, its cgroup, and state that only root reads.
id=$(echo web | sha256sum | cut -c -64)
install -d -m 710 /var/lib/docker
install -D /share/app /var/lib/docker/root/contained
mkdir -p "/var/lib/docker/containers/$id"
echo '{"Name": "/web"}' >"/var/lib/docker/containers/$id/config.v2.json"
systemd-run --quiet --scope --unit "docker-$id" --description web \
	unshare --mount --pid --fork sh -ec '
		cd /var/lib/docker/root
		mount --bind . . && cd /var/lib/docker/root
		mkdir usr old && mount --bind /usr usr && cp -P /lib /lib64 .
		pivot_root . old && cd /
		exec setpriv --reuid 1001 /contained 9999' >/dev/null 2>&1 &
until grep -qsx contained /proc/[0-9]*/comm; do
	sleep 1
done

echo 2 >/proc/sys/kernel/kptr_restrict

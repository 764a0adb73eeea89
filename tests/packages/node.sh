#!/bin/sh
# Usage: node.sh KUBERNETES_DIRECTORY IMAGE_ARCHIVE TOKEN
# In a guest: starts containerd, and a kubelet with no cluster that runs the pods in /share/pods.
set -eu

echo 2 >/proc/sys/kernel/perf_event_paranoid
echo "$3" | install -D -m 400 /dev/stdin /run/token/token
install /share/app /run/app
for directory in containerd kubelet memtrace-pod; do
	mount -t tmpfs -o X-mount.mkdir tmpfs /var/lib/$directory
done
# /run forbids programs.
mount -o remount,exec /run

cat >/etc/containerd/config.toml <<'END'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:local"
END
systemctl start containerd
ctr --namespace k8s.io images import "$2"
ctr --namespace k8s.io images import /share/pause.tar

cat >/run/kubelet.yaml <<'END'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /share/pods
address: 127.0.0.1
readOnlyPort: 10255
enableServer: false
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
resolvConf: ""
END
systemd-run --quiet --unit kubelet "$1/kubelet" --config /run/kubelet.yaml \
	--hostname-override node --node-ip 192.0.2.1

# memtrace on each node of a cluster. docs/install.md has the steps, and says what was tested.
apiVersion: v1
kind: Namespace
metadata:
  name: memtrace
  labels:
    # The stricter levels forbid hostPID, a hostPath and these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: memtrace
  namespace: memtrace
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: memtrace
  template:
    metadata:
      labels: *labels
    spec:
      # All processes are visible, and /proc/1/root leads to the node's cgroups and to the state
      # of its runtime, so neither is mounted.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
      - {operator: Exists, effect: NoSchedule}
      containers:
      - name: memtrace
        # Built from packaging/Containerfile. Put your registry before the name.
        image: memtrace:local
        args:
        - daemon
        - --store=/var/lib/memtrace/host.db
        - --listen=0.0.0.0:9464
        - --token-file=/etc/memtrace-token/token
        env:
        - {name: TMPDIR, value: /var/lib/memtrace}
        ports:
        - {name: http, containerPort: 9464}
        securityContext:
          # Kubernetes gives capabilities to no other user.
          runAsUser: 0
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
            add:
            - BPF                 # load the programs
            - PERFMON             # open the events
            - SYS_PTRACE          # read others' mappings and roots, the node's among them
            - DAC_READ_SEARCH     # read other users' binaries
            - CHECKPOINT_RESTORE  # open binaries that were deleted
            # - SYS_ADMIN         # where kernel.perf_event_paranoid is over 2: Debian, Ubuntu
          # Runtimes' own profiles may forbid bpf, perf_event_open, or reading other containers.
          seccompProfile: {type: Unconfined}
          appArmorProfile: {type: Unconfined}
        # A restart cures no full disk, so /healthz decides only whether the pod is ready.
        startupProbe:
          tcpSocket: {port: http}
          periodSeconds: 5
          failureThreshold: 60
        readinessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 5
        livenessProbe:
          tcpSocket: {port: http}
          periodSeconds: 30
        resources:
          # The limit leaves room for two reports over HTTP, of at most 1 GiB each.
          requests: {cpu: 20m, memory: 96Mi}
          limits: {cpu: "1", memory: 2304Mi}
        volumeMounts:
        - {name: store, mountPath: /var/lib/memtrace}
        - {name: token, mountPath: /etc/memtrace-token, readOnly: true}
      volumes:
      - name: store
        hostPath: {path: /var/lib/memtrace-pod, type: DirectoryOrCreate}
      - name: token
        secret: {secretName: memtrace-token, defaultMode: 256}

apiVersion: v1
kind: Namespace
metadata:
  name: gpuvet
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# It has no role, and no token: the pod only writes files.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gpuvet
  namespace: gpuvet
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpuvet
  namespace: gpuvet
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gpuvet}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gpuvet}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9100"
    spec:
      serviceAccountName: gpuvet
      enableServiceLinks: false
      priorityClassName: system-node-critical
      # A node that is tainted for a fault must still be checked, to be seen to recover.
      tolerations:
        - operator: Exists
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            # Node Feature Discovery's labels for an NVIDIA card: its two defaults, and the GPU Operator's.
            nodeSelectorTerms:
              - matchExpressions: [{key: feature.node.kubernetes.io/pci-0302_10de.present, operator: Exists}]
              - matchExpressions: [{key: feature.node.kubernetes.io/pci-0300_10de.present, operator: Exists}]
              - matchExpressions: [{key: feature.node.kubernetes.io/pci-10de.present, operator: Exists}]
      containers:
        - name: gpuvet
          image: gpuvet:local
          # Options of `gpuvet check`, such as [--profile, /host/etc/gpuvet/profile.yaml].
          args: []
          env:
            # Where the driver runs in the GPU Operator's container, use /host/run/nvidia/driver.
            - {name: GPUVET_HOST, value: /host}
            - {name: GPUVET_INTERVAL, value: "300"}
            # Options of `gpuvet collect`, such as "--timeout 30s --wake".
            - {name: GPUVET_COLLECT_OPTIONS, value: ""}
            - {name: GPUVET_LABELS, value: /features/gpuvet}
            - {name: GPUVET_METRICS, value: /metrics/gpuvet.prom}
            - {name: GPUVET_VERDICT, value: /verdict/npd}
          securityContext:
            # Config space needs CAP_SYS_ADMIN, and /dev/kmsg and /dev/nvidia* need the device cgroup open.
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            - {name: features, mountPath: /features}
            - {name: metrics, mountPath: /metrics}
            - {name: verdict, mountPath: /verdict}
            - {name: scratch, mountPath: /tmp}
        - name: exporter
          image: prom/node-exporter:v1.8.2
          args:
            - --collector.disable-defaults
            - --collector.textfile
            - --collector.textfile.directory=/metrics
            - --web.disable-exporter-metrics
          ports:
            - {name: metrics, containerPort: 9100}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 64Mi}
          volumeMounts:
            - {name: metrics, mountPath: /metrics, readOnly: true}
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
        - name: features
          hostPath: {path: /etc/kubernetes/node-feature-discovery/features.d, type: DirectoryOrCreate}
        # /run is emptied by a reboot, so no verdict outlives the boot that it describes.
        - name: verdict
          hostPath: {path: /run/gpuvet-agent, type: DirectoryOrCreate}
        - name: metrics
          emptyDir: {}
        - name: scratch
          emptyDir: {}

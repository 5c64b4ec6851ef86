# A custom plugin monitor that turns the DaemonSet's verdict into the node condition GPUServerProblem.
# docs/deploy/kubernetes.md shows how to mount it in node-problem-detector's pods.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gpuvet-problem-monitor
  namespace: kube-system
data:
  monitor.json: |
    {
      "plugin": "custom",
      "source": "gpuvet",
      "pluginConfig": {
        "invoke_interval": "30s",
        "timeout": "5s",
        "max_output_length": 80,
        "concurrency": 1,
        "enable_message_change_based_condition_update": true,
        "skip_initial_status": true
      },
      "conditions": [
        {"type": "GPUServerProblem", "reason": "GpuvetPassed", "message": "gpuvet found no fault"}
      ],
      "rules": [
        {
          "type": "permanent",
          "condition": "GPUServerProblem",
          "reason": "GpuvetFailed",
          "path": "/bin/sh",
          "args": ["/gpuvet/config/verdict.sh", "/gpuvet/verdict/npd"]
        }
      ]
    }
  verdict.sh: |
    # Exit 0 is healthy, 1 is a problem, and any other status is unknown.
    if ! { [ -s "$1" ] && read -r expiry status message <"$1"; }; then
      echo "gpuvet has not checked this node"
      exit 2
    fi
    if ! [ "$(date +%s)" -le "$expiry" ]; then
      echo "gpuvet's last check is out of date"
      exit 2
    fi
    printf '%s\n' "$message"
    exit "${status:-2}"

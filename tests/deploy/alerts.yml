# For `promtool test rules`. A case without exp_alerts expects silence.
rule_files: [../../deploy/prometheus/gpuvet.rules.yml]
tests:
  - name: A failure alerts when a second check has seen it, and ends with it
    interval: 1m
    input_series:
      - series: gpuvet_findings{instance="a", id="gpu-lost", gate="platform", severity="fail"}
        values: 1+0x19 stale
      - series: gpuvet_findings{instance="once", id="xid", gate="driver", severity="fail"}
        values: 1+0x4 stale
      - series: gpuvet_findings{instance="a", id="link-width", gate="platform", severity="info"}
        values: 1+0x30
    alert_rule_test:
      - {alertname: GpuvetFailure, eval_time: 5m}
      - alertname: GpuvetFailure
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: a, id: gpu-lost, gate: platform, severity: critical}
            exp_annotations:
              summary: "a fails the platform gate: gpu-lost"
              description: Run `sudo gpuvet check` there. `gpuvet explain gpu-lost` describes the finding.
      - {alertname: GpuvetFailure, eval_time: 21m}

  - name: A hazard and an undecided gate wait longer
    interval: 1m
    input_series:
      - series: gpuvet_findings{instance="a", id="acs-redirect", gate="platform", severity="warn"}
        values: 2+0x70
      - series: gpuvet_gate_status{instance="a", gate="driver", status="unknown"}
        values: 1+0x70
      - series: gpuvet_gate_status{instance="a", gate="platform", status="unknown"}
        values: 0+0x70
    alert_rule_test:
      - {alertname: GpuvetUndecided, eval_time: 14m}
      - alertname: GpuvetUndecided
        eval_time: 16m
        exp_alerts:
          - exp_labels: {instance: a, gate: driver, status: unknown, severity: warning}
            exp_annotations:
              summary: The driver gate of a cannot be decided
              description: Evidence could not be read, so a fault may be hidden. `sudo gpuvet check` says what is missing.
      - {alertname: GpuvetHazard, eval_time: 59m}
      - alertname: GpuvetHazard
        eval_time: 61m
        exp_alerts:
          - exp_labels: {instance: a, id: acs-redirect, gate: platform, severity: warning}
            exp_annotations:
              summary: "a has a hazard: acs-redirect"
              description: See `gpuvet explain acs-redirect`. A waiver in the profile ends this alert.

  - name: A GPU is gone after a reboot, and another node gains one
    interval: 1m
    input_series:
      - {series: 'gpuvet_gpus{instance="a"}', values: 8+0x9 _x10 7+0x20}
      - {series: 'gpuvet_gpus{instance="b"}', values: 7+0x9 8+0x30}
    alert_rule_test:
      - {alertname: GpuvetFewerGpus, eval_time: 19m}
      - alertname: GpuvetFewerGpus
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a has 7 GPUs, fewer than within the last day
              description: "Compare it with an earlier bundle: `sudo gpuvet diff BUNDLE`."

  - name: The check stops, its file goes, or the whole node does
    interval: 1m
    input_series:
      - {series: 'gpuvet_check_timestamp_seconds{job="node", instance="fresh"}', values: 0+60x40}
      - {series: 'gpuvet_check_timestamp_seconds{job="node", instance="stuck"}', values: 0+0x40}
      - {series: 'gpuvet_check_timestamp_seconds{job="node", instance="emptied"}', values: 0+60x4 stale}
      - {series: 'gpuvet_check_timestamp_seconds{job="node", instance="off"}', values: 0+60x4 stale}
      - {series: 'up{job="node", instance="fresh"}', values: 1+0x40}
      - {series: 'up{job="node", instance="emptied"}', values: 1+0x40}
      - {series: 'up{job="node", instance="off"}', values: 1+0x4 0+0x35}
      - {series: 'up{job="node", instance="no-gpus"}', values: 1+0x40}
    alert_rule_test:
      - {alertname: GpuvetStale, eval_time: 18m}
      - {alertname: GpuvetMissing, eval_time: 18m}
      - alertname: GpuvetStale
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: node, instance: stuck, severity: warning}
            exp_annotations:
              summary: gpuvet's verdict on stuck is out of date
              description: The periodic check has stopped or fails. Read its log.
      - alertname: GpuvetMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: node, instance: emptied, severity: warning}
            exp_annotations:
              summary: emptied no longer serves gpuvet's metrics
              description: node_exporter answers, but the textfile is gone or cannot be parsed.

# Alerts on the metrics of `gpuvet check --format prom`, for a check that runs every five minutes.
groups:
  - name: gpuvet
    rules:
      - alert: GpuvetFailure
        expr: gpuvet_findings{severity="fail"} > 0
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails the {{ $labels.gate }} gate: {{ $labels.id }}"
          description: "Run `sudo gpuvet check` there. `gpuvet explain {{ $labels.id }}` describes the finding."

      - alert: GpuvetHazard
        expr: gpuvet_findings{severity="warn"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a hazard: {{ $labels.id }}"
          description: "See `gpuvet explain {{ $labels.id }}`. A waiver in the profile ends this alert."

      # A failure leaves the later gates undecided, and has its own alert.
      - alert: GpuvetUndecided
        expr: gpuvet_gate_status{status="unknown"} == 1 unless ignoring (gate, status) gpuvet_status{status="fail"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.gate }} gate of {{ $labels.instance }} cannot be decided"
          description: "Evidence could not be read, so a fault may be hidden. `sudo gpuvet check` says what is missing."

      # Without a profile, a GPU that is absent from the bus after a reboot leaves no finding.
      - alert: GpuvetFewerGpus
        expr: gpuvet_gpus < max_over_time(gpuvet_gpus[1d])
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value }} GPUs, fewer than within the last day"
          description: "Compare it with an earlier bundle: `sudo gpuvet diff BUNDLE`."

      # node_exporter serves the last file for ever, however old.
      - alert: GpuvetStale
        expr: time() - gpuvet_check_timestamp_seconds > 15 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "gpuvet's verdict on {{ $labels.instance }} is out of date"
          description: "The periodic check has stopped or fails. Read its log."

      - alert: GpuvetMissing
        expr: >-
          (max_over_time(gpuvet_check_timestamp_seconds[1d]) unless gpuvet_check_timestamp_seconds)
          and on (job, instance) up == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} no longer serves gpuvet's metrics"
          description: "node_exporter answers, but the textfile is gone or cannot be parsed."

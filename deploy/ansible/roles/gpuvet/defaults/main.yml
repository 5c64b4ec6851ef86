# docs/deploy/ansible.md describes these. Files are on the control machine, relative to the working folder.

# Where the role installs gpuvet, and where the playbooks run it. The .deb has /usr/bin/gpuvet.
gpuvet_program: /usr/local/bin/gpuvet
gpuvet_binary: ""

gpuvet_profile: ""
gpuvet_check_options: []

gpuvet_audit_folder: gpuvet-audit
gpuvet_audit_bundles: false
gpuvet_collect_options: []

gpuvet_state: ""
gpuvet_reason: "{{ gpuvet_state | basename }}"
gpuvet_accept: []
gpuvet_apply_options: []
gpuvet_confirm_within: 10m
gpuvet_persist: false
gpuvet_drain_tasks: ""
gpuvet_verify_tasks: ""
gpuvet_resume_tasks: ""

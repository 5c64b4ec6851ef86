- name: Drain, apply, judge and confirm
  block:
    - name: Drain
      ansible.builtin.include_tasks: "{{ gpuvet_drain_tasks | realpath }}"
      when: gpuvet_due and gpuvet_drain_tasks is truthy

    # gpuvet saves the baseline, runs its gates and undoes a failure itself. If this machine loses the node
    # afterwards, no confirmation comes, and the node rolls back on its own.
    - name: Apply the state
      ansible.builtin.command:
        argv: "{{ gpuvet_apply_command }}"
        stdin: "{{ gpuvet_state_text | string }}"
      register: gpuvet_apply
      changed_when: gpuvet_applied.changed
      failed_when: false

    - name: Require a verified change
      ansible.builtin.fail:
        msg: >-
          gpuvet apply exited with {{ gpuvet_apply.rc }}.
          {{ (gpuvet_applied.problems + gpuvet_applied.stops | map(attribute='message') | list + gpuvet_applied.notes)
             | join(' ') }}
      when: gpuvet_apply.rc != 0

    - name: Check the node, with the profile and the options
      ansible.builtin.command:
        argv: "{{ gpuvet_check_command }}"
        stdin: "{{ gpuvet_profile_text | string }}"
      when: gpuvet_profile is truthy or (gpuvet_due and gpuvet_check_options is truthy)
      changed_when: false

    - name: Verify
      ansible.builtin.include_tasks: "{{ gpuvet_verify_tasks | realpath }}"
      when: gpuvet_due and gpuvet_verify_tasks is truthy

    - name: Confirm
      ansible.builtin.command:
        argv: ["{{ gpuvet_program }}", confirm, "{{ item }}"]
      loop: "{{ gpuvet_pending + ([gpuvet_applied.id] if gpuvet_applied.status == 'unconfirmed' else []) }}"
      changed_when: true

    - name: Persist
      ansible.builtin.command:
        argv: ["{{ gpuvet_program }}", persist, --yes, --format, json, --reason, "{{ gpuvet_mark ~ gpuvet_reason }}"]
      register: gpuvet_persisted
      when: gpuvet_persist | bool
      changed_when: gpuvet_persisted.rc == 0 and (gpuvet_persisted.stdout | from_json).changed

  rescue:
    - name: Note the failure
      ansible.builtin.set_fact:
        gpuvet_failed_task: "{{ ansible_failed_task.name | default('a hook') }}"

    # Confirming a pending change only stops its timer. It is verified by the next run.
    - name: Roll back, or keep a change that waits for a reset or reboot
      ansible.builtin.command:
        argv: ["{{ gpuvet_program }}", "{{ actions[gpuvet_applied.status] }}", "{{ gpuvet_applied.id }}", --yes]
      vars:
        actions: {unconfirmed: rollback, pending: confirm}
      register: gpuvet_settled
      when: gpuvet_applied.status in actions and gpuvet_applied.id is not none
      changed_when: gpuvet_applied.status == 'unconfirmed' and gpuvet_settled.rc != 1
      failed_when: false

- name: Resume
  ansible.builtin.include_tasks: "{{ gpuvet_resume_tasks | realpath }}"
  when: gpuvet_due and gpuvet_resume_tasks is truthy and (gpuvet_failed_task is undefined or gpuvet_restored)

- name: Stop the rollout
  ansible.builtin.fail:
    msg: >-
      '{{ gpuvet_failed_task }}' failed, so no further batch starts.
      {% if gpuvet_restored %}This node is as it was.
      {%- elif gpuvet_applied.status == 'pending' %}This node's change is pending, and the node was not resumed.
      Stop what holds the device, or reboot, and run the playbook again.
      {%- else %}This node may be partly changed, and was not resumed. See `gpuvet history` on it, and run
      `gpuvet rollback` there. {{ gpuvet_settled.stdout | default('') }}{% endif %}
  when: gpuvet_failed_task is defined

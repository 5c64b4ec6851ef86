# Reads every node, refuses what is bound to fail, and puts the nodes that differ in the group gpuvet_queue.

- name: Require the files
  ansible.builtin.assert:
    that: gpuvet_state is file and not gpuvet_missing
    fail_msg: "{{ 'No such file: ' ~ gpuvet_missing | join(', ') if gpuvet_state else 'Set gpuvet_state to a file' }}"
    quiet: true
  vars:
    gpuvet_missing: >-
      {{ [gpuvet_state, gpuvet_profile, gpuvet_drain_tasks, gpuvet_verify_tasks, gpuvet_resume_tasks]
         | select | reject('file') | list }}

# The node still takes jobs, so gpuvet_check_options, which may send traffic, are left out.
- name: Read the hardware
  ansible.builtin.command:
    argv: "{{ gpuvet_passive_check_command + ['--format', 'json'] }}"
    stdin: "{{ gpuvet_profile_text | string }}"
  register: gpuvet_report
  check_mode: false
  changed_when: false
  failed_when: gpuvet_report.rc not in [0, 1, 3] or not gpuvet_report.stdout

- name: Read the journal
  ansible.builtin.command:
    argv: ["{{ gpuvet_program }}", history, --format, json]
  register: gpuvet_history
  check_mode: false
  changed_when: false

# The state is read once, so that an edit during the rollout cannot reach nodes without a canary.
- name: Note the hardware, the open changes and the desired state
  ansible.builtin.set_fact:
    gpuvet_hardware: >-
      {{ report.host.model or 'unknown model' }}, board {{ report.host.board or 'unknown' }}
      revision {{ report.host.board_revision or 'unknown' }},
      {{ report.gpus | length }} x {{ report.gpus | map(attribute='id') | map('string') | unique | sort | join(' and ') }}
    gpuvet_pending: "{{ own_pending | map(attribute='id') | list }}"
    gpuvet_blocking: "{{ open | reject('in', own_pending) | map(attribute='id') | list }}"
    gpuvet_state_text: "{{ lookup('ansible.builtin.file', gpuvet_state | realpath) | string }}"
  vars:
    report: "{{ gpuvet_report.stdout | from_json }}"
    open: >-
      {{ (gpuvet_history.stdout | from_json).changes
         | rejectattr('status', 'in', ['confirmed', 'rolled-back', 'abandoned']) | list }}
    own_pending: "{{ open | selectattr('status', '==', 'pending') | selectattr('reason', 'match', gpuvet_mark) | list }}"

- name: Refuse mixed hardware
  ansible.builtin.fail:
    msg: >-
      A canary says nothing about other hardware, so give each kind its own rollout, with --limit.
      {% for hardware, nodes in kinds %}[{{ hardware }}: {{ nodes | map('first') | join(', ') }}] {% endfor %}
  vars:
    kinds: >-
      {{ ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, 'gpuvet_hardware')) | groupby(1) }}
  when: ansible_play_hosts | map('extract', hostvars, 'gpuvet_hardware') | unique | length > 1
  run_once: true

- name: Plan the change
  ansible.builtin.command:
    argv: "{{ gpuvet_apply_command + ['--dry-run'] }}"
    stdin: "{{ gpuvet_state_text | string }}"
  register: gpuvet_dry_run
  check_mode: false
  changed_when: false
  failed_when: not gpuvet_dry_run.stdout

- name: Plan persisting
  ansible.builtin.command:
    argv: ["{{ gpuvet_program }}", persist, --dry-run, --format, json]
  register: gpuvet_persist_dry_run
  when: gpuvet_persist | bool
  check_mode: false
  changed_when: false
  failed_when: not gpuvet_persist_dry_run.stdout

- name: Note what is due, and what stands in the way
  ansible.builtin.set_fact:
    gpuvet_due: "{{ plan.status != 'unchanged' or gpuvet_pending | length > 0 }}"
    gpuvet_persist_due: "{{ gpuvet_persist | bool and (gpuvet_persist_dry_run.stdout | from_json).status != 'unchanged' }}"
    gpuvet_steps: "{{ plan.steps | map(attribute='summary') | list + plan.stops | map(attribute='message') | list + plan.notes }}"
    gpuvet_obstacles: >-
      {{ stops | map(attribute='id') | zip(stops | map(attribute='message')) | map('join', ': ') | list
         + ([] if plan.stops else plan.problems)
         + gpuvet_blocking | map('regex_replace', '.+', 'Change \g<0> is open: confirm it, or roll it back.') | list }}
  vars:
    plan: "{{ gpuvet_dry_run.stdout | from_json }}"
    stops: >-
      {{ plan.stops | rejectattr('id', 'in', gpuvet_accept + (gpuvet_cured_by_drain if gpuvet_drain_tasks else [])) | list }}

- name: Refuse what a node would refuse
  ansible.builtin.fail:
    msg: "Nothing was changed. {{ gpuvet_obstacles | join(' ') }}"
  when: gpuvet_obstacles | length > 0

# A node that has the state already would prove nothing as the canary.
- name: Queue the nodes that differ
  ansible.builtin.add_host:
    name: "{{ item }}"
    groups: gpuvet_queue
  loop: "{{ (due + unpersisted) | map('first') | unique | list }}"
  vars:
    nodes: "{{ ansible_play_hosts }}"
    due: "{{ nodes | zip(nodes | map('extract', hostvars, 'gpuvet_due')) | selectattr(1) | list }}"
    unpersisted: "{{ nodes | zip(nodes | map('extract', hostvars, 'gpuvet_persist_due')) | selectattr(1) | list }}"
  changed_when: false

# An audit changes no node, so no task reports a change.

- name: Refuse a profile that would go unchecked
  ansible.builtin.fail:
    msg: A bundle holds no verdict, so gpuvet_profile and gpuvet_check_options need an audit with reports.
  when: gpuvet_audit_bundles | bool and (gpuvet_profile is truthy or gpuvet_check_options is truthy)

- name: Make the folder
  ansible.builtin.file:
    path: "{{ gpuvet_audit_folder | realpath }}"
    state: directory
    mode: "0700"
  when: gpuvet_audit_folder is not directory
  delegate_to: localhost
  become: false
  run_once: true
  changed_when: false

# A node that does not answer now must not be represented by an earlier audit.
- name: Remove the node's earlier file
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ [gpuvet_file ~ '.json', gpuvet_file ~ '.tar.gz'] | select('file') | list }}"
  delegate_to: localhost
  become: false
  changed_when: false

- name: Fetch a report
  when: not gpuvet_audit_bundles | bool
  block:
    # A failed or undecided gate is a result, and belongs in the folder.
    - name: Check the node
      ansible.builtin.command:
        argv: "{{ gpuvet_check_command + ['--format', 'json'] }}"
        stdin: "{{ gpuvet_profile_text | string }}"
      register: gpuvet_report
      check_mode: false
      changed_when: false
      failed_when: gpuvet_report.rc not in [0, 1, 3] or not gpuvet_report.stdout

    - name: Save the report
      ansible.builtin.copy:
        content: "{{ gpuvet_report.stdout | string }}"
        dest: "{{ gpuvet_file }}.json"
        mode: "0600"
      when: not ansible_check_mode
      delegate_to: localhost
      become: false
      changed_when: false

- name: Fetch a bundle
  when: gpuvet_audit_bundles | bool and not ansible_check_mode
  block:
    - name: Make a private folder on the node
      ansible.builtin.tempfile: {state: directory, prefix: gpuvet-audit.}
      register: gpuvet_scratch
      changed_when: false

    - name: Collect the evidence
      ansible.builtin.command:
        argv: "{{ [gpuvet_program, 'collect', '-o', gpuvet_scratch.path ~ '/bundle.tar.gz'] + gpuvet_collect_options }}"
      changed_when: false

    - name: Save the bundle
      ansible.builtin.fetch:
        src: "{{ gpuvet_scratch.path }}/bundle.tar.gz"
        dest: "{{ gpuvet_file }}.tar.gz"
        flat: true
      changed_when: false
  always:
    - name: Remove the node's private folder
      ansible.builtin.file:
        path: "{{ gpuvet_scratch.path }}"
        state: absent
      when: gpuvet_scratch.path is defined
      changed_when: false

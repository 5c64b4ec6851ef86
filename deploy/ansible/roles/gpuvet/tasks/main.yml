- name: Require a binary
  ansible.builtin.assert:
    that: gpuvet_binary is file
    fail_msg: "gpuvet_binary must name the portable binary, and is '{{ gpuvet_binary }}'"
    quiet: true

# The copy is run before it replaces the old file, so a binary for another architecture or libc does no harm.
- name: Install the binary
  ansible.builtin.copy:
    src: "{{ gpuvet_binary | realpath }}"
    dest: "{{ gpuvet_program }}"
    mode: "0755"
    validate: "%s --version"

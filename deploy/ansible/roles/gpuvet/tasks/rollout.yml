- name: Show the plan
  ansible.builtin.debug:
    msg: >-
      {{ gpuvet_steps + gpuvet_pending | map('regex_replace', '.+', 'confirm pending change \g<0>') | list
         + (['persist the confirmed changes'] if gpuvet_persist | bool else []) }}
  changed_when: ansible_check_mode

- name: Change the node
  ansible.builtin.include_tasks: change.yml
  when: not ansible_check_mode

# ansible-playbook -i INVENTORY rollout.yml -e gpuvet_state=state.yaml
- name: Plan on every node before any is changed
  hosts: all
  become: true
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  tasks:
    - ansible.builtin.import_role: {name: gpuvet, tasks_from: survey}

- name: Change one canary, then batches
  hosts: gpuvet_queue
  become: true
  gather_facts: false
  strategy: linear
  serial: [1, "{{ gpuvet_batch | default('25%') }}"]
  tasks:
    # any_errors_fatal and max_fail_percentage would abandon the rest of a batch half way, drained and unconfirmed.
    - name: Stop if a node failed or became unreachable
      ansible.builtin.meta: end_play
      when: ansible_play_hosts | length < ansible_play_hosts_all | length

    - ansible.builtin.import_role: {name: gpuvet, tasks_from: rollout}

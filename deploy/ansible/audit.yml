# ansible-playbook -i INVENTORY audit.yml && gpuvet fleet gpuvet-audit
- name: Fetch every node's report or bundle
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - ansible.builtin.import_role: {name: gpuvet, tasks_from: audit}

# ansible-playbook -i INVENTORY install.yml -e gpuvet_binary=build/portable/gpuvet
- name: Install gpuvet
  hosts: all
  become: true
  gather_facts: false
  roles: [gpuvet]

---
- name: Create
  hosts: localhost
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Start a drifted cluster
      ansible.builtin.command:
        cmd: "{{ ansible_playbook_python | quote }} -m tools.lab up {{ lab_name }} --slurm {{ lab_series }} --drifted"
        chdir: "{{ lab_checkout }}"
      changed_when: true

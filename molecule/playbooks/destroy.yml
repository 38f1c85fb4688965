---
- name: Destroy
  hosts: localhost
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Remove the cluster
      ansible.builtin.command:
        cmd: "{{ ansible_playbook_python | quote }} -m tools.lab down {{ lab_name }}"
        chdir: "{{ lab_checkout }}"
        removes: "{{ lab_checkout }}/.lab/{{ lab_name }}"

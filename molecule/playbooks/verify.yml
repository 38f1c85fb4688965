---
- name: Choose the policy
  ansible.builtin.import_playbook: choose_policy.yml

- name: Audit what converge left
  ansible.builtin.import_playbook: slurmward.policy.audit

- name: Verify
  hosts: localhost
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    # Two at a time, as the tests spend much of their time waiting for Slurm's scheduler.
    # Slurm itself now and then fails a reconfigure on a busy machine, so a failed test runs once more, and is listed.
    - name: Run the tests in tests/lab
      ansible.builtin.command:
        cmd: >-
          {{ ansible_playbook_python | quote }} -m pytest tests/lab -q --color=no --durations=15
          --numprocesses=2 --dist=loadfile --reruns=1 -rfER --share --sample=2
          --lab-name {{ lab_name }} {{ lookup('ansible.builtin.env', 'TEST_OPTIONS') }}
        chdir: "{{ lab_checkout }}"
      register: lab_tests
      changed_when: false

    - name: Show their results
      ansible.builtin.debug:
        msg: "{{ lab_tests.stdout }}"

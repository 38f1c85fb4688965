---
lab_name: "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_NAME') }}"
lab_series: "{{ lab_name | replace('slurm-', '') | replace('default', '26.05') }}"
lab_checkout: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"

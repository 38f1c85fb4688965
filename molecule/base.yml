---
# What the scenarios share. Each has a lab of its own name: slurm-SERIES, or default for the newest series.
prerun: false

ansible:
  cfg:
    defaults:
      collections_path: ${MOLECULE_PROJECT_DIRECTORY}/collections
      callback_result_format: yaml
      display_skipped_hosts: false
    connection:
      pipelining: true
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.lab/${MOLECULE_SCENARIO_NAME}/inventory.json
  playbooks:
    create: ../playbooks/create.yml
    converge: ../playbooks/converge.yml
    verify: ../playbooks/verify.yml
    destroy: ../playbooks/destroy.yml

scenario:
  create_sequence: [create]
  converge_sequence: [create, converge]
  destroy_sequence: [destroy]
  test_sequence: [create, converge, idempotence, verify, destroy]

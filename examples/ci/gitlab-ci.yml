# For a repository that holds slurm/slurm.conf, policy.yml, and in vendor/ the tarball from `make dist`.
# It reads only those files, so the runner needs no Slurm and no way to the cluster.
audit:
  image: python:3.13
  variables:
    ANSIBLE_COLLECTIONS_PATH: $CI_PROJECT_DIR/.collections
  before_script:
    - pip install ansible-core
    - ansible-galaxy collection install vendor/slurmward-policy-*.tar.gz
    - pip install -r .collections/ansible_collections/slurmward/policy/requirements.txt
  script:
    - >-
      ansible-playbook slurmward.policy.audit
      -e slurmward_offline_conf=slurm/slurm.conf
      -e slurmward_policy=policy.yml
      -e slurmward_report_dir=reports
  artifacts:
    when: always
    paths: [reports/]
    reports:
      junit: reports/*.junit.xml

---
name: Test

"on":
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Run the linters and tests
        # As root, for podman and mmdebstrap.
        run: |
          sudo apt-get update
          sudo apt-get install -y python3-venv
          sudo git config --global --add safe.directory "$GITHUB_WORKSPACE"
          sudo make test

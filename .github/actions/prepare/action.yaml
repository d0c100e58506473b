name: Prepare
description: Adds to the golang image what the scripts expect of a machine.
runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v2
      with:
        micromamba-binary-path: /usr/local/bin/micromamba
        init-shell: none
    - shell: bash
      run: git config --global --add safe.directory "$PWD"

name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: golang:1.26-bookworm
      # The tests make orphans, which process 1 must reap, and mount a small disk to fill.
      options: --init --privileged
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/prepare
      - run: .ci/run

  packages:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    container:
      image: golang:1.26-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/prepare
      - uses: actions/setup-node@v5
        with: {node-version: 22}
      - run: apt-get update && apt-get install --yes --no-install-recommends groff-base systemd
      - run: scripts/lint-deploy
      - run: scripts/install-trial

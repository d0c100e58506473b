name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  release:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    container: golang:1.26-bookworm # its glibc decides the oldest system that the programs run on
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: ./.github/actions/prepare
      - run: apt-get update && apt-get install --yes --no-install-recommends gcc-aarch64-linux-gnu libc6-dev-arm64-cross
      - run: scripts/package --release
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}

name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  hosts:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      - run: cargo test --locked
      - run: cargo run --locked -- report --check README.md docs/ROADMAP.md

  real-tools:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # The tests take Debian's packages, and run servers and adbd in namespaces of their own.
    container:
      image: rust:1-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: rustup component add clippy rustfmt
      - name: Give Maven the settings that add Google's repository, for D8 and Robolectric
        run: mkdir -p ~/.m2 && printenv SETTINGS >~/.m2/settings.xml
        env:
          SETTINGS: ${{ vars.MAVEN_SETTINGS }}
      - run: .ci/run

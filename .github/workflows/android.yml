name: Android

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  emulator:
    name: API ${{ matrix.api-level }}, pages of ${{ matrix.page-size }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { api-level: "29", page-size: "4096" }
          - { api-level: "35", page-size: "16384" }
          - { api-level: "36", page-size: "4096" }
          - { api-level: "37.0", page-size: "16384" }
    # Android 17's images are reported not to boot or install on some hosts.
    continue-on-error: ${{ matrix.api-level == '37.0' }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - name: Give the x86_64 build of opencode the built-in manifest's app and probes
        if: matrix.page-size == '4096'
        run: |
          mkdir project
          cp tests/app/default.lock project/jnipack.lock
          sed -n '/^\[app\]/,/^$/p; /^\[\[probe\]\]/,$p' manifests/opencode.toml |
            sed 's/libbun-musl\.so/libbun.so/' | cat tests/app/default.toml - >project/jnipack.toml
      - if: matrix.page-size == '4096'
        uses: ./.github/actions/jnipack
        with:
          manifest: project/jnipack.toml
      # opencode's x86_64 libraries are aligned to 4 KB, unlike its arm64 ones.
      - name: Stage the tests' own program, linked for 16 KB pages
        if: matrix.page-size == '16384'
        run: |
          cargo install --locked --path .
          mkdir project
          rustc --edition=2024 -Cstrip=symbols -Ctarget-feature=+crt-static -Clink-arg=-Wl,-z,max-page-size=16384 \
            -o project/subject tests/fixtures/device/subject.rs
          cat tests/fixtures/device/{app,passing}.toml >project/jnipack.toml
          echo "JNIPACK_MANIFEST=$PWD/project/jnipack.toml" >> "$GITHUB_ENV"
          jnipack --manifest project/jnipack.toml fetch
      - uses: ./.github/actions/emulator
        with:
          api-level: ${{ matrix.api-level }}
          page-size: ${{ matrix.page-size }}

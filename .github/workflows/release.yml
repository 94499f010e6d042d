name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  binaries:
    strategy:
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - run: cargo install --locked --profile dist --path . --root dist
      - name: Check the tag against the version
        run: test "$(dist/bin/jnipack --version)" = "jnipack ${GITHUB_REF_NAME#v}"
      - run: cp LICENSE-* dist/bin && tar -czf "jnipack-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C dist/bin .
      - uses: actions/upload-artifact@v6
        with:
          name: binary-${{ matrix.os }}
          path: jnipack-*.tar.gz

  bundle:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/jnipack
        with:
          manifest: manifests/opencode.toml
      - run: sudo apt-get update && sudo apt-get install -y qemu-user-static
      - name: Take the last release as the baseline, if there is one
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if [ -n "$(gh release list --exclude-drafts --exclude-pre-releases --limit 1)" ]; then
            gh release download --pattern size-report.json --dir last
            echo BASELINE=last >> "$GITHUB_ENV"
          fi
      - env:
          KEYSTORE: ${{ secrets.KEYSTORE_BASE64 }}
          KEYSTORE_PASSWORD: ${{ secrets.KEYSTORE_PASSWORD }}
        run: |
          base64 -d <<< "$KEYSTORE" > "$RUNNER_TEMP/release.keystore"
          jnipack release --out release --emulate ${BASELINE:+--baseline "$BASELINE"} \
            --ks "$RUNNER_TEMP/release.keystore" --ks-pass env:KEYSTORE_PASSWORD
      - uses: actions/upload-artifact@v6
        with:
          name: bundle
          path: release

  publish:
    needs: [ci, binaries, bundle]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum jnipack-*.tar.gz >> SHA256SUMS
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file RELEASE-NOTES.md ./*

# Builds the runtime for the models and targets in litesmith.toml, and proves it on each target's
# own kind of machine. Pushing the tag v<version>, as `litesmith release tag` does, releases it.
# Android and iOS builds are only inspected here: list them under release.never-run.
# The builds' artifacts hold copies of the models. To keep those out of CI, commit an op file.
name: Litesmith

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

env:
  # Where pip gets Litesmith: a git address with its commit, or the address of a wheel.
  LITESMITH: @SOURCE@

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      builds: ${{ steps.plan.outputs.builds }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          lfs: true
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "litesmith @ ${LITESMITH:?Set it at the top of this workflow.}"
      - id: plan
        run: |
          litesmith plan --release --json > plan.json
          jq -r '"builds=\(.builds | tojson)"' plan.json >> "$GITHUB_OUTPUT"

  build:
    needs: plan
    runs-on: ${{ matrix.build.builder }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        build: ${{ fromJSON(needs.plan.outputs.builds) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          lfs: true
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "litesmith @ ${LITESMITH:?Set it at the top of this workflow.}"
      - run: xargs dpkg -s <<< "$PACKAGES" &>/dev/null || { sudo apt-get update -q && xargs sudo apt-get install -qy <<< "$PACKAGES"; }
        if: matrix.build.builder_packages
        env:
          PACKAGES: ${{ matrix.build.builder_packages }}
      - run: litesmith build --release --target "$TARGET" --out dist 2>&1 | tee "$TARGET.build.log"
        env:
          TARGET: ${{ matrix.build.target }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: unproved-${{ matrix.build.target }}
          path: dist
          overwrite: true
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: failure()
        with:
          name: log-build-${{ matrix.build.target }}
          path: ${{ matrix.build.target }}.build.log
          overwrite: true

  prove:
    needs: [plan, build]
    if: ${{ !cancelled() && needs.plan.result == 'success' }} # One target's failure stops no other.
    runs-on: ${{ matrix.build.runner }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        build: ${{ fromJSON(needs.plan.outputs.builds) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          lfs: true
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "litesmith @ ${LITESMITH:?Set it at the top of this workflow.}"
      - run: xargs dpkg -s <<< "$PACKAGES" &>/dev/null || { sudo apt-get update -q && xargs sudo apt-get install -qy <<< "$PACKAGES"; }
        if: matrix.build.runner_packages
        env:
          PACKAGES: ${{ matrix.build.runner_packages }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: unproved-${{ matrix.build.target }}
          path: dist
      - run: litesmith verify --release --out dist 2>&1 | tee "$TARGET.prove.log"
        env:
          TARGET: ${{ matrix.build.target }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: proved-${{ matrix.build.target }}
          path: dist
          overwrite: true
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: failure()
        with:
          name: log-prove-${{ matrix.build.target }}
          path: ${{ matrix.build.target }}.prove.log
          overwrite: true

  summary:
    needs: [plan, prove]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          lfs: true
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "litesmith @ ${LITESMITH:?Set it at the top of this workflow.}"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: proved-*
          path: dist
          merge-multiple: true
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: log-*
          path: logs
          merge-multiple: true
      - run: litesmith release summary --from logs --out dist

  publish:
    if: ${{ !cancelled() && needs.summary.result == 'success' && github.ref_type == 'tag' }}
    needs: summary
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write # To make the release.
      id-token: write # For trusted publishing, and to sign the attestations.
      attestations: write # To store them.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          lfs: true
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "litesmith[attest] @ ${LITESMITH:?Set it at the top of this workflow.}"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: proved-*
          path: dist
          merge-multiple: true
      - run: litesmith package --release --out dist
      - run: litesmith release prepare --out dist
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        if: ${{ !github.event.repository.private }} # Private ones need GitHub Enterprise Cloud.
        with:
          subject-path: |
            dist/packages/*
            dist/release/*
      - run: litesmith release publish --out dist
        env:
          GITHUB_TOKEN: ${{ github.token }}
          # Only the channels that the settings turn on need theirs.
          TWINE_USERNAME: ${{ secrets.TWINE_USERNAME }}
          TWINE_PASSWORD: ${{ secrets.TWINE_PASSWORD }}
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
          MAVEN_USERNAME: ${{ secrets.MAVEN_USERNAME }}
          MAVEN_PASSWORD: ${{ secrets.MAVEN_PASSWORD }}

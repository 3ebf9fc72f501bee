# Builds every target on one kind of machine, then proves and packs each on a machine of its own.
# One target's failure stops no other. The last job names every failure.
name: Build

on:
  workflow_call:
    inputs:
      cache:
        description: Reuse compiled objects. A release starts from nothing.
        type: boolean
        default: false
  workflow_dispatch:

permissions: {}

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
      optional: ${{ steps.plan.outputs.optional }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "nox[uv]"
      - id: plan
        run: nox -s ci-matrix
      - run: nox -s litesmith -- sources --write-bundle sources.tar.gz
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: sources
          path: sources.tar.gz
          overwrite: true

  build:
    name: build ${{ matrix.build.target }}
    needs: plan
    runs-on: ${{ matrix.build.builder }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        build: ${{ fromJSON(needs.plan.outputs.builds) }}
    env:
      TARGET: ${{ matrix.build.target }}
      LITESMITH_CACHE: ${{ inputs.cache && format('{0}-cache', github.workspace) || '' }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "nox[uv]"
      - run: xargs dpkg -s <<< "$PACKAGES" &>/dev/null || { sudo apt-get update -q && xargs sudo apt-get install -qy <<< "$PACKAGES"; }
        if: matrix.build.builder_packages
        env:
          PACKAGES: ${{ matrix.build.builder_packages }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: sources
      - uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        if: inputs.cache
        with:
          path: |
            ${{ env.LITESMITH_CACHE }}/litesmith.cache/*
          key: build-${{ matrix.build.target }}-${{ hashFiles('toolchains/**', 'pipeline/**/recipe.toml', 'patches/**', 'bindings/c/**', 'pyproject.toml') }}
      - run: nox -s litesmith -- build --release --target "$TARGET" --out dist --sources sources.tar.gz 2>&1 | tee "$TARGET.build.log"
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

  # What only upstream's Bazel build can make. The release goes on without it.
  optional:
    name: ${{ matrix.build.delegates[0] }} for ${{ matrix.build.target }}
    needs: plan
    if: ${{ needs.plan.outputs.optional != '[]' && !inputs.cache }}
    runs-on: ${{ matrix.build.builder }}
    continue-on-error: true
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        build: ${{ fromJSON(needs.plan.outputs.optional) }}
    env:
      TARGET: ${{ matrix.build.target }}
      DELEGATE: ${{ matrix.build.delegates[0] }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "nox[uv]"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: sources
      # It is packed too, so that a file which cannot be packed fails here and not in the release.
      - id: bazel
        run: |
          nox -s litesmith -- build --target "$TARGET" --delegate "$DELEGATE" --out "optional/$DELEGATE" --sources sources.tar.gz
          nox -s litesmith -- package --release --out "optional/$DELEGATE"
          rm -r "optional/$DELEGATE/packages"
        continue-on-error: true
        timeout-minutes: 150
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: steps.bazel.outcome == 'success'
        with:
          name: optional-${{ matrix.build.target }}-${{ matrix.build.delegates[0] }}
          path: optional
          overwrite: true

  prove:
    name: prove ${{ matrix.build.target }}
    needs: [plan, build, optional]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    timeout-minutes: 180
    runs-on: ${{ matrix.build.runner }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        build: ${{ fromJSON(needs.plan.outputs.builds) }}
    env:
      TARGET: ${{ matrix.build.target }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "nox[uv]"
      - run: xargs dpkg -s <<< "$PACKAGES" &>/dev/null || { sudo apt-get update -q && xargs sudo apt-get install -qy <<< "$PACKAGES"; }
        if: matrix.build.runner_packages
        env:
          PACKAGES: ${{ matrix.build.runner_packages }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: unproved-${{ matrix.build.target }}
          path: dist
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: optional-${{ matrix.build.target }}-*
          path: optional
          merge-multiple: true
      - run: nox -s litesmith -- release attach --from optional --out dist 2>&1 | tee "$TARGET.prove.log"
      - run: .ci/start-device "$TARGET" 2>&1 | tee "$TARGET.prove.log"
        if: matrix.build.needs_device
      - run: nox -s litesmith -- verify --release --out dist 2>&1 | tee "$TARGET.prove.log"
      - run: nox -s wheels-tested -- --out dist 2>&1 | tee "$TARGET.prove.log"
        if: matrix.build.cibw_archs
        env:
          CIBW_PLATFORM: ${{ matrix.build.cibw_platform }}
          CIBW_ARCHS: ${{ matrix.build.cibw_archs }}
          CIBW_SKIP: ${{ matrix.build.cibw_skip }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: dist-${{ matrix.build.target }}
          path: dist
          overwrite: true
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: failure()
        with:
          name: log-prove-${{ matrix.build.target }}
          path: ${{ matrix.build.target }}.prove.log
          overwrite: true

  tool:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "nox[uv]"
      - run: nox -s package-tool -- --out dist
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: dist-tool
          path: dist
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
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "nox[uv]"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: log-*
          path: logs
          merge-multiple: true
      - run: nox -s litesmith -- release summary --from logs --out dist

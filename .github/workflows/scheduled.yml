# From nothing, so that a source or a tool that has gone away is noticed before a release needs it.
name: Scheduled

on:
  schedule:
    - cron: "23 3 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  dry-run:
    uses: ./.github/workflows/release.yml
    permissions: # Those of a release, so that the dry run can tell whether they suffice.
      contents: write
      id-token: write
      attestations: write

  apps:
    needs: dry-run
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { app: android, format: android, target: android-x86_64, runner: ubuntu-24.04 }
          - { app: ios, format: apple, target: ios-simulator-arm64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    env:
      APP: ${{ matrix.app }}
      FORMAT: ${{ matrix.format }}
      TARGET: ${{ matrix.target }}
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
          name: dist-${{ matrix.target }}
          path: dist
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: sources
      - run: nox -s litesmith -- sources --sources sources.tar.gz
      # With no repository, Package.swift names the local zip.
      - run: env -u GITHUB_REPOSITORY nox -s litesmith -- package "$FORMAT" --out dist
      # The runner's own Gradle is too new for the plug-in that examples/android pins.
      - uses: gradle/actions/setup-gradle@9c971963bec38e04b3d30dcc455b5382be2fdbfb # v6.3.0
        if: matrix.app == 'android'
        with:
          gradle-version: "8.13"
          cache-disabled: true
      - run: .ci/start-device "$TARGET"
      - run: .ci/run-example-app "$APP"

  # The release builds Android with zig. This holds the NDK's builds to the same outputs.
  ndk:
    strategy:
      fail-fast: false
      matrix:
        target: [android-arm64-v8a, android-armeabi-v7a, android-x86, android-x86_64]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "nox[uv]"
      - run: sudo apt-get update -q && sudo apt-get install -qy qemu-user
      - run: .ci/start-device "$TARGET"
      - run: nox -s tests-ndk -- "tests/e2e/test_ndk.py::test_the_ndk_gives_zigs_outputs[$TARGET]"

  # Figures for CPUs that the maintainers do not have. They are in each job's log.
  bench:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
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
      - run: nox -s litesmith -- build
      - run: nox -s bench
      - run: nox -s bench-ops
        if: runner.os == 'Linux'
      - run: nox -s bench-zoo
        if: runner.os == 'Linux' && runner.arch == 'X64'

  # Other seeds each week.
  fuzz:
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
      - run: nox -s fuzz -- 200000 "$((GITHUB_RUN_NUMBER * 200000))"

  long-tests:
    strategy:
      fail-fast: false
      matrix:
        session: [tests-slow, tests-each-op, tests-armnn, rehearse, sanitize]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    env:
      LITESMITH_TEST_MODELS: ${{ github.workspace }}-models
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "nox[uv]"
      - run: nox -s test-models -- "$LITESMITH_TEST_MODELS"
      - run: .ci/install-emulators
      # This runner cannot install what runs musllinux-aarch64. The build job proves it.
      - run: .ci/run -s "$SESSION" -- -k "not musllinux-aarch64"
        env:
          SESSION: ${{ matrix.session }}

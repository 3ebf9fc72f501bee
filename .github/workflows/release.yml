# A pushed tag is released. Any other run is a dry run, which does all but attest and publish.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:
  workflow_call:

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  build:
    uses: ./.github/workflows/build.yml
    permissions:
      contents: read

  # Not in the reusable workflow, where PyPI's trusted publishing does not work.
  # After a failure, re-run this job alone: it continues with the same files.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    environment: ${{ github.event_name == 'push' && 'release' || '' }}
    permissions:
      contents: write # To make the release.
      id-token: write # For trusted publishing, and to sign the attestations.
      attestations: write # To store them.
    env:
      DRY_RUN: ${{ github.event_name != 'push' && 'yes' || '' }}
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
          name: sources
      - run: nox -s litesmith -- sources --sources sources.tar.gz
      - run: nox -s litesmith -- package --release --out dist
      - run: nox -s litesmith -- release prepare --out dist ${DRY_RUN:+--before-tag}
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        # Private repositories need GitHub Enterprise Cloud for this.
        if: ${{ !env.DRY_RUN && !github.event.repository.private }}
        with:
          subject-path: |
            dist/packages/*
            dist/release/*
      - run: |
          if [ -n "$DRY_RUN" ]; then
            nox -s litesmith -- release check --before-tag --out dist
          else
            nox -s release -- --out dist
          fi
        env:
          GITHUB_TOKEN: ${{ github.token }}
          # Only the channels that the settings turn on need theirs.
          TWINE_USERNAME: ${{ secrets.TWINE_USERNAME }}
          TWINE_PASSWORD: ${{ secrets.TWINE_PASSWORD }}
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
          MAVEN_USERNAME: ${{ secrets.MAVEN_USERNAME }}
          MAVEN_PASSWORD: ${{ secrets.MAVEN_PASSWORD }}

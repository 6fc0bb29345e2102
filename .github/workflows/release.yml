name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, platform: linux-x64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, platform: linux-arm64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, platform: darwin-x64 }
          - { runner: macos-15, target: aarch64-apple-darwin, platform: darwin-arm64 }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, platform: win32-x64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    # A binary needs the glibc that it was linked with, and the runner's is too new for many users.
    container: ${{ startsWith(matrix.platform, 'linux') && 'rust:1-bookworm' || '' }}
    env:
      TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
      BINARY: target/release/funge${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - name: Install Python's tools in the container
        if: runner.os == 'Linux'
        run: apt-get update -qq && apt-get install -y -qq pipx
      - name: Build the binary and its wheel
        run: |
          rustup update stable --no-self-update
          pipx run maturin build --profile release --features jit --out dist
          cargo build --locked --release --bin funge
      - name: Test the binary
        run: |
          "$BINARY" test examples
      - name: Pack the archive and the npm package
        run: bash packaging/pack "$BINARY" "$TARGET" "$PLATFORM" dist
      - name: Pack the VS Code extension
        working-directory: editors/vscode
        run: |
          npm ci --ignore-scripts
          npm run package -- --target "$PLATFORM" --binary "../../$BINARY" --out "../../dist/funge-$PLATFORM.vsix"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          read -r version _ < <(packaging/identity)
          [ "$GITHUB_REF_NAME" = "v$version" ]
          packaging/finish dist "$GITHUB_SERVER_URL/$GH_REPO/releases/download/v$version"
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes -- dist/*

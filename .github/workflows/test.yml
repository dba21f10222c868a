name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/run, scripts/test-back-ends]
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/install "a Vulkan driver" mesa-vulkan-drivers libvulkan1
      - run: ${{ matrix.script }}

  others:
    name: ${{ matrix.backend }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-15, backend: metal, ffmpeg: brew install ffmpeg }
          # The runner has no GPU, so DX12 runs on WARP.
          - { os: windows-2025, backend: dx12, ffmpeg: choco install ffmpeg --yes }
    env:
      WGPU_BACKEND: ${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v4
      - run: ${{ matrix.ffmpeg }}
      - if: runner.os == 'Windows'
        name: Put the SDK's DXC on the path
        run: |
          $compilers = Get-ChildItem "${env:ProgramFiles(x86)}/Windows Kits/10/bin/*/x64/dxcompiler.dll"
          $compilers[-1].DirectoryName >> $env:GITHUB_PATH
      - run: cargo test --locked --no-fail-fast
      - run: cargo test --locked downloaded -- --ignored

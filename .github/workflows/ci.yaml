name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  library:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: make check test

  ros:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    steps:
      - uses: actions/checkout@v4
      - run: docker build --file docker/Dockerfile --build-arg ROS_DISTRO=${{ matrix.distro }} --tag avatar .
      - name: The ROS tests, on a real install
        run: >
          docker run --init --workdir /ws/src/avatar avatar bash -c
          "pip install 'numpy<2' openvr torch==2.13.0 && python -m pytest tests/ros"

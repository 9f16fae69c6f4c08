name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  without-ros:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  colcon:
    strategy:
      fail-fast: false
      matrix:
        distribution: [humble, jazzy, kilted, lyrical]
    runs-on: ubuntu-24.04
    container: ros:${{ matrix.distribution }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/quat_gpu_node
      - name: Install the dependencies
        run: |
          apt-get update
          rosdep update
          rosdep install --from-paths src --ignore-src -y
          apt-get install -y libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri python3-pip
          if [ "$ROS_DISTRO" = humble ]; then pip install moderngl; else apt-get install -y python3-moderngl; fi
      - name: Build, and run the launch tests
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
          colcon test --return-code-on-test-failure --event-handlers console_direct+
      - name: Run the node's tests
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          src/quat_gpu_node/scripts/test test/ros

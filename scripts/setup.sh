# shellcheck shell=bash
# The set-up that the scripts share. All that it makes is under .env/, which can be deleted at any time.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
env=$root/.env
# shellcheck source=scripts/setup-wheels.sh
source "$root/scripts/setup-wheels.sh"
# shellcheck source=scripts/setup-drivers.sh
source "$root/scripts/setup-drivers.sh"

# What the node and its tests need beside rclpy. With no pyarrow here, the tests show that the node needs none.
ros_requirements=(moderngl pytest-timeout pyyaml 'rosbags>=0.11,<0.12' scipy 'transforms3d>=0.4.2'
  aiohttp rich selenium vqf)

say() { echo "$*" >&2; }
fail() { say "error: $*"; exit 1; }

# system_packages WHY PACKAGE...: install those that are missing, saying so first.
system_packages() {
  local why=$1 package missing=() as_root=()
  shift
  command -v dpkg-query > /dev/null || return 0
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2> /dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID)); then
    command -v sudo > /dev/null || fail "$why needs system packages. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing system packages for $why: ${as_root[*]:+sudo }apt-get install ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" > /dev/null
}

need_python() {
  command -v python3 > /dev/null || system_packages Python python3
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' || fail "python3 must be 3.10 or later"
}

need_opengl() { system_packages "the compute shaders" libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri; }

need_test_programs() {
  system_packages "validating the shaders" glslang-tools
  system_packages "the terminal view's test" tmux
  # Ubuntu has Chromium only as a snap. The page's tests use one that is on PATH, and else skip.
  if grep -qsx ID=debian /etc/os-release; then
    system_packages "the page's tests" chromium chromium-driver firefox-esr fonts-dejavu-core poppler-utils
  fi
}

# once FOLDER INPUTS MAKE [ARGUMENT...]: call `MAKE FOLDER ARGUMENT...` on an empty folder, unless it has
# already finished there with the same code, arguments and inputs.
once() {
  local folder=$1 make=$3 stamp lock
  stamp=$({ declare -f "$make"; echo "$@"; } | sha256sum)
  shift 3
  mkdir -p "$(dirname "$folder")"
  exec {lock}> "$folder.lock"
  flock "$lock"
  if [[ $(cat "$folder/stamp" 2> /dev/null) != "$stamp" ]]; then
    say "Setting up ${folder#"$root"/}"
    rm -rf "$folder"
    mkdir "$folder"
    "$make" "$folder" "$@"
    echo "$stamp" > "$folder/stamp"
  fi
  exec {lock}>&-
}

# make_venv FOLDER PYTHON [OPTION...]
make_venv() {
  "$2" -c 'import ensurepip' 2> /dev/null || system_packages "a virtual environment" python3-venv
  "$2" -m venv "${@:3}" "$1"
}

# pip_in VENV ARGUMENT...
pip_in() { PYTHONPATH='' "$1/bin/python" -m pip -qq --disable-pip-version-check "${@:2}" >&2; }

# moderngl and vqf have no wheel for some processors and Pythons.
need_compiler() {
  pip_in "$1" download --only-binary=:all: --dest "$1/wheels" moderngl vqf 2> /dev/null ||
    system_packages "building moderngl and vqf" g++ libx11-dev python3-dev
}

# write_command FILE LINE...: write a shell script. Others may be running the old one.
write_command() {
  printf '%s\n' '#!/bin/bash' "${@:2}" > "$1.$$"
  chmod +x "$1.$$"
  mv "$1.$$" "$1"
}

make_native() {
  make_venv "$1" python3
  need_compiler "$1"
  pip_in "$1" install --editable "${root}[test]"
}

# Exports QUAT_GPU_NATIVE_PYTHON: this machine's Python with the checkout, all its libraries, and no ROS.
set_up_native() {
  need_python
  need_opengl
  once "$env/native" "$(python3 -VV; cat "$root/setup.py" "$root/package.xml")" make_native
  export QUAT_GPU_NATIVE_PYTHON=$env/native/python
  # The ROS interpreter starts this one too, and must not pass on its own libraries.
  # Without cached bytecode, each process that a test starts would compile the package again.
  write_command "$QUAT_GPU_NATIVE_PYTHON" 'unset PYTHONPATH __EGL_VENDOR_LIBRARY_DIRS PYTHONDONTWRITEBYTECODE' \
    "exec $(printf %q "$env/native/bin/python") \"\$@\""
}

# make_beside_ros FOLDER PYTHON REQUIREMENT...
make_beside_ros() {
  local numpy
  numpy=$("$2" -c 'import numpy; print(numpy.__version__)')
  make_venv "$1" "$2" --system-site-packages
  "$1/bin/python" -c 'import moderngl, vqf' 2> /dev/null || need_compiler "$1"
  # launch_testing's plugin does not load in pytest 9.
  pip_in "$1" install "numpy==$numpy" 'pytest>=7,<9' "${@:3}"
}

# Prints the interpreter of the sourced ROS 2, or nothing.
sourced_python() {
  local python
  for python in python3 /usr/bin/python3; do
    if "$python" -c 'import rclpy, sys; print(sys.executable)' 2> /dev/null; then return; fi
  done
}

# make_overlay FOLDER: the checkout laid out as an installed package, for launch files.
make_overlay() {
  mkdir -p "$1"/{lib/quat_gpu_node,share/{quat_gpu_node,ament_index/resource_index/packages}}
  # `ros2 launch` does not look inside linked folders, so each file has a link of its own.
  cp -rs "$root"/{config,launch,package.xml} "$1/share/quat_gpu_node"
  ln -s "$root/resource/quat_gpu_node" "$1/share/ament_index/resource_index/packages"
  # shellcheck disable=SC2016
  local run='exec "$QUAT_GPU_PYTHON" -m'
  write_command "$1/lib/quat_gpu_node/quat_gpu_node" "$run quat_gpu_node.ros \"\$@\""
  write_command "$1/lib/quat_gpu_node/quat-gpu" "$run quat_gpu_node \"\$@\""
  write_command "$1/lib/quat_gpu_node/simulated_imu" "$run quat_gpu_node.ros.simulator \"\$@\""
}

# Keep DDS on loopback and out of the user's domain, so that no robot hears a simulated IMU.
isolate_dds() {
  local domain=$((RANDOM % 100 + 1))
  export ROS_DOMAIN_ID=$((domain == ${ROS_DOMAIN_ID:-0} ? 101 : domain))
  export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
  unset ROS_STATIC_PEERS ROS_DISCOVERY_SERVER ROS_LOCALHOST_ONLY CYCLONEDDS_URI
  unset FASTRTPS_DEFAULT_PROFILES_FILE FASTDDS_DEFAULT_PROFILES_FILE
  if [[ ${ROS_DISTRO:-} == humble ]]; then export ROS_LOCALHOST_ONLY=1; fi
}

# Exports QUAT_GPU_PYTHON: the command that starts a Python with rclpy, and the environment in which it
# runs the checkout. It is the sourced ROS's, unless there is none or ROS_WHEELS names a distribution.
set_up_ros() {
  local python=
  need_python
  [[ -n ${ROS_WHEELS:-} ]] || python=$(sourced_python)
  if [[ -n $python ]]; then
    local folder=$env/beside-${ROS_DISTRO:-ros}
    need_opengl
    once "$folder" "$("$python" -VV)" make_beside_ros "$python" "${ros_requirements[@]}"
    export QUAT_GPU_PYTHON=$folder/bin/python
  else
    set_up_wheels "${ROS_WHEELS:-jazzy}" "${ros_requirements[@]}"
  fi
  once "$env/overlay" "$(echo "$root"/config/* "$root"/launch/*.py)" make_overlay
  export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
  export AMENT_PREFIX_PATH=$env/overlay${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}
  isolate_dds
}

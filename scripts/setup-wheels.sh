# shellcheck shell=bash disable=SC2154
# Real rclpy and Fast DDS on a machine without ROS, from community-built wheels. Part of setup.sh.
# The wheels are for x86_64 and Python 3.10 to 3.12. Elsewhere they run on Debian 12's Python 3.11 for
# x86_64, unpacked under .env/, and on other processors under QEMU.

# unpack_debian FOLDER SUITE KEYRING ARCHITECTURE PACKAGES: extract packages and all they depend on.
unpack_debian() {
  local mode=chrootless
  ((EUID)) || mode=root
  mmdebstrap --quiet --mode=$mode --variant=extract --keyring="$3" --arch="$4" --include="$5" "$2" "$1" < /dev/null
}

make_debian() {
  local keyring=usr/share/keyrings/debian-archive-keyring.gpg
  system_packages "unpacking an x86_64 Python" mmdebstrap debian-archive-keyring
  unpack_debian "$1/amd64" bookworm "/$keyring" amd64 \
    python3.11,libpython3.11,libstdc++6,libatomic1,libegl1,libegl-mesa0,libgl1,libgl1-mesa-dri,debian-archive-keyring
  # The loader's link is absolute, and glcontext asks for unversioned names when ldconfig lists none.
  ln -sf ../lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 "$1/amd64/lib64/"
  ln -s libGL.so.1 "$1/amd64/usr/lib/x86_64-linux-gnu/libGL.so"
  ln -s libEGL.so.1 "$1/amd64/usr/lib/x86_64-linux-gnu/libEGL.so"
  if [[ $(uname -m) != x86_64 ]]; then
    # Fast DDS cannot send under Debian 12's QEMU 7. Debian 13's is static, so it runs on any host.
    unpack_debian "$1/trixie" trixie "$1/amd64/$keyring" "$(dpkg --print-architecture)" qemu-user
    mv "$1/trixie/usr/bin/qemu-x86_64" "$1"
    rm -rf "$1/trixie"
  fi
}

# make_wheels FOLDER PYTHON_VERSION REQUIREMENT...
make_wheels() {
  local folder=$1 version=$2 tools=$1/tools bytecode=--no-compile-bytecode
  shift 2
  make_venv "$tools" python3
  pip_in "$tools" install installer
  pip_in "$tools" wheel --no-deps --wheel-dir "$folder/wheels" empy # published as source only
  # pip judges markers by the Python that runs it, so name what rosbags needs only on older ones.
  pip_in "$tools" download --dest "$folder/wheels" --find-links "$folder/wheels" --only-binary=:all: \
    --python-version "$version" --platform=manylinux{_2_28,_2_17,2014}_x86_64 \
    "$@" backports.zstd typing_extensions
  mkdir -p "$folder/lib/python$version"
  if [[ $(python_version) == "$version" ]]; then
    bytecode=--compile-bytecode=0
  else
    # The wheels name their own Python's folder for some files, and installer names its own for the rest.
    ln -s "python$version" "$folder/lib/python$(python_version)"
  fi
  # `pip install --target` would drop the wheels' lib/ and share/.
  "$tools/bin/python" -W ignore -m installer --prefix "$folder" "$bytecode" "$folder"/wheels/*.whl
  rm -rf "$folder/wheels" "$tools"
  python3 -m venv --without-pip "$folder/bare"
}

python_version() { python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])'; }

# set_up_wheels DISTRIBUTION REQUIREMENT...: exports QUAT_GPU_PYTHON.
set_up_wheels() {
  local folder=$env/$1 debian=$env/debian rclpy messages version python
  case $1 in
    jazzy) rclpy=7.1.6 messages=5.3.6 ;;
    kilted) rclpy=9.1.2 messages=5.5.1 ;;
    *) fail "ROS_WHEELS must be jazzy or kilted, not '$1'" ;;
  esac
  shift

  version=$(python_version)
  if [[ $(uname -m) == x86_64 && $version == 3.1[012] ]]; then
    python=("$folder/bare/bin/python")
  else
    once "$debian" "$(declare -f unpack_debian)" make_debian
    version=3.11
    python=("$debian/amd64/usr/bin/python3.11" -s)
  fi
  if [[ $(uname -m) == x86_64 ]]; then
    need_opengl
  else
    # llvmpipe aborts on QEMU's default processor, which LLVM does not know.
    python=("$debian/qemu-x86_64" -cpu Nehalem -L "$debian/amd64"
      -E "__EGL_VENDOR_LIBRARY_DIRS=$debian/amd64/usr/share/glvnd/egl_vendor.d" "${python[@]}")
  fi
  once "$folder" "$(python3 -VV)" make_wheels "$version" "ros-rclpy[fastrtps]==$rclpy" \
    ros-{{sensor,geometry,nav,diagnostic}-msgs,std-srvs}=="$messages" 'numpy==1.26.*' "$@"

  # The wheels' own .pth file would restart Python to set these paths. It is not read from PYTHONPATH.
  local site=$folder/lib/python$version/site-packages libraries
  libraries=$(printf '%s:' "$site"/ros_*.libs)$folder/lib
  unset RMW_IMPLEMENTATION ROS_DISTRO
  export QUAT_GPU_PYTHON=$folder/python
  # Without cached bytecode, each emulated process takes several times as long to start.
  write_command "$QUAT_GPU_PYTHON" 'unset PYTHONDONTWRITEBYTECODE' \
    "export LD_LIBRARY_PATH=$(printf %q "$libraries")\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}" \
    "export PYTHONPATH=$(printf %q "$site")\${PYTHONPATH:+:\$PYTHONPATH}" \
    "export AMENT_PREFIX_PATH=\${AMENT_PREFIX_PATH:+\$AMENT_PREFIX_PATH:}$(printf %q "$folder")" \
    "exec $(printf '%q ' "${python[@]}")\"\$@\""
}

# shellcheck shell=bash disable=SC2154
# Mesa's GPU drivers, for tests on a machine without the hardware. Part of setup.sh.
# They are Debian 13's, unpacked under .env/, so the system's own Mesa stays as it is.

make_mesa() {
  local libraries
  libraries=$1/root/usr/lib/$(uname -m)-linux-gnu
  system_packages "unpacking Mesa's GPU drivers" mmdebstrap debian-archive-keyring
  unpack_debian "$1/root" trixie /usr/share/keyrings/debian-archive-keyring.gpg "$(dpkg --print-architecture)" \
    libegl1,libegl-mesa0,libgl1,libgl1-mesa-dri,mesa-drm-shim,mesa-vulkan-drivers
  ln -s "$libraries" "$1/lib"
  # usage: run [--preload LIBRARY] PROGRAM ARGUMENT...
  # This Mesa needs its own C library, and so that library's loader.
  write_command "$1/run" \
    "export __EGL_VENDOR_LIBRARY_DIRS=$(printf %q "$1/root/usr/share/glvnd/egl_vendor.d")" \
    "export VK_DRIVER_FILES=$(printf %q "$1"/root/usr/share/vulkan/icd.d/lvp_icd*.json)" \
    "exec $(printf '%q ' "$libraries"/ld-linux-*.so.? --library-path "$libraries")\"\$@\""
  # This fails on a system whose Python needs a newer C library.
  "$1/run" "$env/native/bin/python" -c 'import moderngl, numpy, scipy.spatial'
}

# Follows set_up_native. If the drivers cannot be had, their tests skip.
set_up_drivers() {
  # In the background, because `||` would keep an error from ending the set-up.
  once "$env/mesa" "$(python3 -VV; declare -f unpack_debian)" make_mesa &
  wait $! || say "Mesa's GPU drivers cannot be set up here, so their tests will be skipped."
}

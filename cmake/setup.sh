# Functions for ./run and .ci/run, which set $root first. All that they print goes to stderr.
# shellcheck shell=bash disable=SC2154,SC2034

build=$root/build
conda_env=$build/env
debian_packages=(cmake g++ ninja-build libcli11-dev libfmt-dev libgmock-dev libgtest-dev
  libisal-dev libpng-dev libtbb-dev libtomlplusplus-dev nlohmann-json3-dev)
conda_cuda_packages=(cuda-version=13.0 cuda-nvcc cuda-cccl cuda-cudart-static cuda-nvtx-dev)

has() { command -v "$1" >/dev/null; }
say() { echo "run: $*" >&2; }
fail() { say "$@" && exit 1; }
is_root() { [ "$(id -u)" = 0 ]; }

if ! has nvcc && [ -x "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" ]; then
  PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
fi

# Installs those of the Debian packages that are missing.
apt_install() {
  has apt-get || return 1
  local missing=() package apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package in "$@"; do
    [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  is_root || { has sudo && apt=(sudo "${apt[@]}"); } || return 1
  say "installing ${missing[*]}"
  "${apt[@]}" update >&2 || true # one stale source must not stop the rest
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

find_conda() {
  local program
  for program in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    has "$program" && echo "$program" && return
  done
  return 1
}

lacks_cuda() { nvidia-smi -L >/dev/null 2>&1 && ! nvcc --version 2>/dev/null | grep -q 'release 1[3-9]'; }

use_conda_env() {
  [ -e "$conda_env/.complete" ] || return 0
  export PATH=$conda_env/bin:$PATH CMAKE_PREFIX_PATH=$conda_env
  export CXX=$conda_env/bin/g++ CUDAHOSTCXX=$conda_env/bin/g++
}

environment_packages() { sed -n '/^dependencies:/,$s/^  - //p' "$root/environment.yml"; }

# conda_create FOLDER PACKAGE... does nothing if the folder has those packages.
conda_create() {
  local conda folder=$1
  shift
  [ "$(cat "$folder/.complete" 2>/dev/null)" != "$*" ] || return 0
  conda=$(find_conda) || return 1
  say "installing from conda-forge into $folder"
  rm -rf "$folder"
  "$conda" create -q -y -p "$folder" --override-channels -c conda-forge "$@" >/dev/null || return 1
  echo "$*" >"$folder/.complete"
}

conda_install() {
  local packages
  mapfile -t packages < <(environment_packages)
  if lacks_cuda; then packages+=("${conda_cuda_packages[@]}"); fi
  conda_create "$conda_env" "${packages[@]}" && use_conda_env
}

configure() {
  has cmake && cmake -S "$root" -B "$build" "$@" >"$build/configure.log" 2>&1
}

configure_afresh() {
  rm -rf "$build/CMakeCache.txt" "$build/CMakeFiles"
  configure -G Ninja "$@"
}

# Tries what is installed, then each way to install the rest.
set_up() {
  if lacks_cuda && conda_install && configure_afresh "$@"; then return; fi
  if lacks_cuda; then say "there is a GPU but no CUDA 13 toolkit, so this build uses the CPU alone"; fi
  if [ -e "$build/CMakeCache.txt" ] && configure "$@"; then return; fi
  if configure_afresh "$@"; then return; fi
  if is_root && apt_install "${debian_packages[@]}" && configure_afresh "$@"; then return; fi
  if conda_install && configure_afresh "$@"; then return; fi
  if ! is_root && apt_install "${debian_packages[@]}" && configure_afresh "$@"; then return; fi
  rm -f "$build/CMakeCache.txt"
  [ ! -e "$build/configure.log" ] || tail -n 20 "$build/configure.log" >&2
  fail "could not set up. Install micromamba or conda, or these packages: ${debian_packages[*]}"
}

# build_target TARGET [with_tests], the second after install_test_tools
build_target() {
  local wanted='^CMAKE_INSTALL_LIBDIR' options=()
  if [ $# -gt 1 ]; then
    wanted='^PLAIT_PYTHON:BOOL=ON'
    options=(-DPLAIT_TESTS=ON -DPLAIT_PYTHON=ON "-DPython_EXECUTABLE=$python")
  fi
  mkdir -p "$build"
  exec 9>"$build/.lock"
  if has flock; then flock 9; fi # several jobs may start from one checkout
  use_conda_env
  if [ ! -e "$build/cmake_install.cmake" ] || ! grep -qs "$wanted" "$build/CMakeCache.txt"; then
    say "building; the first time takes a few minutes"
    set_up "${options[@]}"
  fi
  cmake --build "$build" --target "$1" --parallel "$(nproc)" 9>&- |
    sed '/^ninja: no work to do/d' >&2
  exec 9>&-
}

# Sets $python to one that has the packages of a requirements file.
use_python_with() {
  local venv=$build/venv
  python=$venv/bin/python
  if ! "$python" -m pip --version >/dev/null 2>&1; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv ||
      fail "the tests need python3 with its venv module"
    python3 -m venv --clear --system-site-packages "$venv"
  fi
  "$python" -m pip install -q --disable-pip-version-check -r "$1" >&2
}

# Tests skip, and say so, where the browser or the emulator is missing.
install_test_tools() {
  if is_root; then apt_install chromium chromium-driver python3-dev qemu-user isal || true; fi
  use_python_with "$root/tests/requirements.txt"
}

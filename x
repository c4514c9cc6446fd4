#!/usr/bin/env bash
# Sets up, builds and runs Ferry on Debian 12. Plain CMake does the same without it (see docs/installing.md).
set -euo pipefail

usage() {
  cat >&2 <<'TEXT'
usage: ./x run [FILE.cpp [FLAGS...]]   compile and run a program, by default examples/saxpy.cpp
       ./x test [PATTERN]              run the tests and the linters: all, or those whose names match PATTERN
       ./x check-gpu                   run the tests of whole programs on this machine's GPU
       ./x on amd COMMAND...           run a command with an emulated AMD GPU as the current device
       ./x on opencl COMMAND...        the same with an OpenCL device, which runs SPIR-V on the CPU
       ./x install PREFIX              install the plugin, the runtime and the headers
       ./x package                     build a .deb and a tarball, in build/packages
       ./x bench                       build the benchmarks, as build/benchmarks/ferry-bench
       ./x format                      reformat the C++ sources
TEXT
  exit 2
}

root=$(dirname "$(readlink -f "$0")")
build=$root/build
opencl=$build/opencl

build_packages=(cmake ninja-build ccache clang-22 libclang-22-dev libclang-cpp22-dev llvm-22-dev lld-22 liboffload-22
  libclc-22)
test_packages=(llvm-22-tools clang-format-22 clang-tidy-22 libomp-22-dev libc++-22-dev libc++abi-22-dev libgtest-dev
  libeigen3-dev libglm-dev libboost-dev libclang-rt-22-dev clang-tools-22 clangd-22 gdb g++ make dpkg-dev file
  libhsa-runtime-dev libopenblas-serial-dev mpich libmpich-dev libjemalloc-dev libtbb-dev pkgconf python3 flake8 mypy
  shellcheck git python3-dev python3-numpy pybind11-dev libdlpack-dev spirv-tools ocl-icd-libopencl1 opencl-c-headers)
test_options=(-DFERRY_BUILD_TESTS=ON -DFERRY_BUILD_BENCHMARKS=ON -DFERRY_WERROR=ON)

# Ends the script. The first argument says why the others, which are packages, cannot be installed.
give_up_on() {
  cat >&2 <<TEXT
./x: $1. These Debian packages are missing:

    ${*:2}

- On Debian 12, an administrator can install them with apt-get.
- To use Ferry on another Linux, or without root, you need not build it. Take its tarball, which \`./x package\` makes on
  any Debian 12, and Clang 22 from conda-forge.
- To build it there, install the equivalents of those packages, and run CMake yourself.

docs/installing.md has the steps for each.
TEXT
  exit 1
}

install_packages() {
  local package missing=() unknown=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null || give_up_on "this system has no apt" "${missing[@]}"
  if ((EUID != 0)); then
    as_root=(sudo)
    sudo true 2>/dev/null || give_up_on "you are not root, and cannot use sudo" "${missing[@]}"
  fi
  echo "installing Debian packages: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 || give_up_on "apt cannot update its lists" "${missing[@]}"
  mapfile -t unknown < <(printf '%s\n' "${missing[@]}" | grep -vxFf <(apt-cache pkgnames))
  ((${#unknown[@]} == 0)) || give_up_on "this system's apt does not offer all that Ferry needs" "${unknown[@]}"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs Intel's OpenCL runtime for CPUs, since Debian has none that takes SPIR-V. Fails if micromamba is missing.
# The runtime needs a newer C++ library than Debian's, so `support` has that, and none of the runtime's other libraries.
install_opencl() (
  mkdir -p "$build"
  exec 9>"$opencl.lock" && flock 9
  [[ ! -d $opencl/support ]] || return 0
  command -v micromamba >/dev/null || return 1
  echo "installing intel-opencl-rt from conda-forge" >&2
  rm -rf "$opencl"
  micromamba create --yes --quiet --prefix "$opencl" --override-channels --channel conda-forge \
    intel-opencl-rt=2026.2 >&2 || return 1
  mkdir "$opencl/support" && ln -s ../lib/{libstdc++.so.6,libgcc_s.so.1} "$opencl/support"
)

# Has each compilation that names no architectures use these, and the CPU device.
compile_for() {
  # Clang puts each of these in turn at the start of its command line, so an `arch=` of the command's own wins.
  local options=(--end-no-unused-arguments "-fplugin-arg-ferry-arch=$1,cpu" --start-no-unused-arguments)
  export CCC_OVERRIDE_OPTIONS="# ${options[*]/#/^}"
  export CCACHE_NAMESPACE=${CCACHE_NAMESPACE:-}$1 # ccache does not see the options above.
}

use_amd_emulator() {
  local log
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  # The emulator has a build folder of its own, so that the command may build Ferry in any way.
  build+=/emulators
  [[ -d $build ]] || { echo "building the emulator" >&2 && mkdir -p "$build"; }
  log=$(exec 9>"$build/lock" 2>&1 && flock 9 && configure "${test_options[@]}" &&
    cmake --build "$build" --target amd-emulator) || { echo "$log" >&2; exit 1; }
  export AMD_EMULATOR_GPUS=${AMD_EMULATOR_GPUS:-gfx90a}
  export LD_LIBRARY_PATH=$build/amd-emulator${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  compile_for "$AMD_EMULATOR_GPUS"
}

use_opencl() {
  install_packages "${build_packages[@]}" ocl-icd-libopencl1
  if [[ -z ${OCL_ICD_VENDORS:-} ]]; then
    install_opencl || {
      echo "./x on opencl: needs micromamba to install intel-opencl-rt, or another runtime in OCL_ICD_VENDORS" >&2
      exit 1
    }
    export OCL_ICD_VENDORS=$opencl/etc/OpenCL/vendors
    export LD_LIBRARY_PATH=$opencl/support${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export CL_CONFIG_CPU_VECTORIZER_MODE=${CL_CONFIG_CPU_VECTORIZER_MODE:-1} # Off. It takes seconds over a reduction.
  fi
  compile_for spirv
}

# The arguments are CMake's. Every option is given each time, so that nothing is left over from another command, least
# of all the assertions of a build with tests.
configure() {
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime CCACHE_BASEDIR=$root
  cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING --no-warn-unused-cli -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_FLAGS="-Xclang -fno-pch-timestamp" \
    -DFERRY_BUILD_TESTS=OFF -DFERRY_BUILD_BENCHMARKS=OFF -DFERRY_BENCH_SWITCHES= -DFERRY_WERROR=OFF "$@" >&2
}

# Builds Ferry, and installs it in build/stage. The arguments are CMake's. Clang runs faster with huge pages.
build() {
  configure "$@"
  GLIBC_TUNABLES=glibc.malloc.hugetlb=1 cmake --build "$build" --parallel "$(nproc)" >&2
  cmake --install "$build" --prefix "$build/stage" >/dev/null
}

case ${1:-} in
run)
  source=${2:-$root/examples/saxpy.cpp}
  [[ -f $source ]] || { echo "./x run: there is no file '$source'" >&2; exit 2; }
  install_packages "${build_packages[@]}"
  build
  stage=$build/stage
  clang++-22 -std=c++20 -O2 -fplugin="$stage/lib/FerryPlugin.so" -I"$stage/include" "$source" "${@:3}" \
    -L"$stage/lib" -Wl,-rpath,"$stage/lib" -lferry -o "$build/program"
  exec "$build/program"
  ;;
test)
  (($# <= 2)) || usage
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  install_opencl || {
    ! command -v micromamba >/dev/null || exit 1
    trap 'echo "The tests on OpenCL were not run: installing its runtime needs micromamba." >&2' EXIT
  }
  if (($# == 2)); then
    configure "${test_options[@]}"
    "$root/test/support/run-part" "$build" "$2"
  else
    build "${test_options[@]}"
    ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error
  fi
  ;;
check-gpu)
  (($# == 1)) || usage
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  configure "${test_options[@]}"
  cmake --build "$build" --parallel "$(nproc)" --target lit-tools >&2
  cmake --install "$build" --prefix "$build/stage" >/dev/null
  exec "$(llvm-config-22 --bindir)/lit" --verbose --show-unsupported "$root/test/on-gpu" --param needs-gpu \
    --param prefix="$build/stage" --param output="$build/test/lit"
  ;;
on)
  (($# >= 3)) || usage
  case $2 in
  amd) use_amd_emulator </dev/null ;;
  opencl) use_opencl </dev/null ;;
  *) usage ;;
  esac
  [[ ${FERRY_DEVICE:-} == "$2":* ]] || export FERRY_DEVICE=$2:0
  exec -- "${@:3}"
  ;;
install)
  (($# == 2)) || usage
  install_packages "${build_packages[@]}"
  build
  cmake --install "$build" --prefix "$(readlink -m "$2")" >/dev/null
  echo "installed Ferry in $2"
  ;;
package)
  install_packages "${build_packages[@]}" dpkg-dev file
  build
  cpack --config "$build/CPackConfig.cmake"
  ;;
bench)
  install_packages "${build_packages[@]}" libomp-22-dev libtbb-dev
  build -DFERRY_BUILD_BENCHMARKS=ON -DFERRY_BENCH_SWITCHES="bounds;fuse;lazy"
  ;;
format)
  install_packages clang-format-22 git
  cd "$root"
  git ls-files -z --cached --others --exclude-standard '*.cpp' '*.hpp' '*.h' '*.cu' '*.cuh' '*.def' | xargs -0 clang-format-22 -i
  ;;
*) usage ;;
esac

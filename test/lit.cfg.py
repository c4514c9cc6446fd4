"""The lit suite: `lit test --param prefix=INSTALLATION --param output=FOLDER [--param build=CMAKE_FOLDER]`.

Programs run on the CPU device here. on-gpu/, on-amd/ and on-opencl/ run those under execution/ again.
.lit_test_times.txt has rough times for the longest tests, so that lit starts with them even in a new output folder.
"""
import os
import shutil
import subprocess
import sys
import sysconfig

import lit.formats

here = os.path.dirname(os.path.abspath(__file__))
prefix = os.path.abspath(lit_config.params["prefix"])
build = os.path.abspath(lit_config.params.get("build", "."))

config.name = "ferry"
config.test_format = lit.formats.ShTest()
config.suffixes = [".cpp", ".test"]
config.excludes = ["Inputs", "amd-emulator", "support", "unit"]
config.test_source_root = here
config.test_exec_root = output = os.path.abspath(lit_config.params["output"])
# The suites on-DEVICE/ set this before they load this file. The runner is what %run stands for.
device, runner = getattr(config, "rerun", (None, "env"))
if device:
    config.name += f"-on-{device}"
    config.test_source_root += "/execution"
    config.test_exec_root += f"/on-{device}"

compiler = shutil.which("clang++-22") or lit_config.fatal("clang++-22 is not on the PATH")
tools = os.path.dirname(os.path.realpath(compiler))
config.environment["PATH"] = os.pathsep.join([tools, f"{prefix}/bin", os.environ["PATH"]])
config.environment["FERRY_DEVICE"] = "cpu"
for name in ("LIBRARY_PATH", "CPLUS_INCLUDE_PATH", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "ROCM_PATH",
             "FERRY_TEST_SECONDS", "AMD_EMULATOR_SEED"):
    if name in os.environ:
        config.environment[name] = os.environ[name]
config.amd_emulator = {
    "LD_LIBRARY_PATH": f"{build}/amd-emulator", "AMD_EMULATOR_GPUS": "gfx90a", "FERRY_DEVICE": "amd:0"}
config.opencl = {
    "LD_LIBRARY_PATH": f"{build}/opencl/support", "FERRY_DEVICE": "opencl:0", "CL_CONFIG_CPU_VECTORIZER_MODE": "1",
    "OCL_ICD_VENDORS": lit_config.params.get("opencl-vendors", f"{build}/opencl/etc/OpenCL/vendors")}


def compiles(header, *flags):
    command = [compiler, "-std=c++23", "-E", "-xc++", "-", *flags]
    return subprocess.run(command, input=f"#include <{header}>", text=True, capture_output=True).returncode == 0


cuda_root = os.environ.get("CUDA_HOME", "/usr/local/cuda")
features = {
    "libc++": compiles("mdspan", "-stdlib=libc++"),
    "ptxas": os.path.exists(f"{cuda_root}/bin/ptxas"),
    "cuda-runtime": os.path.exists(f"{cuda_root}/bin/nvcc"),
    "older-clang": shutil.which("clang++-14") is not None,
    "mpi": shutil.which("mpiexec.mpich") is not None,
    "openblas": compiles("cblas.h"),
    "pkg-config": shutil.which("pkg-config") is not None,
    "opencl-runtime": os.path.isdir(config.opencl["LD_LIBRARY_PATH"]),
    "build-folder": "build" in lit_config.params,
    "llvm-tools": os.path.exists(f"{tools}/llvm-readelf"),
}
config.available_features.update(name for name, present in features.items() if present)

warnings = "-Wall -Wextra -Werror -DFERRY_HEADER_WARNINGS"
plain = f"{compiler} -std=c++20 {warnings} -I{prefix}/include -I{here}/support -isystem /usr/include/eigen3"
config.cache = f"{output}/cache"  # What the tests of one run share.
shutil.rmtree(config.cache, ignore_errors=True)
# Clang runs about 7% faster with jemalloc and huge pages. The tests' own programs keep the usual allocator.
allocator = "LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=thp:always,metadata_thp:always"
faster = f"env {allocator} {here}/support/with-precompiled-headers {config.cache}"
with_plugin = f"%{{faster}} {plain} -fplugin={prefix}/lib/FerryPlugin.so"
link = f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib -lferry"
config.substitutions += [
    ("%{build-folder}", build),
    ("%{mock-driver}", f"%python {here}/builds/Inputs/mock_driver.py {prefix}/lib/libferry.so %{{libomptarget}}"),
    ("%{libomptarget}", f"{tools}/../lib/libomptarget.so.22.1"),
    ("%{nvcc}", f"{cuda_root}/bin/nvcc -Xcompiler -fPIC"),
    ("%{ptxas}", f"{cuda_root}/bin/ptxas"),
    ("%{cudart}", f"-L{cuda_root}/lib64 -L{cuda_root}/lib -lcudart_static"),
    ("%{cuda}", f"-isystem {cuda_root}/include -L{cuda_root}/lib64 -L{cuda_root}/lib -Wl,-rpath,{cuda_root}/lib64"),
    ("%{python-headers}", f"-isystem {sysconfig.get_path('include')}"),
    ("%{mpi}", "-isystem /usr/include/x86_64-linux-gnu/mpich -lmpich"),
    # For a program whose kernels add nothing to the tests of the GPUs' back ends.
    ("%{cpu}", "-fplugin-arg-ferry-arch=cpu"),
    ("%{on-amd}", " ".join(["env", *map("=".join, config.amd_emulator.items())])),
    ("%{on-opencl}", " ".join(["env", *map("=".join, config.opencl.items())])),
    ("%{validate-spirv}", f"{here}/support/validate-spirv"),
    ("%build", f"{with_plugin} -O2 {link}"),
    ("%compile", f"{with_plugin} -O2 -c"),
    ("%verify", f"{with_plugin} -fsyntax-only -Xclang -verify -Xclang -verify-ignore-unexpected=note"),
    ("%{faster}", faster),
    ("%plain", plain),
    ("%link", link),
    ("%prefix", prefix),
    ("%python", sys.executable),
    ("%root", os.path.dirname(here)),
    ("%run", runner),
]

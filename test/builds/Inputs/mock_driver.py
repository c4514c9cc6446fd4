"""Builds FOLDER/libcuda.so.1, with no libcuda.so beside it. It has each driver function that a LIBRARY names.
With CUDA_HOME=FOLDER, the plugin embeds cubins that are enough for it.

usage: mock_driver.py LIBRARY... FOLDER
"""
import pathlib
import re
import struct
import subprocess
import sys

*libraries, folder = map(pathlib.Path, sys.argv[1:])
source = pathlib.Path(__file__).with_suffix(".cpp")
named = {name.decode() for library in libraries for name in re.findall(rb"(cu[A-Z]\w+)\0", library.read_bytes())}
others = sorted(named - set(re.findall(r"^int (cu\w+)", source.read_text(), re.MULTILINE)))

folder.mkdir(parents=True, exist_ok=True)
(folder / "others.cpp").write_text("".join(f'extern "C" int {name}() {{ return 0; }}\n' for name in others))
subprocess.run(["clang++", "-std=c++20", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", source, folder / "others.cpp",
                "-o", folder / "libcuda.so.1"], check=True)

# The ELF header of a cubin for sm_90.
cubin = struct.pack("<16sHHI24xIH10x", b"\x7fELF\2\1\1\x33\7", 2, 190, 1, 0x400 | 90, 64)
(folder / "cubin").write_bytes(cubin)
(folder / "bin").mkdir(exist_ok=True)
(folder / "bin/ptxas").write_text(f'#!/bin/sh\ncp "{folder.resolve()}/cubin" "$3"\n')
(folder / "bin/ptxas").chmod(0o755)

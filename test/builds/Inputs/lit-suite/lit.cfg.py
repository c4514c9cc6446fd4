"""A user's own lit suite, which finds the installed Ferry through pkg-config."""
import subprocess

import lit.formats


def ferry_flags(kind):
    return subprocess.run(["pkg-config", kind, "ferry"], check=True, text=True, capture_output=True).stdout.strip()


config.name = "my-kernels"
config.test_format = lit.formats.ShTest()
config.suffixes = [".test"]
config.test_exec_root = lit_config.params["output"]
config.environment["FERRY_DEVICE"] = "cpu"
config.substitutions += [
    ("%ferry_cxx", f"clang++-22 -std=c++20 {ferry_flags('--cflags')}"),
    ("%ferry_libs", ferry_flags("--libs")),
]

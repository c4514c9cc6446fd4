"""Runs those tests of execution/ that redefine %{and-spirv} on the OpenCL runtime that the build folder has.

`--param opencl-everywhere` runs the others too, and `--param opencl-vendors=FOLDER` names another runtime.
"""
import os
import pathlib

tests = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
config.rerun = "opencl", f"{tests}/on-opencl/validate-and-run"
lit_config.load_config(config, f"{tests}/lit.cfg.py")

config.environment.update(config.opencl)
config.unsupported = "opencl-runtime" not in config.available_features
config.available_features.update(["opencl", "stand-in"])
if "opencl-everywhere" not in lit_config.params:
    programs = pathlib.Path(config.test_source_root).glob("*/*.*")
    config.excludes = [*config.excludes, *(file.name for file in programs if "%{and-spirv}" not in file.read_text())]

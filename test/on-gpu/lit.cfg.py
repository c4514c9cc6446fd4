"""Runs the tests of execution/ on a GPU. Without one they show as unsupported."""
import os
import re
import subprocess

tests = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
lit_config.load_config(config, f"{tests}/lit.cfg.py")

config.name = "ferry-on-gpu"
config.test_source_root = f"{tests}/execution"
config.test_exec_root += "/on-gpu"
config.environment["FERRY_DEVICE"] = "gpu"
config.environment["LD_LIBRARY_PATH"]="/work/main/build/amd-emulator"

report = subprocess.run("ferry-info", shell=True, env=config.environment, text=True, capture_output=True).stdout
architectures = re.findall(r", (sm_\w+|gfx\w+)\n +ready", report)
config.unsupported = not architectures
if any(name.startswith("sm_") for name in architectures):
    config.available_features.add("nvidia-gpu")

# The default images suit every NVIDIA GPU, and leaving them has the driver compile the PTX.
amd = [name for name in architectures if name.startswith("gfx")]
extra = f" -fplugin-arg-ferry-arch={amd[0]},cpu" if amd else ""
replaced = {"%{cpu}": "", "%run": "timeout -s KILL 40 env"}
if amd:
    replaced["%{and-amd}"] = extra
config.substitutions = [
    (key, replaced.get(key, value) + (extra if key in ("%build", "%compile") else ""))
    for key, value in config.substitutions
]

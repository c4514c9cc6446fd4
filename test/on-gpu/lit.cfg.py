"""Runs the tests of execution/ on a GPU. Without one they show as unsupported, or fail with `--param needs-gpu`."""
import os
import re
import subprocess

tests = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
sanitizes = "compute-sanitizer" in lit_config.params
config.rerun = "gpu", f"{tests}/support/{'under-compute-sanitizer' if sanitizes else 'both-launch-modes'}"
lit_config.load_config(config, f"{tests}/lit.cfg.py")

config.environment["FERRY_DEVICE"] = "gpu"
if sanitizes:
    # These count copies, fork, use signals or traps, load a second libc, or have kernels wait for each other. They do
    # not hold with the tool's library in the process.
    config.excludes = [
        *config.excludes, "arrays_stay_across_files.test", "delayed_signals_come_as_asked.cpp",
        "host_threads_do_not_sway_kernels.cpp", "openmp_is_left_alone.cpp", "rows_stay_on_the_device.cpp",
        "streams.test", "threads_fork_and_exit.cpp", "unseen_accesses_get_the_right_value.cpp"]
drivers_variables = ("ROCR_", "HSA_", "AMD_EMULATOR_", "OCL_ICD_")
config.environment.update(item for item in os.environ.items() if item[0].startswith(drivers_variables))

report = subprocess.run("ferry-info", shell=True, env=config.environment, text=True, capture_output=True).stdout
gpu = re.search(r"(?m)^ +(.*), (sm_\w+|gfx\w+|spirv)\n +ready$", report)
if "needs-gpu" in lit_config.params:
    if not gpu:
        lit_config.fatal(f"there is no GPU to check\n{report}")
    lit_config.note(f"checking {gpu[1]}, {gpu[2]}")

config.unsupported = not gpu
if gpu and gpu[2].startswith("gfx"):
    config.available_features.add("amd-gpu")
    config.amd_architecture = gpu[2]
elif gpu and gpu[2] == "spirv":
    config.available_features.add("opencl")
    config.needs_spirv = True
elif gpu:  # The default images suit every NVIDIA GPU, and leaving them has the driver compile the PTX.
    config.available_features.add("nvidia-gpu")

"""Runs the tests of execution/ on the emulated AMD GPU, which the build folder has."""
import os

tests = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
lit_config.load_config(config, f"{tests}/lit.cfg.py")

config.name = "ferry-on-amd"
config.test_source_root = f"{tests}/execution"
config.test_exec_root += "/on-amd"
config.environment.update(config.amd_emulator)
config.unsupported = "build-folder" not in config.available_features
config.available_features.add("amd-gpu")
# A kernel that never ends would hold the suite for ever.
runner = "timeout -s KILL 120 env"
config.substitutions = [(key, runner if key == "%run" else value) for key, value in config.substitutions]

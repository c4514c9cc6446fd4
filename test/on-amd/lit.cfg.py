"""Runs the tests of execution/ on the emulated AMD GPU, which the build folder has."""
import os

tests = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
config.rerun = "amd", "timeout -s KILL 120 env"  # A kernel that never ends would hold the suite for ever.
lit_config.load_config(config, f"{tests}/lit.cfg.py")

config.environment.update(config.amd_emulator)
config.unsupported = "build-folder" not in config.available_features
config.available_features.update(["amd-gpu", "stand-in"])

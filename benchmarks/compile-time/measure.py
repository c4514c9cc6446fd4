#!/usr/bin/env python3
"""Prints the CPU seconds that compilations take, as the tables of docs/building.md."""
import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import growth

HERE = Path(__file__).resolve().parent


def cost(command: list[str]) -> tuple[float, int]:
    """User and system time, with that of the programs which the command starts, and the peak of memory in MiB."""
    process = subprocess.Popen([*command, "-std=c++20", "-O2", "-c", "-o", os.devnull])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return float(usage.ru_utime + usage.ru_stime), usage.ru_maxrss // 1024


def least_costs(commands: list[list[str]], rounds: int) -> list[tuple[float, int]]:
    """The commands take turns, so that a busy spell falls on all alike."""
    return [min(costs) for costs in zip(*([cost(command) for command in commands] for _ in range(rounds)))]


def least(commands: list[list[str]], rounds: int) -> list[float]:
    return [seconds for seconds, _ in least_costs(commands, rounds)]


def row(*cells: str | float) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def compare(ferry: list[str], rounds: int) -> None:
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    row("program", "serial", "serial, plugin loaded", "ratio", "Ferry", "÷ serial", "with a second parse", "nvcc",
        "Ferry ÷ nvcc")
    row(*["---"] * 9)
    for twin in sorted(HERE.glob("*.cu")):
        source = str(twin.with_suffix(".cpp"))
        commands = [[ferry[0], "-DSERIAL", source], [*ferry, "-DSERIAL", source], [*ferry, source],
                    [*ferry, "-fopenmp-simd", source]]
        serial, loaded, offloaded, reparsed, *cuda = least(commands + ([[nvcc, str(twin)]] if nvcc else []), rounds)
        beside_nvcc: list[str | float] = [cuda[0], offloaded / cuda[0]] if cuda else ["", ""]
        row(twin.stem, serial, loaded, loaded / serial, offloaded, offloaded / serial, reparsed, *beside_nvcc)


def grow(ferry: list[str], rounds: int) -> None:
    row("what grows", "usual size", "usual", "ten times that", "ratio", "usual, MiB", "ten times that, MiB")
    row(*["---"] * 7)
    with tempfile.TemporaryDirectory() as folder:
        for generate, size in growth.KINDS:
            paths = {factor: Path(folder, f"{generate.__name__}{factor}.cpp") for factor in (1, 10)}
            for factor, path in paths.items():
                path.write_text(generate(factor * size))
            usual, large = least_costs([[*ferry, str(path)] for path in paths.values()], rounds)
            row(generate.__name__, str(size), usual[0], large[0], large[0] / usual[0], str(usual[1]), str(large[1]))


def schedule(ferry: list[str], rounds: int) -> None:
    row("loop", "one kernel, `schedule=off`", "default", "ratio", "ten kernels, `schedule=off`", "default", "ratio")
    row(*["---"] * 7)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "loops.cpp")
        for name, launch in growth.SCHEDULED.items():
            cells: list[float] = []
            for count in (1, 10):
                path.write_text(growth.functions_with(launch, count))
                off, on = least([[*ferry, "-fplugin-arg-ferry-schedule=off", str(path)], [*ferry, str(path)]], rounds)
                cells += [off, on, on / off]
            row(name, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where Ferry is installed")
    parser.add_argument("--rounds", type=int, default=5, help="how many runs each figure is the least of")
    parser.add_argument("--only", choices=["programs", "schedules", "growth"])
    options = parser.parse_args()
    ferry = ["clang++-22", f"-fplugin={options.prefix}/lib/FerryPlugin.so", f"-I{options.prefix}/include"]
    for name, table in (("programs", compare), ("schedules", schedule), ("growth", grow)):
        if options.only in (None, name):
            table(ferry, options.rounds)
            print()


if __name__ == "__main__":
    main()

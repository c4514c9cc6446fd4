#!/usr/bin/env python3
"""Prints the CPU time that the borrow checker takes, beside that of the whole compilation at -O0.

Given no files, it generates one function at each of three sizes.
"""
import argparse
import re
import resource
import subprocess
import tempfile
from pathlib import Path

PROLOGUE = """\
#include <ferry/ferry.hpp>
using Vector = std::vector<double>;
bool coin();
double first_of(const Vector& values) { return values[0]; }
void advance(Vector& y) { ferry::offload(y.size(), [&](std::size_t i) { y[i] += 1; }); }
double work(Vector& x, Vector& u, Vector& v, Vector& host, int n) {
  double total = 0;
  const auto gx = ferry::preload(x);
  auto gu = ferry::preload_mut(u);
  const auto gv = ferry::preload_mut(v);
"""

# Each alias lives to the end of the function, so that the state grows with the statements.
TEN_STATEMENTS = """\
  const std::span<double> view@(host);
  const double* pointer@ = coin() ? x.data() : host.data();
  for (int i = 0; i < n; ++i)
    view@[i] += pointer@[i];
  if (total > @)
    std::swap(u, v);
  advance(u);
  total += first_of(x);
  gu.release();
  gu = ferry::preload_mut(u);
"""


def run(command: list[str]) -> tuple[float, str]:
    """Returns the CPU seconds and the standard error."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stderr


def checking_seconds(command: list[str]) -> float:
    """From Clang's report, whose last two columns are the CPU time and the wall time."""
    _, report = run([*command, "-ftime-report"])
    line = next((line for line in report.splitlines() if line.endswith("Borrow check")), None)
    if line is None:
        raise SystemExit("the file has no preload to check")
    return float(re.findall(r"(\d+\.\d+) \(", line)[-2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where Ferry is installed")
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--runs", type=int, default=3, help="the least time of these counts")
    parser.add_argument("--include", type=Path, default=Path("."), help="a folder of the files' own headers")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        files: list[Path] = arguments.files
        for count in () if files else (100, 1000, 10000):
            files.append(Path(scratch, f"{count}-statements.cpp"))
            body = "".join(TEN_STATEMENTS.replace("@", str(k)) for k in range(count // 10))
            files[-1].write_text(PROLOGUE + body + "  return total;\n}\n")

        print("| file | borrow check, ms | compilation, ms | share |\n| --- | --- | --- | --- |")
        for file in files:
            command = ["clang++-22", "-std=c++20", "-O0", f"-fplugin={arguments.prefix}/lib/FerryPlugin.so",
                       f"-I{arguments.prefix}/include", f"-I{arguments.include}", str(file),
                       "-c", "-o", f"{scratch}/out.o"]
            check = min(checking_seconds(command) for _ in range(arguments.runs))
            whole = min(run(command)[0] for _ in range(arguments.runs))
            print(f"| {file.name} | {check * 1000:.1f} | {whole * 1000:.0f} | {check / whole:.1%} |", flush=True)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Puts the output of `ferry-bench --csv` into docs/performance.md and README.md, and draws the chart.

usage: report.py CARD GPU.csv [CPU.csv]
A section whose rows are not in the files stays as it is.
"""
import csv
import pathlib
import re
import statistics
import sys

Times = dict[tuple[str, str], dict[str, float]]

DOCS = pathlib.Path(__file__).resolve().parent.parent / "docs"
PAPER = ["DEL_DOT_VEC_2D", "ENERGY", "FIR", "LTIMES", "MATVEC_3D_STENCIL", "PRESSURE", "VOL3D"]
SUITE = PAPER + ["DAXPY", "GEMM", "TRIAD", "DOT", "REDUCE_SUM", "PI_REDUCE", "SCAN", "MAT_MAT_SHARED", "JACOBI_2D",
                 "HEAT_3D", "HISTOGRAM"]
# The arrays of doubles that go by once, where that is all that a kernel does. A copy has two.
STREAMS = {"DAXPY": 3, "TRIAD": 3, "DOT": 2, "REDUCE_SUM": 1}


def read(path: str) -> Times:
    times: Times = {}
    with open(path, newline="") as file:
        for row in csv.DictReader(file):
            if row["microseconds"] and row["kernel"] != "kernel":
                times.setdefault((row["kernel"], row["size"]), {})[row["variant"]] = float(row["microseconds"])
    return times


class Column:
    """A variant's time at one size, or its ratio to another's."""

    def __init__(self, title: str, size: str, variant: str, baseline: str = "") -> None:
        self.title, self.size, self.variant, self.baseline = title, size, variant, baseline

    def value(self, times: Times, kernel: str, size: str = "") -> float | None:
        row = times.get((kernel, size or self.size), {})
        if self.variant not in row or (self.baseline and self.baseline not in row):
            return None
        return row[self.variant] / row[self.baseline] if self.baseline else row[self.variant]

    def mean(self, times: Times, kernels: list[str]) -> float | None:
        values = [value for kernel in kernels if (value := self.value(times, kernel)) is not None]
        return statistics.geometric_mean(values) if self.baseline and len(values) == len(kernels) else None

    def show(self, value: float | None) -> str:
        return "" if value is None else f"{value:,.{2 if self.baseline and value < 10 else 1}f}"


def table(header: list[str], rows: list[list[str]]) -> str:
    rows = [row for row in rows if any(row[1:])]
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "".join("| " + " | ".join(line) + " |\n" for line in lines) if rows else ""


def suite_table(times: Times, columns: list[Column]) -> str:
    rows = [[kernel] + [c.show(c.value(times, kernel)) for c in columns] for kernel in SUITE]
    for title, kernels in (("**geometric mean of the first seven**", PAPER), ("**geometric mean**", SUITE)):
        rows.append([title] + [c.show(c.mean(times, kernels)) for c in columns])
    return table(["kernel"] + [c.title for c in columns], rows)


def rows_table(times: Times, keys: list[tuple[str, str]], columns: list[Column]) -> str:
    return table([""] + [c.title for c in columns],
                 [[f"{kernel}, {size}"] + [c.show(c.value(times, kernel, size)) for c in columns]
                  for kernel, size in keys])


def beside(size: str, baseline: str, title: str) -> list[Column]:
    return [Column(f"{title}, µs", size, baseline), Column("Ferry, µs", size, "ferry"),
            Column("ratio", size, "ferry", baseline)]


def bandwidth_table(times: Times) -> str:
    copy = times.get(("COPY_ON_DEVICE", "large"), {}).get("cuda")
    rows = [[kernel, f"{arrays * copy / 2 / times[kernel, 'large']['ferry']:.0%}"]
            for kernel, arrays in STREAMS.items() if copy and (kernel, "large") in times]
    return table(["kernel, large", "Ferry's share of a device-to-device copy's bandwidth"], rows)


def plain_loops(times: Times) -> tuple[Times, dict[str, dict[str, str]], dict[tuple[str, str], str]]:
    """Each loop's times by its shape, with the kinds of its experts and its extents.

    The sizes of a plain loop read "square 64x64", and its baselines "expert KIND: TUNING".
    """
    plain: Times = {}
    kinds: dict[str, dict[str, str]] = {}
    extents: dict[tuple[str, str], str] = {}
    for (kernel, size), row in times.items():
        for variant, time in row.items():
            if expert := re.match(r"expert (\w+):", variant):
                loop, (shape, numbers) = kernel.removeprefix("loops/"), size.split()
                plain[loop, shape] = {"expert": time, "ferry": row["ferry"]}
                kinds.setdefault(loop, {})[shape] = expert[1]
                extents[loop, shape] = numbers.replace("x", "×")
    return plain, kinds, extents


def loops_table(times: Times) -> str:
    plain, kinds, extents = plain_loops(times)
    if not plain:
        return ""
    header, means = ["loop", "expert"], ["**geometric mean**", ""]
    rows = {loop: [f"`{loop}`", ", ".join(dict.fromkeys(kind.values()))] for loop, kind in kinds.items()}
    for shape in ("square", "skewed"):
        columns = beside(shape, "expert", "expert")
        header += [f"{shape} size"] + [c.title for c in columns]
        means += [""] + [c.show(c.mean(plain, list(rows))) for c in columns]
        for loop, cells in rows.items():
            cells += [extents.get((loop, shape), "")] + [c.show(c.value(plain, loop)) for c in columns]
    return table(header, [*rows.values(), means])


def steps_table(times: Times) -> str:
    """A row's first variant is its baseline."""
    rows = []
    for (kernel, size), row in times.items():
        if kernel.startswith("steps/") and len(row) > 1:
            baseline, overlapped = next(iter(row)), row.get("overlapped graph")
            rows.append([f"`{kernel.removeprefix('steps/')}`", f"{int(size):,}", baseline, f"{row[baseline]:,.2f}",
                         f"{row['ferry']:,.2f}", f"{row['ferry'] / row[baseline]:.2f}",
                         f"{row['ferry'] / overlapped:.2f}" if overlapped else ""])
    heads = ["program", "size", "baseline", "baseline, µs", "Ferry, µs", "ratio", "over an overlapped graph"]
    return table(heads, rows)


def algorithms_table(times: Times, baseline: str) -> str:
    """The sort with a comparison is another algorithm than the sorts of numbers, and stays out of the mean."""
    kernels = list(dict.fromkeys(kernel for kernel, _ in times if kernel.startswith("algorithms/")))
    header, means = ["algorithm"], ["**geometric mean**, without `sort_by_comparison`"]
    rows = {kernel: [f"`{kernel.removeprefix('algorithms/')}`"] for kernel in kernels}
    for power in (20, 25):
        columns = beside(str(1 << power), baseline, baseline)
        header += [f"2^{power}: {columns[0].title}"] + [c.title for c in columns[1:]]
        averaged = [kernel for kernel in kernels if not kernel.endswith("comparison")]
        means += [c.show(c.mean(times, averaged)) if averaged else "" for c in columns]
        for kernel, cells in rows.items():
            cells += [c.show(c.value(times, kernel)) for c in columns]
    return table(header, [*rows.values(), means])


def pairs_table(times: Times, section: str, own: str) -> str:
    """Each of the section's rows has one variant besides Ferry's."""
    rows = []
    for (kernel, size), row in times.items():
        if kernel.startswith(f"{section}/") and len(row) > 1:
            [baseline] = row.keys() - {"ferry"}
            rows.append([f"`{kernel.split('/')[1]}`", f"{int(size):,}" if size.isdigit() else size.replace("x", "×"),
                         baseline, f"{row[baseline]:,.1f}", f"{row['ferry']:,.1f}",
                         f"{row['ferry'] / row[baseline]:.2f}"])
    return table(["program", "size", "baseline", "baseline, µs", f"{own}, µs", "ratio"], rows)


def ratios(times: Times, size: str, baseline: str, kernels: list[str]) -> dict[str, float]:
    column = Column("", size, "ferry", baseline)
    return {kernel: value for kernel in kernels if (value := column.value(times, kernel)) is not None}


def headline_ratios(times: Times) -> dict[str, dict[str, float]]:
    """The comparisons that the README shows, by their titles."""
    plain, kinds, _ = plain_loops(times)
    algorithms = [kernel for kernel, _ in times if kernel.startswith("algorithms/") and "comparison" not in kernel]
    return {"plain loops, over tuned CUDA and cuBLAS": ratios(plain, "square", "expert", list(kinds)),
            "RAJAPerf kernels, over plain CUDA": ratios(times, "default", "cuda", SUITE),
            "RAJAPerf kernels at large sizes, over plain CUDA": ratios(times, "large", "cuda", SUITE),
            "sorts, scans and filters of 2^25 elements, over CUB": ratios(times, str(1 << 25), "CUB", algorithms)}


def headline_table(card: str, groups: dict[str, dict[str, float]]) -> str:
    if not all(groups.values()):
        return ""
    rows = []
    for title, group in groups.items():
        figures = statistics.geometric_mean(group.values()), min(group.values()), max(group.values())
        rows.append([f"{len(group)} {title}", *(f"{figure:.2f}" for figure in figures)])
    return table([f"on one {card}", "geometric mean", "best", "worst"], rows)


def chart(groups: dict[str, dict[str, float]]) -> str:
    """Draws a panel of bars for each group, side by side."""
    label, unit, line, panel = 150, 170, 18, 440
    height = line * (max(map(len, groups.values())) + 3)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{panel * len(groups)}" height="{height}" '
             'font-family="sans-serif" font-size="12">', '<rect width="100%" height="100%" fill="white"/>']
    for column, (title, group) in enumerate(groups.items()):
        left = column * panel + label
        parts += [f'<text x="{left + unit / 2}" y="18" text-anchor="middle" font-weight="bold">{title}</text>',
                  f'<path d="M{left + unit} {2 * line - 6}V{height - line + 2}" stroke="#888"/>']
        for number, (kernel, ratio) in enumerate(group.items(), 2):
            top, colour = number * line, "#2b7bba" if ratio <= 1 else "#c8553d"
            parts += [f'<text x="{left - 8}" y="{top + 11}" text-anchor="end">{kernel}</text>',
                      f'<rect x="{left}" y="{top}" width="{unit * ratio:.0f}" height="{line - 4}" fill="{colour}"/>',
                      f'<text x="{left + unit * max(ratio, 1) + 5:.0f}" y="{top + 11}">{ratio:.2f}</text>']
    return "\n".join([*parts, "</svg>\n"])


def sections(card: str, gpu: Times, cpu: Times) -> dict[str, str]:
    checks = Column("over `bounds=off`", "default", "ferry", "ferry-bounds-off")
    unfused = Column("ratio with `fuse=off`", "default", "ferry-fuse-off", "cuda")
    totals = [Column("`preload`, µs", "default", "preload-total"),
              Column("plain, ratio", "default", "plain-total", "preload-total"),
              Column("plain with `lazy=off`, ratio", "default", "plain-total-lazy-off", "preload-total"),
              Column("large: `preload`, µs", "large", "preload-total"),
              Column("large: plain, ratio", "large", "plain-total", "preload-total")]
    others = [key for key in gpu if key[0] in ("TINY", "GATHER") or key[1] == "64M"]
    copies = [key for key in gpu if key[0] in ("COPY_IN", "COPY_OUT") and int(key[1]).bit_length() % 5 == 4]
    return {"card": f"The figures are from one {card}, and the CPU device's from a machine with such a card.\n",
            "headline": headline_table(card, headline_ratios(gpu)),
            "default": suite_table(gpu, beside("default", "cuda", "CUDA") + [unfused, checks]),
            "large": suite_table(gpu, beside("large", "cuda", "CUDA")),
            "bandwidth": bandwidth_table(gpu),
            "loops": loops_table(gpu),
            "steps": steps_table(gpu),
            "algorithms": algorithms_table(gpu, "CUB"),
            "cpu-algorithms": algorithms_table(cpu, "TBB"),
            "objects": pairs_table(gpu, "objects", "objects"),
            "inference": pairs_table(gpu, "inference", "Ferry"),
            "others": rows_table(gpu, others, beside("", "cuda", "CUDA") + [checks]),
            "totals": suite_table(gpu, totals),
            "copies": rows_table(gpu, copies, beside("", "cuda", "`cudaMemcpy`")),
            "cpu": suite_table(cpu, beside("default", "openmp", "OpenMP"))}


def fill(path: pathlib.Path, texts: dict[str, str]) -> None:
    """Puts each text between the page's `<!-- name -->` and the next `<!-- end -->`."""
    page = path.read_text(encoding="utf-8")
    for name, text in texts.items():
        if text:
            page = re.sub(rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\1\n{text}\n\2", page, count=1, flags=re.DOTALL)
    path.write_text(page, encoding="utf-8")


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    gpu = read(sys.argv[2])
    texts = sections(sys.argv[1], gpu, read(sys.argv[3]) if len(sys.argv) == 4 else {})
    for path in (DOCS / "performance.md", DOCS.parent / "README.md"):
        fill(path, texts)
    if all((drawn := dict(list(headline_ratios(gpu).items())[:2])).values()):
        (DOCS / "performance.svg").write_text(chart(drawn), encoding="utf-8")


if __name__ == "__main__":
    main()

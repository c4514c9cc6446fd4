#!/usr/bin/env python3
"""Times Ferry beside PyTorch on an NVIDIA GPU: attention, a transformer's token, and a call of a custom operator.

usage: pytorch.py FERRY_BENCH

It prints rows like those of `ferry-bench --csv`. The extension in examples/python must be on PYTHONPATH.
"""
import csv
import importlib
import statistics
import subprocess
import sys
import time
from typing import Any, Callable

torch: Any = importlib.import_module("torch")
operators: Any = importlib.import_module("operators")
functional = torch.nn.functional


def microseconds(work: Callable[[], object], repetitions: int) -> float:
    """The median of seven runs, each of which ends with a wait for the current stream."""
    times = []
    for _ in range(8):
        start = time.perf_counter()
        for _ in range(repetitions):
            work()
        torch.cuda.current_stream().synchronize()
        times.append((time.perf_counter() - start) / repetitions * 1e6)
    return statistics.median(times[1:])


def captured(work: Callable[[], object], repetitions: int = 1) -> Any:
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(repetitions):
            work()
    return graph


def numbers(*shape: int, spread: float = 1) -> Any:
    return torch.randn(*shape, device="cuda", dtype=torch.bfloat16) * spread


def attention(size: str, is_causal: bool) -> float:
    q, k, v = (numbers(1, *map(int, size.split("x"))) for _ in range(3))
    graph = captured(lambda: functional.scaled_dot_product_attention(q, k, v, is_causal=is_causal), 20)
    return microseconds(graph.replay, 1) / 20


def token() -> float:
    """The model of examples/transformer.hpp as a graph, at the middle one of the positions that Ferry goes through."""
    width, hidden, heads, vocabulary, position = 2048, 5632, 16, 32000, 127

    def dense(rows: int, columns: int) -> Any:
        return numbers(rows, columns, spread=columns ** -0.5)

    layers = [(dense(3 * width, width), dense(width, width), dense(2 * hidden, width), dense(width, hidden),
               numbers(2, 1, heads, position + 1, width // heads)) for _ in range(16)]
    embedding, output = numbers(vocabulary, width), dense(vocabulary, width)
    turn = torch.polar(*torch.rand(2, width // heads // 2, device="cuda"))
    chosen = torch.ones(1, dtype=torch.long, device="cuda")

    def step() -> None:
        x = embedding[chosen]
        for qkv, mix, gate_and_up, down, cache in layers:
            parts = functional.linear(functional.rms_norm(x, [width]), qkv).view(3, heads, -1)
            turned = torch.view_as_real(torch.view_as_complex(parts[:2].float().view(2, heads, -1, 2)) * turn)
            parts[:2] = turned.flatten(2)
            cache[:, 0, :, position] = parts[1:]
            mixed = functional.scaled_dot_product_attention(parts[0].view(1, heads, 1, -1), cache[0], cache[1])
            x = torch.addmm(x, mixed.reshape(1, width), mix.T)
            gate, up = functional.linear(functional.rms_norm(x, [width]), gate_and_up).chunk(2, 1)
            x = torch.addmm(x, functional.silu(gate) * up, down.T)
        chosen.copy_(functional.linear(functional.rms_norm(x, [width]), output).argmax(1))

    graph = captured(step)
    return microseconds(lambda: (graph.replay(), chosen.item()), 50)


def print_row(name: str, peer: float, own: float) -> None:
    print(f"{name},PyTorch,{peer:.3f}\n{name},ferry,{own:.3f}", flush=True)


def calls() -> None:
    x, out, weights = (torch.randn(*shape, device="cuda") for shape in [(8, 1024), (8, 1024), (1024,)])
    sides: list[Callable[[], object]] = [lambda: functional.rms_norm(x, [1024], weights, 1e-6),
                                         lambda: operators.rms_norm(x, weights, out)]
    with torch.cuda.stream(torch.cuda.Stream()):
        print_row("inference/call,8x1024", *(microseconds(side, 2000) for side in sides))
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(2_000_000_000)
        print_row("inference/call_beside_busy_stream,8x1024", *(microseconds(side, 2000) for side in sides))
    print_row("inference/call_in_graph,8x1024",
              *(microseconds(captured(side, 100).replay, 10) / 100 for side in sides))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__, file=sys.stderr)
    table = subprocess.check_output([sys.argv[1], "--csv", "^inference/.*(attention|token)"], text=True)
    for row in csv.DictReader(table.splitlines()):
        name, size = row["kernel"], row["size"]
        print_row(f"{name},{size}", token() if "token" in name else attention(size, "causal" in name),
                  float(row["microseconds"]))
    calls()


main()

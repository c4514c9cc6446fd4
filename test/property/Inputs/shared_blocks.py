"""Prints random kernels over pointers into one block, with index lists and accumulations.

Usage: shared_blocks.py SEED COUNT

Each kernel comes with a second body, which lists the accesses of one index. shared_blocks.hpp judges by that.
"""
import random
import sys

OWN = ["i", "s.list[i]", "2 * s.list[i] + 1", "n - 1 - i"]
ANY = OWN + ["i / 3", "i % s.period", "s.other[i]", "s.other[i] + s.list[i]", "0"]
CONDITIONS = ["true", "true", "s.other[i] % 3 != 0", "i > 2", "s.period > 3"]
UPDATES = {"+=": "adds", "-=": "adds", "^=": "flips", "|=": "sets"}


def statement(rng, written, read):
    """Returns a statement's code, and the calls that list its accesses."""
    source = f"s.{read}[{rng.choice(ANY)}]"
    reads = f"log({source}, reads);"
    kind = rng.random()
    if kind < 0.4:
        target = f"s.{written}[{rng.choice(OWN)}]"
        return f"{target} = {source} + i;", f"{reads} log({target}, writes);"
    if kind < 0.7:
        target, (operator, name) = f"s.{written}[{rng.choice(ANY)}]", rng.choice(sorted(UPDATES.items()))
        return f"{target} {operator} {source};", f"{reads} log({target}, {name});"
    if kind < 0.8:
        target = f"s.{written}[{rng.choice(ANY)}]"
        return f"{target} = std::max({target}, {source} + 0U);", f"{reads} log({target}, raises);"
    if kind < 0.9:
        return f"total_{written} += {source};", reads
    test = rng.choice(["<", "<=", ">", ">="])
    return f"if (const Word v = {source} % 8; v {test} best_{written}) best_{written} = v, at_{written} = i;", reads


def kernel(rng):
    code, listing = "", ""
    for written in "pq"[:rng.randint(1, 2)]:
        condition = rng.choice(CONDITIONS)
        does, lists = statement(rng, written, "r")
        code += f"if ({condition}) {{ {does} }} "
        listing += f"if ({condition}) {{ {lists} }} "
    return f"judge(KERNEL({code}), LISTING({listing}));"


def main():
    rng = random.Random(int(sys.argv[1]))
    print('#include "shared_blocks.hpp"\nint main() {')
    print("\n".join(kernel(rng) for _ in range(int(sys.argv[2]))))
    print("return report();\n}")


main()

"""Prints random kernels that only write, and nearly all of their array: `overwriting.py SEED COUNT`."""
import random
import sys

dice = random.Random(int(sys.argv[1]))
pick = dice.choice


def term(names):
    name = pick(names)
    return pick([name, name, name, f"{name} * 3", f"{name} + i", f"{name} % 2", f"{name} / 2", f"({name} & 3)",
                 f"std::min<long>({name}, 2)", f"(signed char)({name} * 50)"])


def condition(names):
    limit = pick(["0", "1", "3", "n", "n - 1", "p", "i", "in[i]"])
    simple = f"{term(names)} {pick(['<', '<=', '>', '>=', '==', '!='])} {limit}"
    return simple if dice.random() < 0.8 else f"({simple} {pick(['&&', '||'])} {condition(names)})"


def counting(counter):
    """A loop whose count outlives it."""
    limit = pick(["3", "p", "i", "in[i]"])
    test = pick([f"{counter} < {limit}", f"{counter} * 3 < {limit}", f"{counter} < {limit} && {condition([counter])}"])
    return f"{pick(['int', 'long', 'unsigned'])} {counter} = 0; while ({test}) ++{counter};"


def statement(names, depth=0):
    roll = dice.random() if depth < 3 else 1
    counter = f"k{depth}"
    if roll < 0.15:
        value = f"v{depth}"
        inner = f"if ({condition([value])}) {statement(names + [value], depth + 1)}"
        return f"{{ const long {value} = {term(names)}; if ({value} > 1000 + p) return; {inner} }}"
    if roll < 0.3:
        return f"{{ {counting(counter)} if ({condition([counter])}) {statement(names + [counter], depth + 1)} }}"
    if roll < 0.4:
        return f"if ({condition(names)}) {{ {statement(names, depth + 1)} }}"
    if roll < 0.5:
        return f"{{ if ({condition(names)}) return; {statement(names, depth + 1)} }}"
    if roll < 0.65:
        leave = pick(["", f"if ({condition(names + [counter])}) {pick(['break', 'continue'])};"])
        body = statement(names + [counter], depth + 1)
        return f"for (int {counter} = 0; {counter} < p; ++{counter}) {{ {leave} {body} }}"
    return pick(["y[i * w] = 1;", "y[i * w] = 1;", "y[i * w + w - 1] = 1;",
                 f"for (int c = 0; c < w && {pick(['true', 'true', condition(['c'])])}; ++c) y[i * w + c] = 1;"])


print('#include "overwriting.hpp"\nint main() {')
for _ in range(int(sys.argv[2])):
    body = " ".join(statement(["i"]) for _ in range(pick([1, 1, 1, 2])))
    print(f"judge([](long i, long n, int p, long w, std::span<const int> in, std::span<int> y) {{ {body} }});")
print("return summarize(); }")

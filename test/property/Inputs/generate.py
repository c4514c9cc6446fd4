"""generate.py SEED KERNELS PROGRAM COMPILER...: writes random kernels, and has judge.hpp try each on many launches."""
import pathlib
import random
import re
import subprocess
import sys

seed, count, program, *compiler = sys.argv[1:]
dice = random.Random(int(seed))
pick = dice.choice
TYPES = ["int", "int", "int", "long", "unsigned", "unsigned long", "short", "signed char", "unsigned char"]


def amount():
    return pick(["1", "2", "3", "4", "7", "p", "p", "q", "n"])


def affine(names):
    if len(names) > 1 and dice.random() < 0.6:
        order = dice.sample(names, len(names))
        total = order[0]
        for name in order[1:]:
            total = f"({total}) * {pick(['p', 'q', 'n', '8'])} + {name}"
    else:
        terms = [pick([name, name, f"{amount()} * {name}"]) for name in names if dice.random() < 0.9]
        total = " + ".join(terms) or "0"
    return pick([total, total, total, f"{total} + {amount()}", f"{total} - {amount()}", f"{amount()} * 9 - ({total})"])


def subscript(names):
    base = affine(names)
    if dice.random() < 0.65:
        return base
    return pick([
        f"({pick(TYPES)})({base})", f"({pick(TYPES)})({base})", f"({base}) / {pick(['2', '3', 'n'])}",
        f"({base}) % {pick(['5', '16', 'n'])}", f"({base}) & {pick(['7', '~1', '5', '6', '~4', 'p'])}",
        f"({base}) >> 1", f"({base}) {pick('^|')} {pick(['1', '4', '6', '5', 'p', 'q', pick(names)])}",
        f"(({base}) << 1) | 1", f"({base}) * {pick(names)}", f"(int)data[({pick(names)}) & 7]",
        f"std::min<long>({base}, {amount()} * 4)", f"std::max<long>({base}, {affine(names)})",
        f"({condition(names)} ? {base} : {affine(names)})", f"std::abs((long)({base}))",
    ])


def condition(names):
    name = pick(names)
    simple = pick([
        f"{name} {pick(['<', '<=', '>', '>=', '==', '!='])} {pick([amount(), '0', pick(names)])}",
        f"{name} % 2 == {pick('01')}", f"(unsigned)({affine(names)}) < y.size()", f"data[{name} & 7] > 2",
        f"{name} != {amount()}",
        f"({name} {pick('+^')} {pick(names)} + {amount()}) {pick(['% 2', '& 1', '% 3', '& 4'])}",
    ])
    return simple if dice.random() < 0.75 else f"({simple} {pick(['&&', '||'])} {condition(names)})"


def loop(counter, names):
    kind, start = pick(TYPES), pick(["0", "0", "1", f"({pick(names)} & 3)", pick(names)])
    return pick([
        f"for ({kind} {counter} = {start}; {counter} < n; {pick([f'++{counter}', f'{counter} += 2'])})",
        f"for (int {counter} = {start}; {counter} <= n; ++{counter})",
        f"for ({kind} {counter} = n; {counter}-- > 0;)",
        f"for ({kind} {counter} = 0; {counter} != n; ++{counter})",
        f"for (int {counter} = n; {counter} >= {pick(['0', '1'])}; {counter} -= {pick('12')})",
    ])


def carried(names):
    """A variable that loops change, used within them and after."""
    inner = names + ["k0"]
    use = pick(["set(y, c, i);", "set(y, c, get(y, c + 1));", statement(names + ["c"], 2)])
    change = pick([
        f"if ({condition(inner)}) {pick(['++c', f'c += {amount()}', '--c'])};",
        f"if ({condition(inner)}) c = {affine(inner)};",
        f"{loop('k1', pick([names, inner]))} {{ {use} c += {amount()}; }}",
        f"for ({pick(TYPES)} k1 = {pick('01')}; k1 < {pick(['n', '3'])}; ++k1) set(y, c++, i);",
    ])
    rounds = pick([loop("k0", names), "for (int k0 = 0; k0 < 3; ++k0)"])
    body = pick([f"{use} {change}", f"{change} {use}", change])
    return f"{{ {pick(TYPES)} c = {affine(names)}; if ({pick(['1', condition(names)])}) {rounds} {{ {body} }} {use} }}"


def statement(names, depth=0):
    if depth == 0 and dice.random() < 0.15:
        return carried(names)
    roll = dice.random()
    if roll < 0.25 and depth < 2:
        return f"if ({condition(names)}) {{ {statement(names, depth + 1)} }}"
    if roll < 0.45 and depth < 2:
        counter = f"k{depth}"
        leave = f"if ({condition(names + [counter])}) {pick(['break', 'continue'])};" if dice.random() < 0.2 else ""
        return f"{loop(counter, names)} {{ {leave} {statement(names + [counter], depth + 1)} }}"
    if roll < 0.5:
        return f"if ({condition(names)}) return; {statement(names, depth + 1)}"
    if roll < 0.55 and depth < 2:
        labels = dice.sample(["case 0:", "case 1:", "case 2:", "case 5:", "default:"], 3)
        first, second = statement(names, depth + 1), statement(names, 2)
        arms = f"{labels[0]} {labels[1]} {first} {pick(['break;', ''])} {labels[2]} {second}"
        return f"switch ({pick(names)}) {{ {arms} }}"
    place = subscript(names)
    source = pick([
        f"get(y, {place})", f"get(x, {subscript(names)})", f"get(x, {place})", f"get(y, {subscript(names)})", "i",
        f"get(y, ({place}) + {amount()})", f"get(y, {amount()})",
    ])
    return f"set(y, {place}, {source} * 3 + 1);"


def kernel():
    names = pick([["i"], ["i"], ["i", "j"]])
    indices = ", ".join(f"{pick(TYPES[:6])} {name}" for name in names)
    body = " ".join(statement(names) for _ in range(pick([1, 1, 2])))
    return len(names), f"[]({indices}, int p, long q, int n, const auto& data, const auto& x, auto& y) {{ {body} }}"


def write(kernels, refused):
    lines = [f"judge<{rank}, {int(line not in refused)}>({code});" for line, (rank, code) in enumerate(kernels, 3)]
    source = "\n".join(['#include "judge.hpp"', "int main() {", *lines, "return summarize(); }"])
    pathlib.Path(f"{program}.cpp").write_text(source)


kernels = [kernel() for _ in range(int(count))]
write(kernels, set())
only_check = ["-fsyntax-only", "-Qunused-arguments", "-ferror-limit=0"]
checked = subprocess.run([*compiler, *only_check, f"{program}.cpp"], text=True, capture_output=True)
errors = re.findall(r"error: .*", checked.stderr)
assert all("[ferry-race]" in error for error in errors) and bool(errors) == bool(checked.returncode), checked.stderr
write(kernels, {int(line) for line in re.findall(r"\.cpp:(\d+):\d+: note: 'set<", checked.stderr)})
subprocess.run([*compiler, f"{program}.cpp", "-o", program], check=True)
sys.exit(subprocess.run([program]).returncode)

"""nests.py SEED KERNELS PROGRAM COMPILER...: writes random loop nests for nests.hpp to judge, and compiles them.

All numbers stay small integers, so that no order of a sum rounds, and results can be compared bit for bit.
"""
import pathlib
import random
import re
import subprocess
import sys

seed, count, program, *compiler = sys.argv[1:]
dice = random.Random(int(seed))
pick = dice.choice


def chance(odds):
    return dice.random() < odds


def loop(k, limit):
    """A loop in which `k` stays from 0 to the limit."""
    kind = pick(["int", "int", "long", "unsigned", "std::size_t"])
    if chance(0.65):
        return f"for ({kind} {k} = 0; {k} < ({kind}){limit}; ++{k})"
    return pick([
        f"for (int {k} = 1; {k} < {limit} - 1; ++{k})", f"for (int {k} = 0; {k} <= {limit}; {k} += {pick('123')})",
        f"for (int {k} = {limit}; {k} >= 1; --{k})", f"for ({kind} {k} = {limit}; {k}-- > 0;)",
        f"for ({kind} {k} = 0; {k} != ({kind}){limit}; ++{k})", f"for (int {k} = i % 7; {k} < {limit}; ++{k})",
        f"for (int {k} = 0; {k} < (std::size_t){limit}; ++{k})",
        f"for ({kind} {k} = 1; {k} + 1 < (long){limit}; ++{k})",
        f"for (int {k} = {pick('01')}; {k} < {limit}; {k} += p + 1)",
        f"for (int {k} = {limit} - 1; {k} >= 0; {k} -= p + 1)",
        f"for (int {k} = list[i]; {k} < {limit} - list[i + 1]; ++{k})",
    ])


def read(k, rows="i"):
    array = pick(["a", "a", "a", "b", "c"])
    place = pick([f"{rows} * n + {k}"] * 5 + [f"{k} * m + {rows}"] * 2 + [k, k, f"{rows} * n + {k} + 1",
                                                                          f"2 * {k} + {rows}"])
    return pick([f"{array}[{place}]"] * 8 + [f"{array}[list[{k}] + {rows}]", f"({k} % 3 ? {array}[{place}] : 1)"])


def term(k, *known):
    first = read(k)
    return pick([first, first, f"{first} * {read(k)}", f"({first} + {pick([*known, '(int)' + k + ' % 4'])})"])


def fold(name, k, new, odd):
    """The declaration of a carried value, a step of it, and a small integer that tells its result."""
    real, whole = pick(["float", "float", "double"]), pick(["int", "long", "unsigned", "short"])
    less = pick(["<", ">", "<=", ">="])
    odd = pick([odd, odd, f"(float)({new})"])
    start = pick(["0", "0", "1", "a[i]"])
    extreme = pick(["0", "-0.0F", "odd[i]", "INFINITY", "-INFINITY"])
    key = pick(["odd[i * n + #]", "a[# * m + i]", "std::abs(b[i * n + #])", "c[list[#] + i]"])
    declared, step, told = pick([
        (f"{real} s = {start};", f"s {pick('++-')}= {new};", "bits(s)"),
        (f"{real} s = {start};", f"s += {new};", "bits(s)"),
        (f"{real} s = {start};", f"s += 0.5 * {new};", "bits(s)"),
        (f"{whole} s = 3;", f"s {pick('+-^|&')}= (int)({new});", "(int)s"),
        ("unsigned s = 3;", f"s *= (unsigned)(int)({new}) | 1;", "(int)s"),
        (f"{whole} s = 0;", f"s = std::{pick(['min', 'max'])}(s, ({whole})(int)({new}));", "(int)s"),
        (f"float s = {extreme};", f"s = std::{pick(['min', 'max'])}(s, {odd});", "bits(s)"),
        (f"float s = {extreme};", f"{{ float v = {odd}; s = s {less} v ? s : v; }}", "bits(s)"),
        (f"float s = {extreme}; int at = -1;", f"if (float v = {odd}; v {less} s) s = v, at = {k};", "(bits(s) + at)"),
        (f"float s = {extreme}; int at = -1;", f"if ((int){k} != i && {odd} {less} s) s = {odd}, at = {k};",
         "(bits(s) + at)"),
        (f"{whole} s = {pick('01')};", f"if ({key.replace('#', k)} {less} {key.replace('#', 's')}) s = {k};", "(int)s"),
        ("float s = 1;", f"s = std::fmax(s, {odd});", "bits(s)"),
        ("int s = -1;", f"if ({new} > 1) s = {k};", "s"),
        ("float s = -1;", f"s = {new};", "bits(s)"),
        ("bool s = false;", pick([f"s |= {new} > 2;", f"if ({new} > 2) s = true;"]), "s"),
        ("bool s = true;", f"s &= {new} < 3;", "s"),
        ("float s[3] = {};", f"for (int d = 0; d < 3; ++d) s[d] += d * {new};", "bits(s[0] + s[1] + 2 * s[2])"),
        # These need their order.
        ("int s = 5, at = 0;", f"at += s * (int)({new}); s = {k} + {pick('01')};", "at"),
        ("int s[4] = {};", f"++s[(int)({new}) & 3];", "(s[1] - s[2])"),
        ("unsigned s = 1;", f"s = s * 3 + (int)({new});", "(int)s"),
        ("int s = 0;", pick([f"if (s < 9) s += (int)({new});", f"s = {new} > 2 ? 0 : s + 1;",
                             f"s = (int)({new}) - s;"]), "s"),
    ])
    step = f"{{ {step} }}"
    if chance(0.2):
        step = f"if ({pick([f'{k} % 3', f'(int){k} != i', read(k) + ' > 0'])}) {{ {step} }}"
    return [text.replace("@", name) for text in (rename(declared), rename(step), rename(told))]


def rename(text):
    return re.sub(r"\b(s|at)\b", r"\1@", text)


def place(k):
    """Where an index writes in its own part of `y`, not always in a different place for each round."""
    return "i * pitch + " + pick([k] * 7 + [f"{k} + 1", f"2 * {k}", f"{k} * p", f"{k} / 2", f"n + q - {k}", "0"])


def row_pass(number, known):
    k, parts, before, results = f"k{number}", [], [], []
    for part in range(pick([0, 1, 1, 1, 2])):
        declared, step, told = fold(f"{number}{part}", k, term(k, *known), f"odd[i * n + {k}]")
        before.append(declared), parts.append(step), results.append(told)
    if not parts or chance(0.3):
        own = place(k)
        source = pick([term(k, *known), f"y[{own}] + {read(k)}", f"y[{place(k)}] + 1"])
        parts.insert(0, pick([f"y[{own}] = {source};"] * 4 + [f"if ({read(k)} > 0) y[{own}] = {source};"]))
    if chance(0.08):
        parts.append(f"most = std::{pick(['min', 'max'])}(most, odd[i * n + {k}] * 0);")
    if chance(0.12):
        parts.append(pick([f"z[i * 8 + 7] += (int){read(k)};", f"total += (int){read(k)};", f"++bins[list[{k}]];",
                           f"if ({read(k)} > 2) z[i * 8 + 7] ^= {k};", f"if ({read(k)} > 2 && {k} > 40) break;",
                           f"if ({read(k)} > 1) z[i * 8 + 7] = {k};",
                           f"if (c[i * n + {k}] > z[i * 8 + 7]) z[i * 8 + 7] = c[i * n + {k}], z[i * 8 + 6] = {k};"]))
    code = f"{loop(k, pick(['n'] * 5 + ['q']))} {{ {' '.join(parts)} }}"
    if chance(0.15):
        code = pick([f"if (i % 3) {code}", f"if (p) {code}",
                     f"for (int t = 0; t < {pick(['p', 'i % 3'])}; ++t) {code}"])
    return " ".join([*before, code]), results


def rows():
    code, known, results = [], [], []
    for number in range(pick([1, 1, 2, 3])):
        if chance(0.15):
            code.append(pick(["y[i * pitch + 1] = 2;", "z[i * 8 + 7] *= 2;", "z[i * 8 + 6] = (int)y[i * pitch + 2];",
                              "total += c[i];", "most = std::max(most, odd[i]);"]))
        if chance(0.1):
            code.append(pick(["std::copy_n(&a[i * n], n, &y[i * pitch]);",
                              "std::memcpy(&y[i * pitch], &a[i * n], n + p);",
                              "z[i * 8 + 6] = std::max_element(&odd[i * n], &odd[i * n] + n) - &odd[i * n];"]))
        text, told = row_pass(number, known)
        code.append(text)
        results += told
        known += [f"{result} % 3" for result in told]
    return 1, " ".join(code + [f"z[i * 8 + {number}] = {result};" for number, result in enumerate(results)])


def passes():
    """Several loops over one row."""
    header, own = loop("k", "n"), pick(["i * pitch + k"] * 3 + ["k * m + i", "i * pitch + 2 * k"])
    row = pick(["a[i * n + k]", "a[i * n + k]", "b[i * n + k]", "c[k * m + i]", "a[list[k] + i]"])
    code, told = [], "1"
    for number in range(pick([2, 3])):
        declared, step, result = fold(str(number), "k", pick([row, f"({row} + {told} % 3)", f"y[{own}]"]),
                                      "odd[i * n + k]")
        store = pick(["", f"y[{own}] = {row} + {told} % 3;", f"y[{own}] += {pick(['c[k]', row])};"])
        again = pick([header] * 5 + [loop("k", pick("nq"))])
        code.append(f"{declared} {again} {{ {store} {step} }} z[i * 8 + {number}] = {result};")
        told = result
    return 1, " ".join(code)


def triangle():
    """A loop over `j` whose length follows the index. An array with `q` rows has room for it."""
    kind = pick(["int", "int", "unsigned", "long"])
    return pick([f"for ({kind} j = i + {pick('01p')}; j < ({kind})q; ++j)",
                 "if (m <= q) for (int j = 0; j <= i; ++j)", "for (int j = 0; j < q - i; ++j)"])


def nest():
    own = "i * pitch + " + pick(["j * n + k", "j * n + k", "k * q + j", "j * p + k", "k", "j"])
    new = pick([term("k"), f"a[j * n + k] + {read('k')}"])
    step = pick([f"y[{own}] = {new};", f"y[{own}] += {new};",
                 f"y[{own}] = {new}; most = std::max<float>(most, odd[i + j + k]);"])
    before = pick(["", "", f"{loop('k', 'n')} y[i * pitch + k] = 1;"])
    outer = pick([loop("j", "q")] * 3 + [triangle(), f"for (int t = 0; t < p; ++t) {loop('j', 'q')}"])
    if chance(0.5):
        after = pick(["", "", f"{outer} {loop('k', 'n')} {{ {step} }}"])
        declared, step, told = fold("", "k", new, "odd[j * n + k + i]")
        return 1, f"{declared} {outer} {loop('k', 'n')} {{ {step} }} {after} z[i * 8] = {told};"
    return 1, f"{before} {outer} {loop('k', 'n')} {{ {step} }}"


def product():
    left = pick(["a[i * n + k]", "a[k * m + i]", "c[i * n + k]", "a[k]"])
    right = pick(["b[k * q + j]", "a[j * n + k]", "b[j * n + k]"])
    new = pick([f"{left} * {right}", f"({left} + {right})", f"({left} - a[i]) * {right}", f"{left} * {right} * c[k]"])
    declared, step, told = fold("", "k", new, "odd[i * n + k] * odd[k * q + j]")
    own = pick(["i * pitch + j", "i * pitch + j", "j * m + i"])
    code = f"{declared} {loop('k', 'n')} {{ {step} }} y[{own}] = {told} % 1000 + {pick(['0', 'a[j]', f'y[{own}]'])};"
    if chance(0.25):
        code = f"y[{own}] *= 2; {loop('k', 'n')} y[{own}] += {new};"
    code = pick([code] * 4 + [f"if (j <= i) {{ {code} }}"])
    columns = pick(["for (int j = 0; j < q; ++j)", triangle()])
    if chance(0.2):
        return 1, f"{columns} y[{own}] {pick(['= 0', '*= 2'])}; {loop('k', 'n')} {columns} y[{own}] += {new};"
    return pick([(2, code), (1, f"{columns} {{ {code} }}")])


def pairs():
    declared, step, told = fold("", "k", pick(["(a[k] - a[i]) * b[k]", "c[2 * k] * a[i]"]), "odd[k] * odd[i]")
    return 1, f"{declared} {loop('k', 'n')} {{ {step} }} z[i * 8] = {told};"


def flat():
    return pick([
        (2, "y[j * m + i] = a[j * m + i] + a[j * m + i + 1] + a[(j + 1) * m + i];" + pick(["",
                                                                                           "total += c[j * m + i];"])),
        (2, pick(["++bins[list[i * q + j]];", "bins[list[j]] += c[i];", "std::atomic_ref(bins[c[i * q + j] & 7])--;"])),
        (2, pick(["y[j] += a[i * q + j];", "if (c[i] > 0) y[q - j] -= a[j * m + i];", "z[j % 8] ^= c[i * q + j] + i;",
                  "y[i] += a[i * q + j];", "std::atomic_ref(z[i]) += j;"])),
        (1, f"{loop('k', 'n')} {pick(['y[k] += a[i * n + k] * c[i];', 'y[list[i] + k] += a[i * n + k];'])}"),
        (2, "y[j * m + i] = a[j]; most = std::max(most, " + pick(["odd[i * q + j]);", "std::abs(odd[i * q + j]));"])),
        (1, pick(["bins[list[i]] |= 1 << i % 30;", "y[list[i]] += a[i];", "total += c[list[i]];"])),
    ])


makers = [rows, passes, product, nest, flat, rows, pairs, product, passes, rows]
lines = []
for number in range(int(count)):
    rank, body = makers[number % len(makers)]()
    lines.append(f"judge<{rank}>([](int i, {'int j, ' * (rank - 1)}PARAMETERS) {{ {body} }});")
pathlib.Path(f"{program}.cpp").write_text("\n".join(['#include "nests.hpp"', "int main() {", *lines, "}"]))
subprocess.run([*compiler, f"{program}.cpp", "-o", program], check=True)

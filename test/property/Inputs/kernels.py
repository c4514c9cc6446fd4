"""Prints a program of random kernels, each of which must give what the host gives: `kernels.py SEED COUNT`.

They are meant for the devices' back ends, so they mix narrow and wide integers with branches that threads take apart.
"""
import random
import sys

generator = random.Random(int(sys.argv[1]))
pick = generator.choice
TYPES = [f"std::{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def variable():
    return f"v{generator.randrange(4)}"


def expression(depth):
    """Has the type U64, and is defined for all values."""
    if depth <= 0:
        constant = pick([1, 3, 8, 16, 24, 255, 0xFF00, generator.getrandbits(32), generator.getrandbits(64)])
        return pick([variable(), variable(), f"U64{{{constant}U}}", "same", f"table[{variable()} % 16]",
                     f"local[{variable()} % 5]"])
    narrow = pick(TYPES)
    a, b = (f"{narrow}({expression(depth - less)})" for less in (1, pick([1, 2])))
    real = pick(["float", "double", "_Float16"])
    result = pick([
        f"U64({a}) {pick('+-*&|^')} U64({b})",
        f"U64({a}) {pick('+-*&|^')} U64({b})",
        f"{a} >> {pick([1, 7, f'({b} & 7)'])}",
        f"std::uint16_t(std::int16_t({a}) >> 8) + unsigned({b})",
        f"U64({a}) << {pick([8, 16, 24, 33])}",
        f"std::{pick(['min', 'max'])}({a}, {b})",
        f"{a} {pick(['<', '<=', '==', '!='])} {b} ? {expression(depth - 1)} : {expression(0)}",
        f"{a} {pick('/%')} {pick([3, 10, f'(({b} & 63) + 1)'])}",
        f"std::{pick(['popcount', 'countl_zero', 'countr_zero'])}(unsigned({a}))",
        f"int({real}({real}(std::int8_t({a})) {pick('+-*')} {real}({b} & 7)))",
        f"(static_cast<unsigned __int128>({a}) * U64({b})) >> 64",
    ])
    return f"U64({pick([narrow, narrow, 'U64'])}({result}))"


def condition():
    return pick([f"{expression(1)} % {pick([2, 3, 5])} == 0", f"(same & {pick([1, 2, 4])}) != 0",
                 f"{variable()} < {variable()}"])


def statement(depth, in_loop):
    def block(loops=in_loop):
        return " ".join(statement(depth - 1, loops) for _ in range(generator.randint(1, 2)))

    def update():
        return f"{variable()} {pick(['+=', '^='])} {expression(generator.randint(0, 3))};"

    return update() if depth == 0 else pick([
        update,
        lambda: f"local[{variable()} % 5] += {expression(1)};",
        lambda: f"{variable()} += table.at({variable()} % 64 < same % 16 ? 1 : 3);",
        lambda: f"if ({condition()}) {{ {block()} }} else {{ {block()} }}",
        lambda: f"if ({condition()}) {pick(['break', 'continue']) if in_loop else 'return ' + variable()};",
        lambda: f"for (U64 left = {expression(1)} % 4; left != 0; --left) {{ {block(True)} }}",
        lambda: f"switch ({variable()} % 5) {{ case 0: {block()} case 1: {update()} break; case 3: {block()} }}",
    ])()


print('#include "kernels.hpp"')
count = int(sys.argv[2])
for number in range(count):
    variables = ", ".join(f"v{k} = x * {generator.getrandbits(64) | 1}U >> {k}" for k in range(4))
    body = "\n  ".join(statement(3, False) for _ in range(5))
    print(f"U64 f{number}(U64 x, U64 same, const std::vector<U64>& table) {{\n  U64 local[5] = {{}}, {variables};")
    print(f"  {body}\n  return v0 + 3 * v1 + 5 * v2 + 7 * v3 + local[x % 5];\n}}")
print("int main() {", *(f"  {pick(['alone', 'alone', 'in_teams'])}<f{number}>({number});" for number in range(count)),
      "}", sep="\n")

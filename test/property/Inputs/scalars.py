"""Prints random host programs that pass reductions' results to launches: `scalars.py SEED COUNT`.

Every number stays small, and every sum is exact, so a program gives the same bits as its serial run.
"""
import random
import sys

VARIABLES = ["a", "b", "c", "f", "g", "h.member", "h.narrow", "*h.heap", "h.list[step % 3]", "global"]
TYPES = {"f": "float", "g": "float", "h.narrow": "float"}


class Program:
    def __init__(self, rng):
        self.rng = rng

    def variable(self):
        return self.rng.choice(VARIABLES)

    def expression(self, depth, extra=None):
        rng = self.rng
        if depth == 0:
            return rng.choice([self.variable()] * 6 + [extra or "0.75", extra or "1.5f", "(step * 0.125)", "h.x[3]"])
        x, y = self.expression(depth - 1, extra), self.expression(rng.randrange(depth), extra)
        return rng.choice([f"({x} * 0.5f + {y} * 0.25f)", f"(({x} - {y}) / 2)", f"std::sqrt(std::abs({x}))",
                           f"({x} / (1 + std::abs({y})))", f"(-({x}))", f"float({x})", f"(({x}) * ({y}) / 4096)"])

    def statement(self, depth):
        rng, v, w = self.rng, self.variable(), self.variable()
        kind = TYPES.get(v, "double")
        simple = [f"{v} = sum<O, {kind}>(h.x);", f"{v} = {self.expression(1, 'sum<O, double>(h.x)')};",
                  f"{v} = 0; add_to<O>(h.x, {v});", f"{v} = 1; add_to<O>(h.x, {v}); add_to<O>(h.y, {v}); {v} /= 4;",
                  f"raise_to<O>(h.x, {v});", f"{v} = bounded({self.expression(rng.randrange(4))});",
                  f"{v} = bounded({self.expression(1)});", f"{{ const auto old = {v}; {v} = {w}; {w} = old; }}",
                  f"mix<O>(h.x, {self.expression(rng.randrange(3))});", f"mix_by_reference<O>(h.y, {v});",
                  f"mix_two<O>(h.x, h.y, {v}, {w});", f"{v} = weighted<O>(h.y, {w});",
                  "mix<O>(h.x, sum<O, double>(h.y) / 3);"]
        if rng.random() < 0.06:
            return rng.choice([f"h.note({v});", f"h.x[5] = bounded({v});", "empty_devices();", "ferry::wait();"])
        if depth == 0 or rng.random() < 0.8:
            return rng.choice(simple)
        inner = self.block(depth - 1, 3)
        return rng.choice([f"if (step % {rng.randrange(2, 5)} == 0) {inner} else {self.block(depth - 1, 2)}",
                           f"if ({v} < {w}) {inner}", f"for (int k = 0; k < step % 3; ++k) {inner}",
                           f"if (step % 7 == 6) h.note({self.expression(1)});"])

    def block(self, depth, most):
        return "{ " + " ".join(self.statement(depth) for _ in range(self.rng.randint(1, most))) + " }"


def main():
    rng, count = random.Random(int(sys.argv[1])), int(sys.argv[2])
    print('#include "scalars.hpp"')
    for number in range(count):
        print(f"template <bool O> void program{number}(Host& h) {{")
        print("  double a = 1, b = 2, c = 3;\n  float f = 4, g = 5;")
        print(f"  for (int step = 0; step < h.steps; ++step) {Program(rng).block(2, 9)}")
        print("  for (const double last : {a, b, c, double(f), double(g)})\n    h.note(last);\n}")
    print("int main(int count, char**) {\n  is_long_run = count > 1;")
    for number in range(count):
        print(f"  REQUIRE(outcome_of(program{number}<true>) == outcome_of(program{number}<false>));")
    print("}")


main()

"""Prints random host programs that mix launches with host actions: `host_programs.py SEED COUNT [staging | files]`.

A file that stages data is guarded in another way, so only one that is asked to does. With `files`, the output is to be
compiled three times, with -DPART=0, 1 and 2, and the last time without the plugin.
"""
import random
import sys

VECTORS = ["h.a", "h.b", "h.c"]
ARRAYS = VECTORS + ["global<O>"]
STAGES = "staging" in sys.argv
HAS_PARTS = "files" in sys.argv
WITHOUT_PLUGIN = 2


class Program:
    def __init__(self, rng, name):
        self.rng = rng
        self.name = name
        self.helpers = []
        self.part = 0

    def view(self, array):
        return f"h.window({array})" if self.rng.random() < 0.3 else f"Words({array})"

    def launch(self, x, y):
        kernel = self.rng.choice(["mix_in", "mix_in", "derive", "odd_only", "gather"])
        if kernel != "gather" and self.rng.random() < 0.2:
            return f"{{ Words w = {y}; h.template launch<{kernel}>(w, w, 0); }}"
        return f"h.template launch<{kernel}>({x}, {y}, {int(self.rng.random() < 0.15)});"

    def action(self):
        x, y = map(self.view, self.rng.sample(ARRAYS, 2))
        u, v = self.rng.sample(VECTORS, 2)
        if self.part != WITHOUT_PLUGIN and self.rng.random() < 0.4:
            return self.launch(x, y)
        on_host = [
            f"h.note({u}[h.below({u}.size())]);",
            f"{{ Word* p = h.below(2) ? {u}.data() : {v}.data(); p[3] = h.hash; }}",
            f"h.sweep({x}, {self.rng.choice([1, 1, 3, 1100])});",
            f"h.chase({x});",
            f"h.backwards({x});",
            f"h.rows({x});",
            f"std::ranges::fill({x}, {self.rng.choice(['0', 'h.hash'])});",
            f"{{ Words x = {x}, y = {y}; std::memcpy(y.data(), x.data(), std::min(x.size_bytes(), y.size_bytes())); }}",
            f"h.note(std::memcmp({u}.data(), {v}.data(), 16) < 0);",
            f"std::ranges::sort({x});",
            f"std::swap({u}, {v});",
            f"{u}.resize(4 + h.below(6000), 9);",
            f"{u} = std::vector<Word>({u}.size(), h.hash);",
            f"{u} = {v};",
        ]
        return self.rng.choice(on_host if self.part == WITHOUT_PLUGIN else on_host + [
            f"{{ Word sum = 1; h.reduce({x}, sum); h.note(sum); }}",
            f"h.reduce({u}, {v}[2]);",
            f"h.on_stack({y});",
            f"h.on_heap({y});",
            f"h.by_library({x});",
            f"h.by_thread({x});",
            f"h.side_by_side({x}, {y});",
            f"h.on_new_array({y});",
            f"h.logged({x}, {y});",
            f"std::cout << {u}[0] << ' ' << {v}[1] << std::endl;",
            *[f"h.staged_input({x}, {y});"] * STAGES,
        ])

    def helper(self, depth, leaving):
        """Adds a function, and returns a call of it."""
        caller, self.part = self.part, self.rng.randrange(3) if HAS_PARTS else 0
        body = self.block(depth + 1, self.rng.choice([leaving, "return;"]))
        name = f"{self.name}_{len(self.helpers)}"
        self.helpers.append((name, self.part, body))
        self.part = caller
        return self.rng.choice([f"{name}(h);", f"std::function{{&{name}}}(h);"][:1 + HAS_PARTS])

    def block(self, depth, leaving):
        lines = []
        for _ in range(self.rng.randint(2, 5)):
            kind = self.rng.random() if depth < 2 else 1
            if kind < 0.15:
                lines.append(f"for (int k = h.below(4); k >= 0; --k) {self.block(depth + 1, leaving)}")
            elif kind < 0.22:
                lines.append(f"if (h.below(2)) {self.block(depth + 1, leaving)}")
            elif kind < 0.29:
                body = self.block(depth + 1, "throw std::out_of_range(\"\");")
                lines.append(f"try {body} catch (const std::out_of_range&) {{ {self.action()} }}")
            elif kind < 0.4 or (HAS_PARTS and 0.6 < kind < 0.8):
                lines.append(self.helper(depth, leaving))
            elif kind < 0.46:  # A destructor that runs also while an exception passes.
                guard = f"const AtScopeEnd guard{{[&] {{ {self.action()} }}}};"
                lines.append(f"{{ {guard} {self.block(depth + 1, leaving)} }}")
            elif kind < 0.6 and STAGES:
                array = self.rng.choice(ARRAYS)
                size = "capacity" if array in VECTORS else "size"
                lines.append(f"h.staged({array}.data(), {array}.{size}(), [&] {self.block(depth + 1, leaving)});")
            else:
                lines.append(self.action())
            if self.rng.random() < 0.1:
                lines.append(f"if (h.below(4) == 0) {leaving}")
        return "{\n" + "\n".join(lines) + "\n}"

    def functions(self):
        body = f"{{ for (int step = 0; step < 6; ++step) {self.block(0, 'return;')} }}"
        return self.helpers + [(self.name, 0, body)]


def define(functions, offloads):
    print(f"namespace {'offloaded' if offloads else 'serial'} {{\nconstexpr bool O = {int(offloads)};")
    for name, part, body in functions:
        head = f"[[gnu::noinline]] void {name}(Host<O>& h)"
        print(f"{head};\n#if PART == {part if offloads else WITHOUT_PLUGIN * HAS_PARTS}\n{head} {body}\n#endif")
    print("}")


def main():
    rng, count = random.Random(int(sys.argv[1])), int(sys.argv[2])
    print('#include "host_actions.hpp"\n#include <functional>')
    functions = [each for number in range(count) for each in Program(rng, f"program{number}").functions()]
    define(functions, True)
    # The serial copies only supply the right answers, and optimising them would nearly double the test's time.
    print("#pragma clang optimize off")
    define(functions, False)
    print("#pragma clang optimize on\n#if PART == 0")
    print("int main() {\nint agreeing = 0;")
    for number in range(count):
        print(f"agreeing += agree<offloaded::program{number}, serial::program{number}>({number});")
    print(f'std::printf("%d of {count} agree\\n", agreeing);\nreturn agreeing != {count};\n}}\n#endif')


main()

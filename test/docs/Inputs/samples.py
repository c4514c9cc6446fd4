"""Gathers the manual's `cpp` blocks into sources for samples_run.test.

usage: samples.py ROOT FOLDER

A block with `main` is a whole program. Any other is the body of a function. The script writes:
  valid.cpp         a program that runs the sample which its argument names
  names             those names, such as guide.md:13
  refused-TAG.cpp   the samples that have a comment such as `// error: ferry-race`, for Clang's -verify
  whole-*.cpp       each whole program by itself
"""
import pathlib
import re
import sys

HEADERS = ["ferry/ferry.hpp", "algorithm", "array", "atomic", "cassert", "cstdint", "cstdio", "cstdlib", "functional",
           "map", "span", "string_view", "vector"]
INCLUDE = re.compile(r"^#include <(.*)>$", re.MULTILINE)
ERROR = re.compile(r"// error: (ferry-[\w-]+)$", re.MULTILINE)


class Sample:
    def __init__(self, number, page, line, code):
        self.name = f"{page.name}:{line}"
        self.function = f"sample_{number}"
        self.code = code
        self.is_whole = "int main()" in code
        self.tags = ERROR.findall(code)
        self.is_refused = bool(self.tags)
        # Messages should name the page's line, but -verify does not follow #line.
        self.place = f"// {self.name}\n" if self.is_refused else f'#line {line} "{page}"\n'

    def definition(self):
        """Returns code that defines `self.function`, which returns 0 if the sample succeeds."""
        code = self.place + ERROR.sub(r"// expected-error {{[\1]}}", INCLUDE.sub("", self.code))
        if not self.is_whole:
            return f"int {self.function}() {{\n{code}return 0;\n}}\n"
        code = code.replace("int main()", f"int {self.function}()")
        if "struct ferry::" in code:  # A specialisation must be at global scope.
            return code
        return f"namespace {self.function}_names {{\n{code}}}\nusing {self.function}_names::{self.function};\n"


def find_samples(root):
    samples = []
    for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]:
        text = page.read_text()
        for block in re.finditer(r"```cpp\n(.*?)```", text, re.DOTALL):
            samples.append(Sample(len(samples), page, text.count("\n", 0, block.start(1)) + 1, block[1]))
    return samples


def source(samples):
    headers = dict.fromkeys(HEADERS + [header for sample in samples for header in INCLUDE.findall(sample.code)])
    return "".join([f"#include <{header}>\n" for header in headers] + [sample.definition() for sample in samples])


def main_function(samples):
    cases = "".join(f'  if (name == "{sample.name}") return {sample.function}();\n' for sample in samples)
    return f"int main(int, char** argv) {{\n  const std::string_view name = argv[1];\n{cases}  return 1;\n}}\n"


root, folder = map(pathlib.Path, sys.argv[1:])
everything = find_samples(root)
valid = [sample for sample in everything if not sample.is_refused]
refused = [sample for sample in everything if sample.is_refused]
assert valid and refused, "the samples were not found"

(folder / "valid.cpp").write_text(source(valid) + main_function(valid))
(folder / "names").write_text("".join(f"{sample.name}\n" for sample in valid))
# Each tag has a file, since an error in the host's code keeps the kernels from being compiled.
for tag in {sample.tags[0] for sample in refused}:
    (folder / f"refused-{tag}.cpp").write_text(source([sample for sample in refused if sample.tags[0] == tag]))
for sample in valid:
    if sample.is_whole:
        assert "#include <ferry/" in sample.code, f"{sample.name} does not include Ferry"
        (folder / f"whole-{sample.function}.cpp").write_text(sample.place + sample.code)

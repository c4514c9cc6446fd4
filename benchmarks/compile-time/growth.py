"""Programs that grow in one way each. A function takes the size, and returns the source."""
from collections.abc import Callable

HEAD = "#include <ferry/ferry.hpp>\nusing Array = std::vector<double>;\n"


def launch(body: str, before: str = "") -> str:
    return (f"{HEAD}{before}\nvoid run(const Array& x, Array& y, const std::vector<int>& at, int n) {{\n"
            f"  ferry::offload(n, [&](int i) {{\n{body}\n}});\n}}\n")


def arithmetic(size: int) -> str:
    steps = "\n".join(f"a = a * b + {k}.5; b = b * {k}.25 - a;" for k in range(size // 2))
    return launch(f"double a = x[i], b = y[i];\n{steps}\ny[i] = a + b;")


def reads(size: int) -> str:
    steps = "\n".join(f"a += x[i + {k} * n] * {k}.5;" for k in range(size))
    return launch(f"double a = 0;\n{steps}\ny[i] = a;")


def writes(size: int) -> str:
    return launch("\n".join(f"y[{k} * n + i] = x[i] * {k}.5;" for k in range(size)))


def gathers(size: int) -> str:
    steps = "\n".join(f"a += x[at[i] + {k}];" for k in range(size))
    return launch(f"double a = 0;\n{steps}\ny[i] = a;")


def branches(size: int) -> str:
    steps = "\n".join(f"if (a > {k}.5) a = a / x[i] + {k};" for k in range(size))
    return launch(f"double a = y[i];\n{steps}\ny[i] = a;")


def calls(size: int) -> str:
    chain = "\n".join(f"inline double f{k + 1}(const Array& x, int i) {{ return f{k}(x, i) * x[i] + {k}; }}"
                      for k in range(size))
    return launch(f"y[i] = f{size}(x, i);", f"inline double f0(const Array&, int) {{ return 1; }}\n{chain}")


def reactions(size: int) -> str:
    """Each moves an amount between two of many species, which lie in rows of the arrays."""
    def row(k: int) -> str:
        return f"[{k % (size // 20)} * n + i]"
    return launch("\n".join(f"{{ double r = {k}.5 * x{row(k)} * x{row(k // 3)}; y{row(k)} -= r; y{row(k // 7)} += r; }}"
                            for k in range(size)))


def bins(size: int) -> str:
    return (f"{HEAD}using Bins = std::array<int, {size}>;\nvoid run(const std::vector<int>& at, Bins& counts) {{\n"
            "ferry::offload(at.size(), [&](int i, ferry::Sum<Bins> sum) { ++sum[at[i]]; }, counts);\n}\n")


def kernels(size: int) -> str:
    launches = "\n".join(f"ferry::offload(n, [&](int i) {{ y[i] += x[i] * {k}.5; }});" for k in range(size))
    return f"{HEAD}void run(const Array& x, Array& y, int n) {{\n{launches}\n}}\n"


def steps(size: int) -> str:
    """Launches in one function, with host code between them."""
    launches = "\n".join(f"{{ Array x(n, {k}); ferry::offload(n, [&](int i) {{ y[i] += x[i]; }}); sum += y[{k}]; }}"
                         for k in range(size))
    return f"{HEAD}double run(Array& y, int n) {{\ndouble sum = 0;\n{launches}\nreturn sum;\n}}\n"


# Each with a size that is usual in large programs.
KINDS: list[tuple[Callable[[int], str], int]] = [
    (arithmetic, 500), (reads, 50), (writes, 50), (gathers, 50), (branches, 50), (calls, 90), (reactions, 200),
    (bins, 400), (kernels, 10), (steps, 30)]

ROW = "for (int j = 0; j < m; ++j)"
SCHEDULED = {
    "no inner loop": "n, [&](int i) { y[i] += 2 * x[i]; }",
    "stencil": f"n, [&](int i) {{ {ROW} y[i * m + j] = x[i * m + j] + x[i * m + j + 1] + x[i * m + j + m]; }}",
    "histogram": "n, [&](int i) { y[at[i]] += x[i]; }",
    "row sum": f"n, [&](int i) {{ {ROW} y[i] += x[i * m + j]; }}",
    "softmax": f"""n, [&](int i) {{
        float most = -1e30F, sum = 0;
        {ROW} most = std::fmax(most, x[i * m + j]);
        {ROW} sum += std::exp(x[i * m + j] - most);
        {ROW} y[i * m + j] = std::exp(x[i * m + j] - most) / sum; }}""",
    "product": f"ferry::Shape{{n, n}}, [&](int i, int k) {{ {ROW} y[i * n + k] += x[i * m + j] * x[j * n + k]; }}",
}


def functions_with(launch: str, count: int) -> str:
    """A source with that many functions, each of which makes the launch."""
    parameters = "const std::vector<float>& x, std::vector<float>& y, const std::vector<int>& at, int n, int m"
    functions = [f"void run{k}({parameters}) {{ ferry::offload({launch}); }}" for k in range(count)]
    return "\n".join(["#include <cmath>", HEAD, *functions])

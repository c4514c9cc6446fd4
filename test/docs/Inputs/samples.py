import pathlib
import re
import subprocess
import sys

root, program, *command = sys.argv[1:]
pages = [pathlib.Path(root, "README.md"), *sorted(pathlib.Path(root, "docs").glob("*.md"))]
samples = [(page, code) for page in pages for code in re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)]
assert samples, "no sample was found"
for page, code in samples:
    print(page.name, flush=True)
    pathlib.Path(f"{program}.cpp").write_text(code)
    subprocess.run([*command, f"{program}.cpp", "-o", program], check=True)
    subprocess.run([program], check=True)

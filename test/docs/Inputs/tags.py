import pathlib
import re
import sys

table, manual = (pathlib.Path(path).read_text() for path in sys.argv[1:])
defined = set(re.findall(r'^FERRY_ERROR\(\s*\w+,\s*"([\w-]+)"', table, re.MULTILINE))
listed = set(re.findall(r"^\| `ferry-([\w-]+)`", manual, re.MULTILINE))
assert defined, "the table was not understood"
assert defined == listed, f"not in the manual: {defined - listed}; not in the table: {listed - defined}"

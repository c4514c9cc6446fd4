"""Counts each opcode in one entry of the PTX on standard input."""
import collections
import re
import sys

entry = sys.stdin.read().split(f".entry {sys.argv[1]}(")[1].split("\n}")[0]
opcodes = re.findall(r"^\t(?:@!?%p\d+ )?([a-z][\w.]+)", entry, re.MULTILINE)
for opcode, count in sorted(collections.Counter(opcodes).items()):
    print(opcode, count)

#!/usr/bin/env python3
"""A mapper for `gleaner mapreduce`: prints each word with a count of 1."""

import sys

empty_lines = 0
for line in sys.stdin.buffer:
    words = line.split()
    empty_lines += not words
    sys.stdout.buffer.writelines(word + b"\t1\n" for word in words)
print(f"reporter:counter:Text,Empty lines,{empty_lines}", file=sys.stderr)

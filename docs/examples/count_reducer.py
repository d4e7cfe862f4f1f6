#!/usr/bin/env python3
"""A reducer or combiner for `gleaner mapreduce`: adds up the counts of each word, whose lines arrive together."""

import sys
from itertools import groupby

pairs = (line.split(b"\t") for line in sys.stdin.buffer)
for word, group in groupby(pairs, key=lambda pair: pair[0]):
    sys.stdout.buffer.write(b"%b\t%d\n" % (word, sum(int(count) for _, count in group)))

"""Runs pip for another platform. The first argument is that platform's markers, as JSON.

pip's --platform chooses wheels, but conditions such as `sys_platform == "win32"` are still
tested against this machine, which would leave out packages that the other one needs.
"""

import json
import runpy
import sys

from pip._vendor.packaging import markers

target = {**markers.default_environment(), **json.loads(sys.argv.pop(1))}
markers.default_environment = target.copy
runpy.run_module("pip", run_name="__main__")

#!/usr/bin/env python3
"""Installed as `dctile`: becomes the real command, which lies inside the package.

Only there does it find the libraries that a wheel bundles, wherever the package is installed.
Importing the package would load NumPy, which takes longer than coding a picture.
"""

import os
import sys
from importlib.machinery import PathFinder

package = PathFinder.find_spec("dctile")
if not package or not package.origin:
    sys.exit(f"dctile: {sys.executable} cannot find the dctile package, which holds the command")
os.execv(os.path.join(os.path.dirname(package.origin), "_command"), sys.argv)

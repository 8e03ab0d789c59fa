"""A step of the build: `dependencies`, or the one that the argument names. See docs/builds.md."""

import os
import sys

sys.path.append(os.path.dirname(__file__))

if __name__ == "__main__":  # the processes that compile may import this file too
    from _installer.main import main

    main()

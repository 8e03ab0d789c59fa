"""A build step (docs/build-contract.md): `dependencies`, or the one that the argument names."""

import os
import sys

sys.path.append(os.path.dirname(__file__))

if __name__ == "__main__":  # the processes that compile may import this file too
    from _installer.main import main

    main()

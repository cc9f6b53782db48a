"""Install the taggers that the benchmarks compare with, and matplotlib for their charts.

PECOS needs NumPy 1, so it gets an environment of its own, in benchmarks/.pecos. The others go into this Python's
environment. fastText is built from its source, with a C++ compiler.
"""

import argparse
import subprocess
import sys

from peers.running import PECOS_ENVIRONMENT, PECOS_PYTHON

_INSTALL = "-m", "pip", "install", "--quiet"
_STEPS = {
    "matplotlib": [[sys.executable, *_INSTALL, "matplotlib>=3.8.4"]],
    "fastText": [[sys.executable, *_INSTALL, "fasttext==0.9.3"]],
    "Omikuji": [[sys.executable, *_INSTALL, "omikuji==0.5.2"]],
    "napkinXC": [[sys.executable, *_INSTALL, "napkinxc==0.7.2"]],
    "PECOS": [
        [sys.executable, "-m", "venv", PECOS_ENVIRONMENT],
        [PECOS_PYTHON, *_INSTALL, "numpy<2", "scipy<1.14", "scikit-learn"],
        [PECOS_PYTHON, *_INSTALL, "--no-deps", "libpecos==1.2.8"],  # its linear model needs none of PyTorch
    ],
}


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    failed = []
    for name, steps in _STEPS.items():
        print(f"installing {name}", flush=True)
        if any(subprocess.run(step).returncode for step in steps):
            failed.append(name)
    print(f"{', '.join(failed)} could not be installed, and will be skipped" if failed else "all are installed")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())

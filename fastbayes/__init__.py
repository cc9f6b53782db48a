"""Bayesian classifiers for large, sparse, multi-label data."""

import os
from threading import RLock
from typing import Any

import lazy_loader

from fastbayes._support.migrations.old_modules import install_old_modules

__version__ = "0.3.0"

# `__init__.pyi` lists the public names. Each is imported on first use, so that a job loads only what it needs.
_import_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Two threads that enter NumPy's circular imports at different modules can each be handed a half-built one.
# Each process has its own lock, as a fork may copy one that is held.
_import_locks: dict[int, RLock] = {}


def __getattr__(name: str) -> Any:
    with _import_locks.setdefault(os.getpid(), RLock()):
        return _import_public(name)


install_old_modules()

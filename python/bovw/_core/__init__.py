"""The compiled core: the best module that this CPU can run, with a submodule per stage."""

import os
import sys
from importlib import import_module

from joblib import cpu_count

_baseline = import_module("._baseline", __name__)

LEVELS = ("baseline", "avx2", "avx512")[: 1 + _baseline.runtime.count_higher_levels()]
LEVEL = os.environ.get("BOVW_SIMD", "").lower() or LEVELS[-1]
if LEVEL not in LEVELS:
    raise ImportError(f"BOVW_SIMD is {LEVEL!r}, but this CPU runs only: {', '.join(LEVELS)}")

_module = import_module(f"._{LEVEL}", __name__)
_module.runtime.set_usable_cpus(cpu_count())
for _name, _stage in vars(_module).items():
    if not _name.startswith("_"):
        globals()[_name] = sys.modules[f"{__name__}.{_name}"] = _stage

"""Each kernel of the core again, in float64 NumPy, written from its equation and not for speed.

There is a module per stage, such as ``bovw.reference.coding``. None imports the rest of bovw.
"""

from importlib import import_module
from pkgutil import iter_modules

__all__ = [module.name for module in iter_modules(__path__)]

for _name in __all__:
    import_module(f".{_name}", __name__)

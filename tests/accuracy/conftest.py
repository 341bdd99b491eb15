import sys
from pathlib import Path

# bench/ is part of the repository, not of the installed package.
sys.path.append(str(Path(__file__).parents[2]))

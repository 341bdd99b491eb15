import sys

from bovw.cli import main

sys.exit(main())

import sys

from fastbayes.cli import main

sys.exit(main())

import sys

from thermal_depth.cli import main

sys.exit(main())

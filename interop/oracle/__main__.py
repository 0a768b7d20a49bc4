"""`python -m interop.oracle RELEASE...` fetches the bundles that are missing, and prints their paths."""

import sys

from .bundles import bundle

try:
    for release in sys.argv[1:]:
        print(bundle(release))
except RuntimeError as error:
    sys.exit(f"error: {error}")

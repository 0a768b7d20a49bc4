"""`python -m interop.servers` installs the servers that are missing, and prints where they are."""

import sys

from .install import hadoop_jars, minio_program

try:
    print(minio_program())
    print(hadoop_jars())
except RuntimeError as error:
    sys.exit(f"error: {error}")

import os
from pathlib import Path

CACHE = Path(os.environ.get("WEFT_TEST_BUILD", "build")) / "CMakeCache.txt"

# Python cannot load a sanitized library, and the headers are the same in every build.
if CACHE.exists() and "WEFT_SANITIZE:STRING=\n" not in CACHE.read_text():
    collect_ignore = ["test_headers.py", "test_peers.py"]

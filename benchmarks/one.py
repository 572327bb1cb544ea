"""Times one library on one workload, and prints `[seconds to warm up, steps a second]`."""

import importlib
import json
import sys

if __name__ == "__main__":
    library, work, steps = sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3])
    module = importlib.import_module("benchmarks.ours" if library == "composer" else "benchmarks.peers")
    print(json.dumps(getattr(module, f"time_{library}")(work, steps)))

"""Time `import tinygrad_lr` beside `import numpy`, as whole processes.

python examples/benchmarks/importing.py
"""

import subprocess
import sys
from functools import partial

from timing import medians

jobs = {
    module: partial(subprocess.run, [sys.executable, "-c", f"import {module}"], check=True)
    for module in ("numpy", "tinygrad_lr")
}
numpy, ours = medians(jobs, turns=25).values()
print(f"numpy {numpy * 1e3:.0f} ms, tinygrad_lr {ours * 1e3:.0f} ms: {ours / numpy:.2f}x")

"""xpl beside its baselines and peers. `python -m benchmarks --help` says how to run it."""

import os

# Before numpy loads: everything that is measured gets one thread.
for _variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
    os.environ[_variable] = "1"

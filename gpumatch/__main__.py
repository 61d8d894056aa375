"""The `gpumatch` program."""

import gc
import os


def run() -> None:
    # Imports make many objects and little garbage. Collecting among them takes a tenth of a short run.
    gc.set_threshold(100_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin
    from gpumatch.cli import main

    try:
        main()
    finally:
        gc.freeze()  # or the interpreter collects once more on its way out


if __name__ == "__main__":
    run()

"""The names and arguments that CuPy shares with NumPy, which the stand-in is held to.

`python -m tests.gpu.cupy_interface` lists them anew, where the real package is installed. It needs no GPU.
"""

import inspect
import re
from pathlib import Path

import numpy as np

LIST = Path(__file__).with_suffix(".txt")
AT_TYPES = {"int32", "int64", "uint32", "uint64", "float32", "float64"}
"""What `ufunc.at` takes, by CuPy's own error messages."""
UFUNC_METHODS = {
    "at": {"add", "minimum", "maximum", "bitwise_and", "bitwise_or", "bitwise_xor"},
    "reduce": {"add", "multiply", "minimum", "maximum"},
    "accumulate": {"add", "multiply"},
    "reduceat": {"add"},
}


def listed():
    """Return the parameters of each function and method. One that starts with a star takes any number."""
    return {name: parameters for name, *parameters in map(str.split, LIST.read_text().splitlines())}


def installed():
    """Return the same from the real package."""
    import cupy

    found = {}
    for prefix, theirs, ours in (("", cupy, np), ("ndarray.", cupy.ndarray, np.ndarray)):
        for name in sorted(set(dir(theirs)) & set(dir(ours))):
            function = getattr(theirs, name)
            if name.startswith("_") or not callable(function) or isinstance(function, type):
                continue
            if isinstance(function, cupy.ufunc):
                found[name] = ["*inputs", "out", "dtype", "casting"]
            elif function is not getattr(ours, name) and (parameters := _parameters(function)) is not None:
                found[prefix + name] = parameters
    return found


def _parameters(function):
    if inspect.isfunction(function):
        parameters = inspect.signature(function).parameters.values()
        return ["*" * (one.kind == one.VAR_POSITIONAL) + one.name for one in parameters if one.kind != one.VAR_KEYWORD]
    # A compiled function has its signature in the first line of its documentation.
    signature = re.match(r"[\w.]+\((.*)\)", function.__doc__ or "")
    return signature and re.findall(r"(\*?\w+)(?:=[^,]*)?(?:,|$)", signature[1])


if __name__ == "__main__":
    LIST.write_text("".join(f"{' '.join([name, *parameters])}\n" for name, parameters in installed().items()))

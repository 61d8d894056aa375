"""List the kernels that `standardize` launches, in order, so that a first run can compile them on several cores.

python -m scripts.list_kernels
"""

from unittest.mock import patch

from gpumatch import standardize
from gpumatch.cluster.parity import DESCRIPTORS
from gpumatch.compute.compiling import describe_launch
from gpumatch.merchants.pipeline import KERNELS
from gpumatch_kernels.cpu import loader


def launched_kernels() -> list[str]:
    """Return a line for each kernel and each set of types that it is launched with."""
    with patch.object(loader, "_entry", wraps=loader._entry) as entry:
        standardize(DESCRIPTORS, device="cpu")
    return list(dict.fromkeys(describe_launch(*call.args) for call in entry.call_args_list))


if __name__ == "__main__":
    KERNELS.write_text("\n".join(launched_kernels()) + "\n")

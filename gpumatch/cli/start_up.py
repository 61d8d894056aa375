"""Where pandas is installed, Arrow's first array imports it, which is a fifth of a short run. No command needs that."""

import sys
from importlib.util import find_spec


class _WithoutPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def spare_pandas() -> None:
    """Arrow looks once, and again only when it is asked for a pandas object."""
    import pyarrow as pa

    if not find_spec("cudf"):  # it hands pandas objects to Arrow
        sys.meta_path.insert(0, finder := _WithoutPandas())
        pa.array([])
        sys.meta_path.remove(finder)

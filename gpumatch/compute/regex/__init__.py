"""Regular expressions over columns of text: on cuDF where there is one, and else on Arrow."""

from gpumatch.compute.regex.strings import ArrowStrings, Strings
from gpumatch.compute.text import Text


def strings_on(text: Text) -> Strings:
    """Return the text as a column that patterns can run on. Without cuDF, a GPU's text comes to the host."""
    if text.device.has("cudf"):
        from gpumatch.compute.regex.cudf_strings import CudfStrings

        return CudfStrings.of(text)
    return ArrowStrings.of(text)

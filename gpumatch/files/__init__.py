"""The one reader and writer of tables that every command uses."""

from gpumatch.files.amounts import parse_amounts
from gpumatch.files.arrow import ParquetPiece
from gpumatch.files.columns import CellError, side_by_side
from gpumatch.files.formulas import guard_formulas, unguard_formulas
from gpumatch.files.inputs import Inputs, open_inputs
from gpumatch.files.options import ReadOptions
from gpumatch.files.output import Output, Part
from gpumatch.files.piece import Piece
from gpumatch.files.targets import open_output

__all__ = [
    "CellError",
    "Inputs",
    "Output",
    "ParquetPiece",
    "Part",
    "Piece",
    "ReadOptions",
    "guard_formulas",
    "open_inputs",
    "open_output",
    "parse_amounts",
    "side_by_side",
    "unguard_formulas",
]

"""What standardized transactions reveal. analysis.py is the map, and most definitions are the SQL files in data/."""

from importlib.util import find_spec

from gpumatch.errors import missing_extra

if not all(map(find_spec, ["duckdb", "iso18245", "jinja2"])):
    raise missing_extra("report", "a report")

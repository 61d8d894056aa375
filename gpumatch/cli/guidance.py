"""The options that guide how merchants are found."""

from typing import Any

from gpumatch.cli.options import option_group


def _guidance(**values: Any) -> Any:
    from gpumatch.jobs.resolving import Guidance

    return Guidance(**values)


guidance_options = option_group(
    "guidance",
    _guidance,
    rules={"metavar": "FILE", "multiple": True, "help": "Manual rules, or a marked review file. May be repeated."},
    merchant_list={"metavar": "FILE", "help": "Your own merchants, which win over the built-in brands."},
    list_only={"is_flag": True, "help": "Answer 'unknown' for every merchant that is not in --merchant-list."},
    words={"metavar": "DIR", "help": "A folder of word lists that add to the built-in ones."},
    catalog={"metavar": "PATH", "help": "Keep merchants, ids and rulings here between runs."},
)

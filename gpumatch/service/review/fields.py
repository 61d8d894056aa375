"""What every change to the log is made of: the texts that a request may hold, and the transaction that it runs in."""

from dataclasses import dataclass
from typing import Annotated

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, StringConstraints

from gpumatch.catalog.decisions import Desk
from gpumatch.errors import InputError
from gpumatch.jobs.places_directory import Directory
from gpumatch.merchants.rules.log import Entry
from gpumatch.merchants.settings import Settings
from gpumatch.service.profiles import Profile, read_profile

# PostgreSQL can store no NUL.
Key = Annotated[str, StringConstraints(min_length=1, max_length=4000, pattern=r"^[^\x00]*$")]
Line = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Change:
    """One person's request, within a transaction of `Catalog.writing`."""

    desk: Desk
    directory: Directory
    settings: Settings

    @property
    def connection(self) -> sa.Connection:
        return self.desk.connection

    def profile(self, id_: str, kind: str | None = None) -> Profile:
        """Return a profile that the request names. A merge of it since the person looked is a conflict."""
        self.desk.check([("merge", id_)])
        profile = read_profile(self.connection, id_, self.settings)
        if profile is None or kind not in (None, profile["kind"]):
            raise InputError(f"there is no {kind or 'profile'} {id_!r}")
        return profile


def confirming(profile: Profile) -> list[Entry]:
    """Return the entry that makes a profile permanent, if a lookup left it temporary."""
    return [Entry("confirm", "", profile["id"])] if profile["is_temporary"] else []

"""The splits that `apart` rules come to, where both sides are in one merchant."""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.catalog import stored
from gpumatch.catalog.decisions import NewMerchants
from gpumatch.catalog.merchants import possible_members
from gpumatch.catalog.rulings import Overlay, Ruling, Rulings
from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.partitions import Parts, Runner, concatenate, split
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING
from gpumatch.merchants.rules.matching import name_ids
from gpumatch.merchants.rules.mentions import Mention, stayer_and_leaver
from gpumatch.merchants.rules.rule import Rule


class Parting:
    def __init__(self, new: NewMerchants) -> None:
        self._new = new
        self._rest: dict[str, pa.Table] = {}
        """For each merchant, the answers that have not left it."""

    def load(self, runner: Runner, answers: Parts[pa.Table], overlay: Overlay, ids: Collection[str]) -> None:
        """Gather some merchants' answers from a run and the catalog, in one pass however many rules there are."""
        wanted = pa.array(ids, STRING)
        of_run = runner.gather(runner.map(_of_merchants, answers, overlay, wanted))
        known = _of_merchants(possible_members(self._new.connection, ids), overlay, wanted)
        members = stored.distinct(concatenate([of_run, known]), "descriptor")
        owners = StringIndex(wanted).find(members["merchant_id"])
        self._rest = dict(zip(wanted.to_pylist(), split(members, lambda _: owners, len(ids)), strict=True))

    def part(self, rule: Rule, merchant_id: str, left: Mention, right: Mention) -> list[Ruling]:
        """The side leaves that would leave without a catalog: a cleaned name, or else a single descriptor."""
        members, (stayer, leaver) = self._rest[merchant_id], stayer_and_leaver(rule, left, right)
        if not leaver.name:
            raise rule.error(f"{rule} cannot hold: a ruling has merged them; undo that first")
        if leaver.name_id != stayer.name_id:
            leaves = to_numpy(pc.equal(name_ids(members["words"]), leaver.name_id))
        else:
            descriptor = max(left.descriptor or "", right.descriptor or "", key=len)
            leaves = to_numpy(pc.equal(members["descriptor"], descriptor))
            if left.descriptor == right.descriptor or leaves.all():
                raise rule.error(f"{rule} cannot hold: they are one name")
        if not leaves.any():
            return []  # an earlier rule of this run has parted them
        rulings = self._new.vacate(members) if leaves.all() else self._new.split(members, leaves)
        head = rulings[0]
        outcome = Rulings(names={head.merchant_id: members["merchant_name"][0].as_py(), head.other_id: head.text})
        for ruling in rulings:
            outcome.add(ruling)
        self._rest[merchant_id] = outcome.overlay()(members.filter(~leaves))
        return rulings

    def remainders(self) -> dict[str, Mention]:
        """What each id means to the run's other rules. A larger part that left has taken the id along."""
        firsts = {id_: row for id_, rest in self._rest.items() for row in rest[:1].to_pylist()}
        moved = {id_: row for id_, row in firsts.items() if row["merchant_id"] != id_}
        return {id_: Mention(row["merchant_id"], row["merchant_name"], True) for id_, row in moved.items()}


def _of_merchants(answers: pa.Table, overlay: Overlay, ids: pa.Array) -> pa.Table:
    return overlay(answers).filter(pc.field("merchant_id").isin(ids) & (pc.field("descriptor") != ""))

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gpumatch.compute.partitions import Runner
from gpumatch.jobs.places.resolving import Job, resolve_files

EXAMPLES = Path(__file__).parents[2] / "examples" / "places"

BAKERY = {"name": "Luna Bakery", "address": "48 West Oak Street", "city": "Austin", "phone": "512-555-0177"}
GARAGE = {"name": "Hobart Motor Works", "address": "7100 Quarry Road", "city": "Dayton", "phone": "937-555-0104"}
DENTIST = {"name": "Zephyr Dental", "address": "15 Harbor Lane", "city": "Salem", "phone": "503-555-0161"}


def table(rows):
    return pa.Table.from_struct_array(pa.array(rows))


def groups(links, by="id"):
    """The ids in each place, as a set of strings such as "1 2"."""
    members = {}
    for link in links.to_pylist():
        members.setdefault(link["place_id"], []).append(str(link[by]))
    return {" ".join(sorted(ids)) for ids in members.values()}


def origins(place, field):
    return [(entry["id"], entry["rule"]) for entry in place["provenance"] if field in entry["fields"]]


@dataclass
class Workplace:
    folder: Path
    catalog: str | None

    @property
    def output(self):
        return self.folder / "out"

    @property
    def other(self):
        return str(self.folder / "other")

    def run(self, *paths, runner=None, options=None, **sources):
        """Each source is a dict from ids to records."""
        for source, records in sources.items():
            paths += (self.folder / f"{source}.parquet",)
            pq.write_table(table([{"id": id_, **record} for id_, record in records.items()]), paths[-1])
        job = Job(list(map(str, paths)), **{"output": str(self.output), "catalog": self.catalog, **(options or {})})
        return resolve_files(runner or Runner(), job)

    def read(self, name):
        return pq.read_table(self.output / f"{name}.parquet")

    def groups(self):
        return groups(self.read("links"))

    def rows(self):
        return {tuple(map(int, group.split())) for group in groups(self.read("links"), "row")}

    def place_of(self, id_):
        (link,) = (link for link in self.read("links").to_pylist() if link["id"] == id_)
        (place,) = (place for place in self.read("places").to_pylist() if place["place_id"] == link["place_id"])
        return place

    def files(self):
        return {path.name: path.read_bytes() for path in self.output.iterdir() if path.is_file()}

    def rule(self, header, *lines):
        path = self.folder / "rulings.csv"
        path.write_text("\n".join([header, *lines, ""]))
        return {"rulings": [str(path)]}

    def rule_pairs(self, *lines):
        return self.rule("left_source,left_id,right_source,right_id,decision", *lines)

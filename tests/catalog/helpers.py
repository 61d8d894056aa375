from typing import NamedTuple

from gpumatch.catalog.decisions import Desk
from gpumatch.catalog.run import CatalogRun
from gpumatch.compute.columns import to_arrow
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.merchants.rows.counting import as_counts, count_descriptors
from gpumatch.merchants.rules.applying import Rule

LUNA = ["SQ *LUNARIA BAKERY", "LUNARIA BAKERY 0042", "LUNARIA BAKERY #7"]
ZORBA, QUILL, WALMART = "ZORBATIC PLUMBING", "QUILLFEATHER BOOKS", "WM SUPERCENTER #4521"
JANUARY = [*LUNA, ZORBA, QUILL, WALMART, "CASH ADVANCE FEE"]


class Result(NamedTuple):
    run: CatalogRun
    rows: dict

    def column(self, name):
        return {descriptor: row[name] for descriptor, row in self.rows.items()}

    @property
    def ids(self):
        return self.column("merchant_id")

    @property
    def names(self):
        return self.column("merchant_name")


def counts_of(descriptors):
    return Parts([count_descriptors([as_counts(to_arrow(descriptors))])])


def run(catalog, descriptors, *rules, runner=None, meanwhile=lambda: None, **options):
    """Each rule is an action, a text and a merchant. `meanwhile` is called once, when the output would be written."""
    runner, job = runner or Runner(), CatalogRun(catalog, rules=[Rule(*rule) for rule in rules], **options)
    with job:
        answers = runner.gather(job.resolve(runner, counts_of(descriptors)))
        meanwhile()
        while not job.switch():
            answers = runner.gather(job.resolve(runner, counts_of(descriptors)))
    return Result(job, {row["descriptor"]: row for row in answers.to_pylist()})


def decide(catalog, action, *arguments, who="tester", seen=None):
    with catalog.writing() as connection:
        return getattr(Desk(connection, who, seen), action)(*arguments)


def ask(catalog, function, *arguments):
    with catalog.reading() as connection:
        return function(connection, *arguments)

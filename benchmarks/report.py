"""The report: how well it finds subscriptions, and what it costs beside standardizing.

    python -m benchmarks.report [DATA] [--accounts N] [--rows N --distinct N] [--page PATH]

DATA is a folder with cards/birmingham.parquet. Timing runs only with --rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.generate import generate
from benchmarks.harness import GPUMATCH, Row, argument_parser, publish, run
from gpumatch import insights, standardize
from gpumatch.files import side_by_side

START, DAYS = date(2022, 1, 1), 1096
FEED_GAP = (2023, 9)
FIELDS = ("account", "kind", "date", "descriptor", "mcc", "amount")
Charge = tuple[int, float]
"""Days from the start, and an amount."""


@dataclass(frozen=True)
class Seller:
    descriptor: str
    """Each # becomes a digit."""
    mcc: int
    price: float
    period: str = "monthly"
    varies: bool = False


PLANS = [
    Seller("NETFLIX.COM 866-579-7172", 4899, 15.49),
    Seller("PAYPAL *SPOTIFY 402935####", 5815, 10.99),
    Seller("AMAZON PRIME*##K##Z", 5968, 14.99),
    Seller("PLANET FITNESS ####", 7997, 24.99),
    Seller("ADOBE *CREATIVE CLOUD", 5734, 54.99),
    Seller("DROPBOX*##X###", 5734, 119.88, "yearly"),
    Seller("GEICO *AUTO", 6300, 310.00, "quarterly"),
    Seller("HELLOFRESH", 5499, 69.93, "weekly"),
    Seller("NYTIMES*SUBSCRIPTION", 5968, 17.00, "every 4 weeks"),
    Seller("DUKE ENERGY PAYMENT", 4900, 120.00, varies=True),
]
PERIOD_DAYS = {"weekly": 7, "every 4 weeks": 28}
PERIOD_MONTHS = {"monthly": 1, "quarterly": 3, "yearly": 12}
HABITS = [
    (Seller("SQ *BLUE DOOR BARBERS", 7230, 28.00), 30, 6),
    (Seller("TST* LUNA NOODLE BAR", 5812, 16.50), 7, 2.5),
    (Seller("SQ *HARBOR CAR WASH", 7542, 12.00), 14, 4),
    (Seller("STARBUCKS STORE 0#2##", 5814, 5.45), 4, 3),
    (Seller("KROGER #4##", 5411, 85.00, varies=True), 7, 0.4),
    (Seller("COSTCO WHSE #0###", 5300, 190.00, varies=True), 30, 5),
]
"""Each with the mean and the standard deviation of the days between visits."""
SHOPS = [
    Seller("AMZN MKTP US*##R##T", 5942, 30),
    Seller("WAL-MART #1###", 5411, 45),
    Seller("SHELL OIL 5744####", 5541, 40),
    Seller("MCDONALD'S F1###", 5814, 11),
    Seller("TARGET 000####", 5310, 50),
    Seller("UBER *TRIP", 4121, 19),
    Seller("THE HOME DEPOT #0###", 5200, 75),
    Seller("PAYPAL *OAKLEAFPRINTS", 5999, 35),
    Seller("DELTA AIR 006#######", 3058, 320),
]


def generate_accounts(accounts: int, seed: int = 0) -> tuple[pa.Table, set[tuple[str, str, str]]]:
    """Three years of standardized transactions, and the account, merchant id and period of each subscription."""
    rng, planted = Random(seed), []
    rows: list[tuple[object, ...]] = []
    for account in map(str, range(accounts)):
        kind, silent_from = rng.choice(["debit", "credit"]), rng.choice([DAYS] * 4 + [rng.randrange(400, DAYS)])
        for seller, charges in _purchases(rng, kind):
            days = [(START + timedelta(day), amount) for day, amount in charges if 0 <= day < silent_from]
            seen = [(day, round(amount, 2)) for day, amount in days if (day.year, day.month) != FEED_GAP]
            if seller in PLANS and len(seen) >= 3:
                planted.append((account, len(rows), seller.period))
            for day, amount in seen:
                descriptor = "".join(str(rng.randrange(10)) if mark == "#" else mark for mark in seller.descriptor)
                rows.append((account, kind, day, descriptor, seller.mcc, amount))
    table = pa.table(list(map(list, zip(*rows, strict=True))), FIELDS)
    table = side_by_side(table, standardize(table["descriptor"], mcc=table["mcc"]).drop_columns("descriptor"))
    return table, {(account, table["merchant_id"][row].as_py(), period) for account, row, period in planted}


def _purchases(rng: Random, kind: str) -> Iterator[tuple[Seller, list[Charge]]]:
    for plan in rng.sample(PLANS, rng.randint(1, 4)):
        yield plan, list(_subscription(rng, plan))
    for habit, gap, spread in rng.sample(HABITS, 3):
        day, visits = rng.randrange(DAYS), []
        for _ in range(rng.randint(5, 40)):
            day += max(1, round(rng.gauss(gap, spread)))
            visits.append((day, habit.price * (rng.lognormvariate(0, 0.35) if habit.varies else 1)))
        yield habit, visits
    means = rng.lognormvariate(0, 0.6)
    for shop in SHOPS:
        liking = means ** (shop.price > 40) * (1.8 if (shop.price > 40) == (kind == "credit") else 1)
        amounts = [
            shop.price * rng.lognormvariate(0, 0.6)
            for _ in range(int(rng.expovariate(1) * liking * 80 / shop.price**0.5))
        ]
        # Shelf prices repeat, also a subscription's price at the same brand. One purchase in thirty is refunded.
        signed = [(int(amount) + 0.99) * rng.choice([1] * 29 + [-1]) for amount in amounts]
        yield shop, [(rng.randrange(DAYS), amount) for amount in signed]


def _subscription(rng: Random, plan: Seller) -> Iterator[Charge]:
    """Up to two days early or late, with one payment in twelve skipped, and in half of them a price rise."""
    first = START + timedelta(rng.randrange(300 if plan.period == "yearly" else 700))
    payments = rng.randint(6, 36) * (3 if plan.period == "weekly" else 1)
    jitter, rise = 0 if plan.period in PERIOD_DAYS else rng.choice([0, 1, 2]), rng.randrange(2, 2 * payments)
    for payment in range(payments):
        years, month = divmod(first.month - 1 + payment * PERIOD_MONTHS.get(plan.period, 0), 12)
        due = date(first.year + years, month + 1, 1) + timedelta(min(first.day, 28) - 1)
        day = (due - START).days + payment * PERIOD_DAYS.get(plan.period, 0) + rng.randint(-jitter, jitter)
        if rng.random() > 1 / 12:
            yield day, plan.price * (1.12 if payment >= rise else 1) * (rng.uniform(0.8, 1.2) if plan.varies else 1)


def score_subscriptions(table: pa.Table, truth: set[tuple[str, str, str]]) -> Row:
    """A subscription that is reported in two pieces counts once as right and once as wrong."""
    found = insights.tables(table)["subscriptions"].to_pylist()
    right = len(truth & {(row["account"], row["merchant_id"], row["period"]) for row in found})
    return {"planted": len(truth), "found": len(found), "precision": right / len(found), "recall": right / len(truth)}


def amazon_prime(data: Path, folder: Path) -> Row:
    """Against a simple detector: three or more Prime charges whose median gap is 28 to 33 days."""
    run(*GPUMATCH, "standardize", data / "cards/birmingham.parquet", "-o", standardized := folder / "cards.parquet")
    with duckdb.connect() as database:
        database.register("cards", pq.read_table(standardized))
        database.register("found", insights.tables(standardized)["subscriptions"])
        counts = database.sql(r"""
            WITH
                gaps AS (
                    SELECT account, date - lag(date) OVER (PARTITION BY account ORDER BY date) AS gap
                    FROM cards WHERE descriptor ~ 'am.*prime.*' AND amount IN (7.99, 8.99)
                ),
                simple AS (
                    SELECT account::VARCHAR AS account FROM gaps
                    GROUP BY ALL HAVING count(gap) >= 2 AND median(gap) BETWEEN 28 AND 33
                ),
                ours AS (
                    SELECT DISTINCT account FROM found
                    WHERE descriptor ~ 'am.*prime.*' AND period = 'monthly' AND usual_amount IN (7.99, 8.99)
                )
            SELECT count(ours.account) AS found, count(simple.account) AS "simple detector",
                count(ours.account || simple.account) AS "found by both"
            FROM ours FULL JOIN simple ON ours.account = simple.account""")
        return dict(counts.to_arrow_table().to_pylist()[0])


def cost(rows: int, distinct: int, folder: Path) -> Iterator[Row]:
    raw, standardized, page = folder / "raw.parquet", folder / "standardized.parquet", folder / "report.html"
    generate(rows, distinct, raw)
    for command, source, output in (("standardize", raw, standardized), ("report", standardized, page)):
        finished = run(*GPUMATCH, command, source, "-o", output)
        figures = {"seconds": finished.seconds, "peak GB": finished.peak_gb, "output MB": output.stat().st_size / 1e6}
        yield {"case": f"{command}, {rows:,} rows", **figures}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--accounts", type=int, default=2000, help="to generate; 0 for none")
    parser.add_argument("--seed", type=int, default=1, help="of the accounts; the detector was tuned on 0")
    parser.add_argument("--page", type=Path, metavar="PATH", help="write the generated accounts' report here")
    parser.add_argument("--rows", type=int, help="to standardize and report on; the reference job has 113000000")
    parser.add_argument("--distinct", type=int, help="descriptors; by default in the reference job's proportion")
    arguments = parser.parse_args()
    results: list[Row] = []
    with TemporaryDirectory() as folder:
        if arguments.rows:
            results += cost(arguments.rows, arguments.distinct or arguments.rows * 4 // 113, Path(folder))
        if arguments.accounts:
            table, truth = generate_accounts(arguments.accounts, arguments.seed)
            results.append({"case": "generated subscriptions", **score_subscriptions(table, truth)})
            if arguments.page:
                pq.write_table(table, named := Path(folder, "generated.parquet"))
                insights.report(named, arguments.page)
        if arguments.data:
            results.append({"case": "cards with monthly Amazon Prime", **amazon_prime(arguments.data, Path(folder))})
    publish(results, arguments.json)


if __name__ == "__main__":
    main()

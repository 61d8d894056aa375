"""Splink on DuckDB, tailored to the generated records: THREADS OUT FILE..."""

import json
import sys

import duckdb
import splink.comparison_library as compare
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

CLEANED = r"""
    select id as unique_id,
        regexp_replace(replace(replace(upper(name), '''', ''), '&', 'AND'), ' (INC|LLC|AND CO)$', '') as name,
        regexp_replace(upper(address), ' (STREET|ST|AVENUE|AVE|ROAD|RD|BOULEVARD|BLVD|DRIVE|DR|LANE|LN)\b.*', '')
            as address,
        nullif(right(regexp_replace(phone, '\D', '', 'g'), 10), '') as phone,
        city, postcode, lat, lon
    from read_parquet(?)
"""


def main(threads: str, output: str, *paths: str) -> None:
    connection = duckdb.connect(config={"threads": threads})
    database, names = DuckDBAPI(connection), [f"source_{number}" for number in range(len(paths))]
    for name, path in zip(names, paths, strict=True):
        connection.execute(f"create table {name} as {CLEANED}", [path])
    # Fields that mostly repeat another's evidence (city, postcode, website) would be counted twice.
    settings = SettingsCreator(
        link_type="link_only",
        comparisons=[
            compare.JaroWinklerAtThresholds("name", [0.92, 0.85]),
            compare.DamerauLevenshteinAtThresholds("address", [1]),
            compare.ExactMatch("phone").configure(term_frequency_adjustments=True),
            compare.DistanceInKMAtThresholds("lat", "lon", [0.1, 1]),
        ],
        blocking_rules_to_generate_predictions=[
            block_on("name", "city"),
            block_on("address", "left(name, 3)"),
            block_on("phone", "city"),
            block_on("postcode", "left(name, 5)"),
        ],
        retain_matching_columns=False,
    )
    linker = Linker([database.register(name, dataset_display_name=name) for name in names], settings, log_level=40)
    linker.training.estimate_probability_two_random_records_match([block_on("name", "address")], recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=2e6, seed=0)
    for rule in (block_on("name", "postcode"), block_on("phone", "address")):
        linker.training.estimate_parameters_using_expectation_maximisation(rule, estimate_without_term_frequencies=True)
    pairs = linker.inference.predict(threshold_match_probability=0.5)
    clusters = linker.clustering.cluster_using_single_best_links(pairs, names, threshold_match_probability=0.5)
    clusters.as_duckdbpyrelation().select("unique_id as id, cluster_id as place_id").write_parquet(output)
    print(json.dumps({"output": output}))


if __name__ == "__main__":
    main(*sys.argv[1:])

-- The sums of each label, in order. A label's amounts all have one sign, though not yet the one of spending.

-- Labels are numbered from 0, so their sums can go in a plain array.
SET perfect_ht_threshold = 23;

SELECT
    count(*) AS transactions, count(mills) AS amounts, coalesce(sum(mills), 0)::DECIMAL(35, 0) AS mills,
    min(mills) AS lowest, max(mills) AS highest, var_pop(mills) / 1e6 AS variance
FROM read_parquet(getvariable('files')) GROUP BY label ORDER BY label;

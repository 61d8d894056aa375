CREATE TABLE result.summary AS
SELECT
    sum(transactions)::BIGINT AS transactions, count(DISTINCT descriptor) AS raw_names,
    (SELECT count(*) FROM merchants) AS merchants, (SELECT count(*) FROM accounts) AS accounts,
    (SELECT min(date) FROM days) AS first_date, (SELECT max(date) FROM days) AS last_date,
    getvariable('currency')::VARCHAR AS currency, getvariable('sign') < 0 AS signs_reversed,
    getvariable('period') AS period
FROM labels;

-- One row for all kinds together, and one for each kind if there is such a column.
CREATE TABLE result.overview AS
WITH
    by_kind AS (
        SELECT coalesce(kind, 'not given') AS shown_kind, * FROM names
        WHERE (SELECT count(kind) > 0 FROM facets)
        UNION ALL SELECT 'all', * FROM names
    ),
    holders AS (
        SELECT if(grouping(kind), 'all', coalesce(kind, 'not given')) AS shown_kind, count(DISTINCT account) AS accounts
        FROM activity GROUP BY ROLLUP (kind)
    ),
    counts AS (
        SELECT
            shown_kind, count(DISTINCT descriptor) AS raw_names, count(DISTINCT merchant) AS merchants,
            sum(transactions)::BIGINT AS transactions
        FROM by_kind GROUP BY ALL
    ),
    sums AS (
        SELECT
            shown_kind, sum(amounts) AS size, sum(net) AS sum, min(minimum) AS minimum, max(maximum) AS maximum,
            share(sum, size) AS mean
        FROM by_kind WHERE is_main AND amounts > 0 GROUP BY shown_kind
    ),
    spreads AS (
        SELECT
            shown_kind,
            sqrt(share(sum(amounts * (variance + (share(net, amounts) - mean) ** 2)), size - 1)) AS standard_deviation
        FROM by_kind JOIN sums USING (shown_kind) WHERE is_main GROUP BY shown_kind, size
    )
SELECT
    shown_kind AS kind, raw_names, merchants, transactions, nullif(accounts, 0) AS accounts,
    getvariable('currency')::VARCHAR AS currency, sum, minimum, maximum, mean, standard_deviation
FROM counts LEFT JOIN holders USING (shown_kind) LEFT JOIN sums USING (shown_kind) LEFT JOIN spreads USING (shown_kind)
ORDER BY kind != 'all', kind;

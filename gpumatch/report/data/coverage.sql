-- The feed all but misses a month that has under a fifth of the usual rows, where five or more are usual.
CREATE TABLE result.months AS
WITH
    seen AS (
        SELECT
            date_trunc('month', date)::DATE AS month, sum(transactions)::BIGINT AS transactions, sum(spend) AS net,
            sum(if(is_merchant, spend, 0)) AS at_merchants, sum(if(is_money_in, spend, 0)) AS money_in
        FROM days WHERE date IS NOT NULL GROUP BY ALL
    ),
    calendar AS (SELECT unnest(generate_series(min(month), max(month), INTERVAL 1 MONTH))::DATE AS month FROM seen),
    typical AS (SELECT median(transactions) AS usual FROM seen)
SELECT
    month, coalesce(transactions, 0) AS transactions, coalesce(net, 0) AS net,
    usual >= 5 AND coalesce(transactions, 0) < usual / 5 AS is_gap,
    coalesce(at_merchants, 0) AS spend, coalesce(money_in, 0) AS money_in
FROM calendar LEFT JOIN seen USING (month), typical ORDER BY month;

CREATE TABLE result.years AS
SELECT
    year(month) AS year, count(*) FILTER (NOT is_gap) AS months_covered, sum(transactions)::BIGINT AS transactions,
    sum(net) AS net, months_covered < 12 AS is_partial, sum(spend) AS spend, sum(money_in) AS money_in
FROM result.months GROUP BY year ORDER BY year;

-- What the sections build on, besides `rows` and `labels`.

-- Spend is ranked in one currency, by default the commonest. Counts take in all rows.
SET VARIABLE currency = coalesce(
    getvariable('currency'),
    (SELECT currency FROM labels GROUP BY currency ORDER BY sum(transactions) DESC, currency LIMIT 1)
);

CREATE TABLE facets AS
SELECT DISTINCT
    facet, currency, kind, facilitator, merchant IS NOT NULL AS is_merchant,
    currency IS NOT DISTINCT FROM getvariable('currency') AS is_main
FROM labels;

CREATE VIEW names AS
SELECT
    *, currency IS NOT DISTINCT FROM getvariable('currency') AS is_main,
    if(is_main, net, 0) AS spend, 2 * gross - net AS turnover
FROM labels;

CREATE TABLE merchants AS
SELECT
    merchant, min(merchant_id) AS merchant_id, min(merchant_name) AS merchant_name,
    sum(transactions)::BIGINT AS transactions, sum(spend) AS spend
FROM names WHERE merchant IS NOT NULL GROUP BY merchant;

CREATE TABLE days AS
SELECT facets.*, date, transactions, if(is_main, net, 0) AS spend
FROM (SELECT facet, date, count(*) AS transactions, coalesce(sum(amount), 0) AS net FROM rows GROUP BY ALL)
JOIN facets USING (facet);

-- The longest periods of which there are three: two to learn from, and one to test on.
SET VARIABLE period = (
    SELECT CASE
        WHEN count(DISTINCT year(date)) >= 3 OR count(DISTINCT dayofyear(date)) = 1 THEN 'year'
        WHEN count(DISTINCT date_trunc('quarter', date)) >= 3 THEN 'quarter'
        ELSE 'month'
    END FROM days
);

CREATE TABLE activity AS
SELECT
    account, kind, period, count(*) AS transactions, max(date) AS last_date,
    coalesce(sum(if(is_main AND is_merchant, amount, NULL)), 0) AS spend
FROM rows JOIN facets USING (facet)
LEFT JOIN (SELECT DISTINCT date, date_trunc(getvariable('period'), date)::DATE AS period FROM days) USING (date)
WHERE account IS NOT NULL GROUP BY ALL;

CREATE TABLE result.rows_set_aside AS
SELECT currency, count(*) AS rows, sum(money(mills * getvariable('sign'))) AS net
FROM set_aside GROUP BY currency ORDER BY net IS NULL, rows DESC, currency;

-- What the sections build on. From here on, purchases are positive.

-- A payer is a would-be merchant whose money in is no refund. Those rows lose their merchant, and get new facets.
CREATE VIEW labels AS
SELECT
    * EXCLUDE (mills, lowest, highest) REPLACE (
        if(is_payer, NULL, merchant) AS merchant, if(is_payer, NULL, merchant_id) AS merchant_id,
        if(is_payer, 'other money in', merchant_type) AS merchant_type,
        facet + if(is_payer, getvariable('facets'), 0) AS facet
    ),
    total_money(mills * getvariable('sign')) AS net, greatest(net, 0) AS gross,
    money(if(getvariable('sign') > 0, lowest, -highest)) AS minimum,
    money(if(getvariable('sign') > 0, highest, -lowest)) AS maximum,
    (merchant IS NULL OR is_payer) AND is_negative = (getvariable('sign') > 0) AS is_money_in
FROM stored_labels;

-- The one table that is as long as the input. The variable `money_in` has a bit for each label, set for a payer's.
SET VARIABLE money_in = getvariable('money_in')::BIT;
CREATE MACRO rows_in(files) AS TABLE
SELECT
    * EXCLUDE (mills, is_payer) REPLACE (
        if(is_payer, NULL, merchant) AS merchant, facet + if(is_payer, getvariable('facets'), 0) AS facet
    ),
    money(mills * getvariable('sign')) AS amount
FROM (
    SELECT *, if(mills * getvariable('sign') < 0, get_bit(getvariable('money_in'), label) = 1, false) AS is_payer
    FROM read_parquet(files)
);
CREATE VIEW rows AS FROM rows_in(getvariable('files'));

CREATE TABLE stored_facets AS SELECT DISTINCT facet, currency FROM stored_labels;

-- Spend is ranked in one currency, by default the commonest. Counts take in all rows.
SET VARIABLE currency = coalesce(
    getvariable('currency'),
    (SELECT currency FROM labels GROUP BY currency ORDER BY sum(transactions) DESC, currency LIMIT 1)
);

CREATE TABLE facets AS
SELECT DISTINCT
    facet, currency, kind, facilitator, merchant_category, merchant IS NOT NULL AS is_merchant, is_money_in,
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

CREATE MACRO set_aside_rows(void) AS TABLE
SELECT currency, count(*) AS rows, sum(money(mills * getvariable('sign'))) AS net
FROM set_aside WHERE is_void = void GROUP BY currency ORDER BY net IS NULL, rows DESC, currency;

CREATE TABLE result.rows_set_aside AS FROM set_aside_rows(false);
CREATE TABLE result.void_rows AS FROM set_aside_rows(true);

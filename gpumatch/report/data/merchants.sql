-- The 100 largest merchants, by spend or else by count, and what each is made of.
CREATE TABLE ranked AS
SELECT
    *, row_number() OVER (ORDER BY spend DESC, transactions DESC, merchant_id) AS rank,
    if(spend > 0, share(spend, sum(greatest(spend, 0)) OVER ()), NULL) AS share
FROM merchants ORDER BY rank LIMIT 100;

CREATE TABLE ranked_names AS
SELECT rank, descriptor, merchant_category, sum(names.transactions)::BIGINT AS transactions, sum(names.spend) AS spend
FROM names JOIN ranked USING (merchant) GROUP BY ALL;

CREATE TABLE result.top_merchants AS
WITH
    spellings AS (SELECT rank, count(DISTINCT descriptor) AS raw_names FROM ranked_names GROUP BY rank),
    main_categories AS (
        SELECT rank, arg_min(merchant_category, (-spend, -rows, merchant_category)) AS category
        FROM (SELECT rank, merchant_category, sum(spend) AS spend, sum(transactions) AS rows FROM ranked_names GROUP BY ALL)
        GROUP BY rank
    )
SELECT rank, merchant_id, merchant_name, category, transactions, spend, share, raw_names
FROM ranked JOIN spellings USING (rank) JOIN main_categories USING (rank) ORDER BY rank;

CREATE TABLE result.merchant_raw_names AS
WITH summed AS (
    SELECT rank, descriptor, sum(transactions)::BIGINT AS transactions, sum(spend) AS spend FROM ranked_names GROUP BY ALL
)
SELECT rank, merchant_id, descriptor, summed.transactions, summed.spend
FROM summed JOIN ranked USING (rank)
QUALIFY row_number() OVER (PARTITION BY rank ORDER BY summed.spend DESC, summed.transactions DESC, descriptor) <= 100
ORDER BY rank, summed.spend DESC, summed.transactions DESC, descriptor;

CREATE TABLE result.merchant_years AS
SELECT rank, merchant_id, year, summed.transactions, summed.spend
FROM (
    SELECT rank, year(date) AS year, count(*) AS transactions, coalesce(sum(if(is_main, amount, 0)), 0) AS spend
    FROM rows JOIN ranked USING (merchant) JOIN facets USING (facet) WHERE date IS NOT NULL GROUP BY ALL
) AS summed JOIN ranked USING (rank) ORDER BY rank, year;

-- Each merchant's ten largest accounts in some files, with those that tie, and how many accounts it has there.
CREATE MACRO largest_accounts(files) AS TABLE
SELECT *, count(*) OVER (PARTITION BY rank) AS accounts, min(account) OVER (PARTITION BY rank) AS share
FROM (
    SELECT rank, account, count(*) AS transactions, coalesce(sum(if(is_main, amount, 0)), 0) AS spend
    FROM rows_in(files) JOIN ranked USING (merchant) JOIN facets USING (facet) WHERE account IS NOT NULL GROUP BY ALL
)
QUALIFY rank() OVER (PARTITION BY rank ORDER BY spend DESC, transactions DESC) <= 10;

-- A merchant that refunded more than it was paid has no share, and takes none from the others.
CREATE MACRO leaders(measure) AS TABLE
SELECT
    merchant_id, merchant_name, transactions, spend,
    if(measure > 0, share(measure, (SELECT sum(measure) FROM merchants WHERE measure > 0)), NULL) AS share,
    row_number() OVER (ORDER BY measure DESC, merchant_id) AS rank
FROM merchants WHERE measure != 0 ORDER BY measure DESC, merchant_id LIMIT 1000;

CREATE TABLE result.top_by_count AS FROM leaders(transactions);
CREATE TABLE result.top_by_spend AS FROM leaders(spend);

-- Smallest merchants first. A Lorenz curve has no place for those whose net spend is zero or less.
CREATE TABLE running AS
WITH sizes AS (
    SELECT 'count' AS measure, transactions::DECIMAL(38, 3) AS size FROM merchants
    UNION ALL SELECT 'spend', spend FROM merchants WHERE spend > 0
)
SELECT
    measure, size, row_number() OVER ascending AS rank, sum(size) OVER ascending AS so_far, merchants, total
FROM sizes JOIN (SELECT measure, count(*) AS merchants, sum(size) AS total FROM sizes GROUP BY ALL) USING (measure)
WINDOW ascending AS (PARTITION BY measure ORDER BY size ROWS UNBOUNDED PRECEDING);

CREATE TABLE result.concentration AS
SELECT
    measure, merchants, sum((2 * rank - merchants - 1) * size::DOUBLE) / (merchants * total::DOUBLE) AS gini,
    count(*) FILTER (10 * so_far > total) AS merchants_for_90, merchants_for_90 / merchants AS share_for_90
FROM running GROUP BY measure, merchants, total ORDER BY measure;

CREATE TABLE result.lorenz AS
SELECT measure, max(rank) / merchants AS share_of_merchants, share(max(so_far), total) AS share_of_total
FROM running GROUP BY measure, merchants, total, ceil(500 * rank / merchants) ORDER BY ALL;

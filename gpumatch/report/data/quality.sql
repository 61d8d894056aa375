CREATE TABLE result.stages AS
SELECT
    coalesce(stage, 'no descriptor') AS stage, sum(transactions)::BIGINT AS transactions,
    share(sum(transactions), sum(sum(transactions)) OVER ()) AS share, sum(spend) AS spend
FROM names GROUP BY names.stage ORDER BY transactions DESC, stage;

CREATE TABLE result.confidence AS
SELECT
    CASE
        WHEN confidence >= 0.99 THEN '0.99 to 1' WHEN confidence >= 0.95 THEN '0.95 to 0.99'
        WHEN confidence >= 0.9 THEN '0.9 to 0.95' WHEN confidence >= 0.7 THEN '0.7 to 0.9' ELSE 'under 0.7'
    END AS band,
    sum(transactions)::BIGINT AS transactions, share(sum(transactions), sum(sum(transactions)) OVER ()) AS share
FROM labels WHERE confidence IS NOT NULL GROUP BY band ORDER BY min(confidence) DESC;

-- `largest_before` is what an analyst would have seen: the rows of the commonest raw name.
CREATE TABLE result.before_and_after AS
WITH spellings AS (
    SELECT merchant, descriptor, sum(transactions)::BIGINT AS rows FROM labels
    WHERE merchant IN (SELECT merchant FROM merchants ORDER BY transactions DESC, merchant_id LIMIT 10) GROUP BY ALL
)
SELECT
    merchant_name, count(*) AS raw_names, max(rows) AS largest_before, transactions,
    list(descriptor ORDER BY rows DESC, descriptor)[:3] AS examples
FROM spellings JOIN merchants USING (merchant)
GROUP BY merchant_id, merchant_name, transactions ORDER BY transactions DESC, merchant_id;

CREATE TABLE result.doubtful AS
SELECT
    descriptor, merchant_name, stage, confidence, sum(transactions)::BIGINT AS transactions,
    sum(if(is_main, turnover, 0)) AS money_moved
FROM names WHERE confidence < 0.9
GROUP BY ALL ORDER BY money_moved DESC, transactions DESC, descriptor LIMIT 100;

-- Net spend at merchants. The category is null where nothing tells it.
CREATE TABLE result.spend_by_category AS
SELECT
    merchant_category AS category, sum(transactions)::BIGINT AS transactions, sum(spend) AS spend,
    if(sum(spend) > 0, share(sum(spend), sum(greatest(sum(spend), 0)) OVER ()), NULL) AS share
FROM days WHERE is_merchant GROUP BY merchant_category ORDER BY category IS NULL, spend DESC, category;

CREATE TABLE result.category_months AS
SELECT
    date_trunc('month', date)::DATE AS month, merchant_category AS category,
    sum(transactions)::BIGINT AS transactions, sum(spend) AS spend
FROM days WHERE is_merchant AND date IS NOT NULL GROUP BY ALL ORDER BY month, category;

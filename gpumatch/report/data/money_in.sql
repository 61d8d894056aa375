-- Money in that is no merchant's refund, as positive amounts, by who sent it.
CREATE TABLE result.money_in AS
SELECT
    coalesce(merchant_name, descriptor) AS source, coalesce(nullif(merchant_type, 'merchant'), 'unresolved') AS type,
    currency, sum(transactions)::BIGINT AS transactions, -sum(net) AS amount
FROM names WHERE is_money_in AND net < 0 GROUP BY source, type, currency, is_main
ORDER BY is_main DESC, currency, amount DESC, source, type;

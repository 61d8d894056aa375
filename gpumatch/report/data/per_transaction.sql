-- `transactions` has position, account, merchant_id, mcc, currency and amount.
-- Totals are net of refunds. The percentile counts half of the equal amounts, so a merchant's one price is at 50.
WITH
    figures AS (
        SELECT
            *, sum(amount) OVER at_merchant AS merchant_total, avg(amount) OVER at_merchant AS merchant_average,
            sum(amount) OVER in_category AS category_total, avg(amount) OVER in_category AS category_average,
            100 * (rank() OVER by_size - 1 + count(*) OVER (PARTITION BY merchant_id, currency, amount) / 2)
                / count(amount) OVER (PARTITION BY merchant_id, currency) AS amount_percentile
        FROM transactions
        WINDOW
            at_merchant AS (PARTITION BY account, merchant_id, currency),
            in_category AS (PARTITION BY account, mcc, currency),
            by_size AS (PARTITION BY merchant_id, currency ORDER BY amount NULLS LAST)
    )
SELECT
    if(account IS NULL OR merchant_id IS NULL, NULL, COLUMNS('^merchant_(?:total|average)$')) AS '\0',
    if(account IS NULL OR mcc IS NULL, NULL, COLUMNS('^category_')) AS '\0',
    if(amount IS NULL OR merchant_id IS NULL, NULL, amount_percentile) AS amount_percentile
FROM figures ORDER BY position;

-- The largest purchase at each of ten merchants, with every row that its figures depend on.
-- Merchants and accounts of more than 50,000 rows are passed over, to keep this small.
WITH
    candidates AS (
        SELECT label, merchant_id, descriptor, maximum AS amount FROM names
        WHERE is_main AND maximum > 0 AND merchant IN (SELECT merchant FROM merchants WHERE transactions <= 50000)
        ORDER BY amount DESC, descriptor LIMIT 1000
    ),
    chosen AS (
        FROM candidates QUALIFY row_number() OVER (PARTITION BY merchant_id ORDER BY amount DESC, descriptor) = 1
        ORDER BY amount DESC, merchant_id LIMIT 10
    ),
    shown AS MATERIALIZED (
        SELECT DISTINCT ON (merchant) merchant, account, fingerprint
        FROM rows JOIN chosen USING (label, amount) JOIN accounts USING (account)
        WHERE account IN (SELECT account FROM activity GROUP BY account HAVING sum(transactions) <= 50000)
        ORDER BY date, account_name
    ),
    related AS MATERIALIZED (
        FROM rows WHERE merchant IN (SELECT merchant FROM shown) OR account IN (SELECT account FROM shown)
    )
SELECT
    account_name AS account, date, descriptor, merchant_id, merchant_name, mcc, currency, amount,
    fingerprint IN (SELECT fingerprint FROM shown) AND row_number() OVER (PARTITION BY fingerprint) = 1 AS is_shown
FROM related JOIN (FROM labels SEMI JOIN related USING (label)) USING (label) LEFT JOIN accounts USING (account);

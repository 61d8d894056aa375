-- What the definitions need of base.sql, for the small table `typed`.
CREATE MACRO number_of(value) AS if(value IS NULL, NULL, dense_rank() OVER (ORDER BY value));

CREATE TABLE labels AS
SELECT
    * REPLACE (number_of(account) AS account, if(is_payer, NULL, merchant_id) AS merchant_id),
    account::VARCHAR AS account_name, position AS label,
    money(mills * getvariable('sign')) AS amount
FROM typed;

CREATE VIEW rows AS
SELECT label, account, number_of(merchant_id) AS merchant, number_of(currency) AS currency, date, mills FROM labels;

CREATE VIEW holders AS SELECT account, account_name, max(date) AS last_seen FROM labels GROUP BY ALL;

-- Amounts in different currencies are never compared: the main currency's come first, and then each other's.
CREATE MACRO is_foreign(currency) AS currency IS DISTINCT FROM getvariable('currency');

CREATE TABLE result.subscription_statuses AS
SELECT status, count(*) AS subscriptions FROM result.subscriptions GROUP BY status ORDER BY subscriptions DESC, status;

CREATE TABLE result.subscription_costs AS
SELECT currency, count(*) AS running, sum(yearly_cost) AS yearly_cost
FROM result.subscriptions WHERE next_date IS NOT NULL GROUP BY currency ORDER BY is_foreign(currency), currency;

CREATE TABLE result.subscriptions_by_merchant AS
SELECT
    min(merchant_name) AS merchant_name, mode(product ORDER BY product) AS product, currency, period,
    count(DISTINCT account) AS accounts,
    count(*) FILTER (next_date IS NOT NULL) AS running, quantile_disc(usual_amount, 0.5) AS usual_amount,
    sum(price_changes)::BIGINT AS price_changes, sum(paid) AS paid,
    coalesce(sum(yearly_cost) FILTER (next_date IS NOT NULL), 0) AS yearly_cost
FROM result.subscriptions GROUP BY merchant_id, currency, period
ORDER BY is_foreign(currency), currency, yearly_cost DESC, paid DESC, merchant_id, period;

CREATE TABLE result.dearest_subscriptions AS
FROM result.subscriptions WHERE next_date IS NOT NULL
ORDER BY is_foreign(currency), currency, yearly_cost DESC, account, merchant_id, first_date;

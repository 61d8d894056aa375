-- Every row is in exactly one part. Refunds and money in are negative, and with the gross they add up to the net.
CREATE TABLE result.reconciliation AS
SELECT
    currency,
    CASE WHEN merchant IS NOT NULL THEN 'merchants' WHEN merchant_type != 'merchant' THEN 'non-merchants'
        ELSE 'unresolved' END AS part,
    CASE WHEN merchant IS NOT NULL THEN NULL WHEN merchant_type != 'merchant' THEN merchant_type
        WHEN stage IS NULL THEN 'no descriptor, or a total' ELSE 'no merchant found' END AS detail,
    sum(transactions)::BIGINT AS transactions, sum(transactions - amounts)::BIGINT AS without_amount,
    sum(gross) AS gross, sum(if(is_money_in, 0, net - gross)) AS refunds, sum(net) AS net,
    sum(if(is_money_in, net - gross, 0)) AS money_in
FROM labels GROUP BY ALL ORDER BY currency, part, detail;

CREATE TABLE result.totals AS
SELECT
    currency, sum(transactions)::BIGINT AS transactions, sum(without_amount)::BIGINT AS without_amount,
    sum(gross) AS gross, sum(refunds) AS refunds, sum(net) AS net, sum(money_in) AS money_in,
    sum(if(part = 'merchants', net, 0)) AS spend
FROM result.reconciliation GROUP BY currency ORDER BY transactions DESC, currency;

-- A row is extreme in a total of ten or more amounts if it is a fifth of the money moved,
-- or a hundredth of it and a hundred times the mean. The totals are each currency's and the 100 largest merchants'.
CREATE TABLE suspects AS
WITH
    members AS (
        SELECT NULL AS owner, * FROM names
        UNION ALL
        SELECT merchant, * FROM names
        WHERE is_main AND merchant IN (SELECT merchant FROM merchants ORDER BY abs(spend) DESC, merchant_id LIMIT 100)
    ),
    watched AS (
        SELECT
            owner, currency, sum(net) AS total, sum(turnover) AS moved,
            moved::DOUBLE * least(0.2, greatest(0.01, 100 / sum(amounts))) AS threshold
        FROM members GROUP BY owner, currency HAVING sum(amounts) >= 10 AND moved > 0
    )
SELECT label, descriptor, watched.*
FROM members JOIN watched
    ON members.owner IS NOT DISTINCT FROM watched.owner AND members.currency IS NOT DISTINCT FROM watched.currency
WHERE greatest(maximum, -minimum) >= threshold;

CREATE TABLE result.extreme_rows AS
SELECT
    coalesce(merchant_name, 'all rows' || coalesce(' in ' || currency, '')) AS total_of, merchant_name, currency,
    total AS net, count(*) AS extreme_rows, share(sum(abs(amount)), moved) AS share,
    total - sum(amount) AS net_without,
    first(descriptor ORDER BY abs(amount) DESC, amount, descriptor) AS largest_descriptor,
    first(amount ORDER BY abs(amount) DESC, amount) AS largest_amount
FROM rows JOIN suspects USING (label) LEFT JOIN merchants ON owner = merchants.merchant
WHERE abs(amount) >= threshold
GROUP BY owner, merchant_name, currency, total, moved
ORDER BY currency IS DISTINCT FROM getvariable('currency'), owner IS NOT NULL, sum(abs(amount)) DESC, merchant_name;

-- `charges` has the recurring charges, `holders` each account's last date, and `gaps` the months that the feed misses.
WITH
    sequence AS (
        SELECT
            *, to_months(months) + to_days(days) AS interval, lag(amount) OVER run AS amount_before,
            lag(date) OVER run AS date_before
        FROM charges WINDOW run AS (PARTITION BY subscription ORDER BY date)
    ),
    -- Payments that fell due between two charges, in a month that the feed covers.
    skipped AS (
        SELECT subscription, count(*) AS missed, count(DISTINCT date) AS lapses
        FROM (
            SELECT
                subscription, date,
                date_before + interval * unnest(range(1, round((date - date_before) / (30.44 * months + days))::BIGINT)) AS due
            FROM sequence
        )
        WHERE date_trunc('month', due) NOT IN (FROM gaps) GROUP BY subscription
    ),
    summed AS (
        SELECT
            subscription, account, merchant_id, currency, period, interval, tolerance,
            arg_max(merchant_name, date) AS merchant_name, arg_max(product, date) AS product,
            arg_max(descriptor, date) AS descriptor, count(*) AS charges, sum(amount) AS paid,
            min(date) AS first_date, max(date) AS last_date, count(*) FILTER (amount != amount_before) AS changes,
            charges >= 6 AND changes > charges / 2 AS amount_varies,
            if(amount_varies, quantile_disc(amount, 0.5), arg_max(amount, date)) AS usual_amount,
            arg_max(amount_before, date) FILTER (amount != amount_before) AS earlier_amount,
            max(date) FILTER (amount != amount_before) AS changed_on,
            any_value(365.25 / (30.4375 * months + days)) AS per_year
        FROM sequence GROUP BY subscription, account, merchant_id, currency, period, interval, tolerance
    ),
    -- The first payment after the last charge that the feed would have shown.
    awaited AS (
        SELECT subscription, min(due)::DATE AS due
        FROM (SELECT subscription, last_date + interval * unnest(range(1, 53)) AS due FROM summed)
        WHERE date_trunc('month', due) NOT IN (FROM gaps) GROUP BY subscription
    )
SELECT
    account, merchant_id, merchant_name, product, descriptor, currency, period, usual_amount, amount_varies,
    round(usual_amount * per_year, 2) AS yearly_cost, charges, paid, first_date, last_date,
    CASE
        WHEN (last_date + interval)::DATE + tolerance >= getvariable('as_of') THEN 'active'
        WHEN due IS NULL OR due + tolerance >= getvariable('as_of') THEN 'feed gap'
        WHEN last_seen <= due + tolerance THEN 'card silent'
        WHEN least((due + interval)::DATE, due + 31) + tolerance >= getvariable('as_of') THEN 'overdue'
        ELSE 'cancelled'
    END AS status,
    CASE status WHEN 'active' THEN (last_date + interval)::DATE WHEN 'feed gap' THEN due END AS next_date,
    if(amount_varies, 0, changes) AS price_changes, if(amount_varies, NULL, earlier_amount) AS previous_amount,
    if(amount_varies, NULL, changed_on) AS price_changed_on,
    coalesce(lapses, 0) AS lapses, coalesce(missed, 0) AS missed
FROM summed LEFT JOIN skipped USING (subscription) LEFT JOIN awaited USING (subscription) JOIN holders USING (account)
ORDER BY account, merchant_id, first_date, usual_amount, currency;

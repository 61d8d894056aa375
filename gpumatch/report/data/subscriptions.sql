-- `charges` has the recurring charges, `labels` their merchants, `holders` each account's name and last date,
-- and `gaps` the months that the feed misses.
WITH
    sequence AS (
        SELECT
            account::BIGINT << 32 | charges.subscription AS id, * EXCLUDE (name), money(mills) AS amount,
            to_months(months::INTEGER) + to_days(days::INTEGER) AS interval,
            money(lag(mills) OVER run) AS amount_before, lag(date) OVER run AS date_before
        FROM charges JOIN periods USING (period) WINDOW run AS (PARTITION BY account, subscription ORDER BY date)
    ),
    -- Payments that fell due between two charges, in a month that the feed covers.
    skipped AS (
        SELECT id, count(*) AS missed, count(DISTINCT date) AS lapses
        FROM (
            SELECT id, date, date_before + interval * unnest(range(1, apart)) AS due
            FROM (SELECT *, ((date - date_before) / length_in_days(months, days))::BIGINT AS apart FROM sequence)
            WHERE apart > 1
        )
        WHERE date_trunc('month', due) NOT IN (FROM gaps) GROUP BY id
    ),
    summed AS (
        SELECT
            id, account, period, interval, arg_max(label, date) AS label, count(*) AS charges, sum(amount) AS paid,
            min(date) AS first_date, max(date) AS last_date, count(*) FILTER (amount != amount_before) AS changes,
            bool_or(goes_on) AS goes_on, charges >= 6 AND changes > charges / 2 AS amount_varies,
            if(amount_varies, quantile_disc(amount, 0.5), arg_max(amount, date)) AS usual_amount,
            arg_max(amount_before, date) FILTER (amount != amount_before) AS earlier_amount,
            max(date) FILTER (amount != amount_before) AS changed_on
        FROM sequence GROUP BY id, account, period, interval
    ),
    -- The first payment after the last charge that the feed would have shown.
    awaited AS (
        SELECT id, min(due)::DATE AS due
        FROM (SELECT id, last_date + interval * unnest(range(1, 27)) AS due FROM summed)
        WHERE date_trunc('month', due) NOT IN (FROM gaps) GROUP BY id
    )
SELECT
    account_name AS account, merchant_id, merchant_name, product, descriptor, currency, name AS period, usual_amount,
    amount_varies, (usual_amount * 365.25 / length_in_days(months, days))::DECIMAL(18, 2) AS yearly_cost,
    charges, paid, first_date, last_date,
    CASE
        WHEN (last_date + interval)::DATE + tolerance::INTEGER >= getvariable('as_of') THEN 'active'
        WHEN due IS NULL OR due + tolerance::INTEGER >= getvariable('as_of') THEN 'feed gap'
        WHEN goes_on THEN 'changed'
        WHEN last_seen <= due + tolerance::INTEGER THEN 'card silent'
        WHEN least((due + interval)::DATE, due + 31) + tolerance::INTEGER >= getvariable('as_of') THEN 'overdue'
        ELSE 'cancelled'
    END AS status,
    CASE status WHEN 'active' THEN (last_date + interval)::DATE WHEN 'feed gap' THEN due END AS next_date,
    if(amount_varies, 0, changes) AS price_changes, if(amount_varies, NULL, earlier_amount) AS previous_amount,
    if(amount_varies, NULL, changed_on) AS price_changed_on,
    coalesce(lapses, 0) AS lapses, coalesce(missed, 0) AS missed
FROM summed LEFT JOIN skipped USING (id) LEFT JOIN awaited USING (id)
JOIN periods USING (period) JOIN holders USING (account)
JOIN (
    SELECT label, merchant_id, merchant_name, product, descriptor, currency FROM labels SEMI JOIN charges USING (label)
) USING (label)
ORDER BY account_name, merchant_id, first_date, usual_amount, currency;

-- Shares are of all purchases at merchants, with or without a facilitator.
CREATE MACRO facilitator_shares(span) AS TABLE
SELECT
    span AS period, facilitator, sum(transactions)::BIGINT AS transactions, sum(spend) AS spend,
    share(sum(transactions), sum(sum(transactions)) OVER (PARTITION BY span)) AS share_of_count,
    share(sum(spend), sum(sum(spend)) OVER (PARTITION BY span)) AS share_of_spend
FROM days WHERE is_merchant GROUP BY span, facilitator QUALIFY facilitator IS NOT NULL;

CREATE TABLE result.facilitators AS
SELECT * EXCLUDE (period) FROM facilitator_shares(is_merchant) ORDER BY transactions DESC, facilitator;

CREATE TABLE result.facilitators_over_time AS
FROM facilitator_shares(date_trunc(if(getvariable('period') = 'year', 'year', 'month'), date)::DATE)
WHERE period IS NOT NULL ORDER BY period, facilitator;

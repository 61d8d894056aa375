-- `worth` has account_name, period and value.
-- The relative value added (RVA) is an account's value as a percentage of the mean account's, signs aside.
CREATE MACRO scored(valued) AS TABLE
SELECT
    *, 100 * share(value, avg(abs(value)) OVER peers) AS rva, percent_rank() OVER ranked AS standing,
    decile(rank() OVER ranked, count(*) OVER peers) AS decile
FROM query_table(valued) WINDOW peers AS (PARTITION BY period), ranked AS (PARTITION BY period ORDER BY value);

CREATE VIEW overall_worth AS SELECT account_name, 0 AS period, avg(value) AS value FROM worth GROUP BY ALL;

CREATE TABLE result.account_scores AS
SELECT account_name AS account, value, rva, decile FROM scored('overall_worth') ORDER BY value DESC, account;

CREATE TABLE result.deciles AS
SELECT
    decile, count(*) AS accounts, avg(value) AS mean_value, avg(rva) AS mean_rva,
    share(sum(value), sum(sum(value)) OVER ()) AS share_of_value
FROM result.account_scores GROUP BY decile ORDER BY decile;

-- The index is the merchant's share of the decile's purchases over its share of everyone's, times 100.
CREATE TABLE result.merchant_index AS
WITH
    leaders AS (FROM merchants ORDER BY transactions DESC, merchant_id LIMIT 20),
    segment AS (
        SELECT accounts.account, decile
        FROM result.account_scores JOIN accounts ON account_scores.account = account_name
    ),
    visits AS MATERIALIZED (
        SELECT decile, leaders.merchant AS leader, count(*) AS visits
        FROM rows JOIN segment USING (account) LEFT JOIN leaders USING (merchant)
        WHERE rows.merchant IS NOT NULL GROUP BY ALL
    ),
    by_decile AS (SELECT decile, sum(visits) AS in_decile FROM visits GROUP BY ALL),
    by_leader AS (SELECT leader, sum(visits) / sum(sum(visits)) OVER () AS usual FROM visits GROUP BY leader)
SELECT
    merchant_id, merchant_name, decile, coalesce(visits, 0) AS purchases, 100 * purchases / in_decile / usual AS index
FROM by_decile CROSS JOIN by_leader LEFT JOIN visits USING (decile, leader) JOIN leaders ON leader = merchant
ORDER BY transactions DESC, merchant_id, decile;

-- An account's step from one period to the very next.
CREATE TABLE steps AS
WITH numbered AS MATERIALIZED (
    SELECT * EXCLUDE (value)
    FROM scored('worth')
    JOIN (SELECT period, row_number() OVER (ORDER BY period) AS step FROM worth GROUP BY period) USING (period)
)
SELECT
    now.account_name, now.step, next.period::VARCHAR AS next_period, now.decile, next.decile AS next_decile,
    now.standing, now.rva, coalesce(now.standing - previous.standing, 0) AS rise
FROM numbered AS now
JOIN numbered AS next ON next.account_name = now.account_name AND next.step = now.step + 1
LEFT JOIN numbered AS previous ON previous.account_name = now.account_name AND previous.step = now.step - 1;

CREATE TABLE result.decile_moves AS
SELECT decile, next_decile, count(*) AS accounts, count(*) / sum(count(*)) OVER (PARTITION BY decile) AS share
FROM steps GROUP BY decile, next_decile ORDER BY ALL;

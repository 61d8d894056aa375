SET enable_progress_bar = false;

-- Tables in this schema are what the page shows and `gpumatch.insights` returns.
CREATE SCHEMA result;

CREATE MACRO money(mills) AS mills::DECIMAL(15, 0) * 0.001;
CREATE MACRO total_money(mills) AS mills::DECIMAL(35, 0) * 0.001;
CREATE MACRO share(part, whole) AS part::DOUBLE / nullif(whole::DOUBLE, 0);
CREATE MACRO length_in_days(months, days) AS 30.4375 * months + days;
-- Equal values share a decile. 10 is the highest.
CREATE MACRO decile(rank, population) AS (1 + 10 * (rank - 1) // population)::INTEGER;

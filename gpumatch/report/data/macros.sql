-- Tables in this schema are what the page shows and `gpumatch.insights` returns.
CREATE SCHEMA result;

CREATE MACRO money(mills) AS mills::DECIMAL(15, 0) * 0.001;
CREATE MACRO share(part, whole) AS part::DOUBLE / nullif(whole::DOUBLE, 0);
-- Spreadsheets turn 0742 into 742 or 742.0, and feeds write 0 for "none".
CREATE MACRO category_code(mcc) AS
    nullif(nullif(regexp_replace(regexp_replace(trim(mcc::VARCHAR), '\.0+$', ''), '^(\d{3})$', '0\1'), ''), '0');
-- Equal values share a decile. 10 is the highest.
CREATE MACRO decile(rank, population) AS (1 + 10 * (rank - 1) // population)::INTEGER;

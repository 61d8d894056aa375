-- `lean` is the share of credit purchases over the share of debit purchases, so 1 is no difference.
-- The largest differences in share come first.
CREATE MACRO debit_against_credit(subject) AS TABLE
WITH split AS (
    SELECT
        subject AS compared,
        sum(if(kind = 'debit', transactions, 0))::BIGINT AS debit,
        sum(if(kind = 'credit', transactions, 0))::BIGINT AS credit,
        share(sum(if(kind = 'debit', spend, 0)), sum(if(kind = 'debit' AND is_main, amounts, 0))) AS debit_mean,
        share(sum(if(kind = 'credit', spend, 0)), sum(if(kind = 'credit' AND is_main, amounts, 0))) AS credit_mean
    FROM names WHERE merchant IS NOT NULL GROUP BY compared
)
SELECT
    *, share(debit, sum(debit) OVER ()) AS debit_share, share(credit, sum(credit) OVER ()) AS credit_share,
    share(credit_share, debit_share) AS lean
FROM split;

CREATE TABLE result.kinds_by_merchant AS
SELECT merchant_name, split.* EXCLUDE (compared)
FROM debit_against_credit(merchant) AS split JOIN merchants ON compared = merchant
ORDER BY abs(credit_share - debit_share) DESC, merchant_id LIMIT 1000;

CREATE TABLE result.kinds_by_category AS
SELECT mcc, category, split.* EXCLUDE (compared)
FROM debit_against_credit(mcc) AS split JOIN category_names ON compared = mcc
ORDER BY abs(credit_share - debit_share) DESC, mcc;

CREATE TABLE uses AS
SELECT merchant, mcc, sum(transactions)::BIGINT AS uses FROM labels
WHERE merchant IS NOT NULL AND mcc IS NOT NULL GROUP BY ALL;

CREATE TABLE main_codes AS
SELECT
    merchant, count(*) AS codes, arg_min(mcc, (-uses, mcc)) AS main_mcc, max(uses) / sum(uses) AS main_share
FROM uses GROUP BY merchant;

CREATE TABLE result.merchant_categories AS
SELECT merchant_id, merchant_name, transactions, codes, main_mcc, category, main_share
FROM main_codes JOIN merchants USING (merchant) LEFT JOIN category_names ON mcc = main_mcc
ORDER BY transactions DESC, merchant_id;

CREATE TABLE result.codes_per_merchant AS
SELECT codes, count(*) AS merchants FROM (FROM result.merchant_categories LIMIT 1000) GROUP BY codes ORDER BY codes;

-- Unless the user names peers, they are the largest merchants that share the very largest's main category.
CREATE TABLE peers AS
FROM merchants WHERE list_contains(getvariable('peers'), lower(merchant_name))
    OR list_contains(getvariable('peers'), lower(merchant_id))
UNION ALL (
    SELECT merchants.* FROM merchants JOIN main_codes USING (merchant)
    WHERE len(getvariable('peers')) = 0 AND main_mcc = (SELECT main_mcc FROM result.merchant_categories LIMIT 1)
    ORDER BY transactions DESC, merchant_id LIMIT 5
);

CREATE TABLE result.peer_overlap AS
WITH coded AS (
    SELECT merchant_name, transactions, list(mcc) AS codes FROM peers JOIN uses USING (merchant) GROUP BY ALL
)
SELECT
    one.merchant_name, other.merchant_name AS peer, list_sort(list_intersect(one.codes, other.codes)) AS shared_codes,
    len(shared_codes) / len(list_distinct(one.codes || other.codes)) AS overlap
FROM coded AS one, coded AS other ORDER BY one.transactions DESC, one.merchant_name, other.transactions DESC, peer;

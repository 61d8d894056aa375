-- The one table that is as long as the input, and the sums of each label, in order.

CREATE VIEW stored_rows AS FROM read_parquet(getvariable('files'));

SET VARIABLE sign = (
    SELECT sign_of_purchases(getvariable('purchases'), mills) FROM stored_rows WHERE merchant IS NOT NULL
);
CREATE VIEW rows AS SELECT * EXCLUDE (mills), money(mills * getvariable('sign')) AS amount FROM stored_rows;

-- Labels are numbered from 0, so their sums can go in a plain array.
SET perfect_ht_threshold = 23;

SELECT
    count(*) AS transactions, count(amount) AS amounts,
    sum(greatest(amount, 0)) AS gross, coalesce(sum(amount), 0) AS net,
    min(amount) AS minimum, max(amount) AS maximum, var_pop(amount) AS variance
FROM rows GROUP BY label ORDER BY label;

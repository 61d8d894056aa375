-- `copies` sums the rows that equal an earlier one in every column. They stay in all totals.
CREATE TABLE result.identical_rows AS
SELECT currency, sum(count_all)::BIGINT AS copies, sum(mills_sum)::DECIMAL(35, 0) * getvariable('sign') * 0.001 AS net
FROM copies JOIN facets USING (facet) GROUP BY currency ORDER BY copies DESC, currency;

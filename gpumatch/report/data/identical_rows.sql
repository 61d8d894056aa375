-- `copies` sums the rows that equal an earlier one in every column. They stay in all totals.
CREATE TABLE result.identical_rows AS
SELECT currency, sum(count_all)::BIGINT AS copies, total_money(sum(mills_sum) * getvariable('sign')) AS net
FROM copies JOIN stored_facets USING (facet) GROUP BY currency ORDER BY copies DESC, currency;

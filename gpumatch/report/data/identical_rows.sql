-- `copies` has each row that equals an earlier one in every column. They stay in all totals.
CREATE TABLE result.identical_rows AS
SELECT currency, count(*) AS copies, sum(money(mills * getvariable('sign'))) AS net
FROM copies JOIN facets USING (facet) GROUP BY currency ORDER BY copies DESC, currency;

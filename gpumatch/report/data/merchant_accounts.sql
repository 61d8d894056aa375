-- `largest` has the results of `largest_accounts` for each share of the accounts.
CREATE TABLE result.merchant_accounts AS
WITH counts AS (
    SELECT rank, sum(accounts)::BIGINT AS accounts FROM (SELECT DISTINCT rank, share, accounts FROM largest) GROUP BY rank
)
SELECT rank, merchant_id, account_name AS account, largest.transactions, largest.spend, counts.accounts
FROM largest JOIN accounts USING (account) JOIN counts USING (rank) JOIN ranked USING (rank)
QUALIFY row_number() OVER (PARTITION BY rank ORDER BY largest.spend DESC, largest.transactions DESC, account_name) <= 10
ORDER BY rank, largest.spend DESC, largest.transactions DESC, account_name;

-- GROUP BY, grouping sets and DISTINCT.
CREATE TABLE sales (region STRING, item STRING, amount INT);
INSERT INTO sales VALUES ('n', 'tea', 1), ('n', 'jam', 2), ('s', 'tea', 4), (NULL, 'tea', 8);
--> INSERT 0 4
SELECT region, item, sum(amount), GROUPING__ID, grouping(item, region) FROM sales GROUP BY CUBE (region, item) ORDER
  BY 4, 1, 2;
--> n | jam | 2 | 0 | 0
--> n | tea | 1 | 0 | 0
--> s | tea | 4 | 0 | 0
--> NULL | tea | 8 | 0 | 0
--> n | NULL | 3 | 1 | 2
--> s | NULL | 4 | 1 | 2
--> NULL | NULL | 8 | 1 | 2
--> NULL | jam | 2 | 2 | 1
--> NULL | tea | 13 | 2 | 1
--> NULL | NULL | 15 | 3 | 3
SELECT region, count(region), count(DISTINCT item) FROM sales GROUP BY region WITH ROLLUP ORDER BY GROUPING__ID,
  region;
--> n | 2 | 2
--> s | 1 | 1
--> NULL | 0 | 1
--> NULL | 3 | 2
SELECT region, item, max(amount) FROM sales GROUP BY GROUPING SETS (region, (item)) HAVING max(amount) > 2 ORDER BY
  3, 1, 2;
--> s | NULL | 4
--> NULL | tea | 8
--> NULL | NULL | 8

-- The grand total has a row when the table has none.
SELECT region, count(*), sum(amount), GROUPING__ID FROM sales WHERE amount > 99 GROUP BY ROLLUP (region);
--> NULL | 0 | NULL | 1
SELECT region, count(*) FROM sales WHERE amount > 99 GROUP BY region;
--> (no rows)

-- A key is matched whatever its spelling.
SELECT upper(SUBSTRING(s.item, 1, 1)) AS letter, count(*) FILTER (WHERE amount > 1) AS n FROM sales s GROUP BY
  substr(item, 1, 1) ORDER BY letter;
--> J | 1
--> T | 2
SELECT amount % 2 AS odd, sum(amount) AS amount FROM sales GROUP BY odd HAVING amount > 1;
--> 0 | 14
SELECT item, count(*) FROM sales GROUP BY 1 ORDER BY sum(amount) DESC;
--> tea | 3
--> jam | 1
SELECT DISTINCT length(item) + 1 FROM sales ORDER BY length(item) + 1;
--> 4
SELECT count(*) FROM (SELECT DISTINCT d FROM (VALUES (0.0D), (-0.0D), (sqrt(4D) - 2)) v (d)) zeros;
--> 1
SET hive.groupby.position.alias=false;
SELECT count(*) FROM sales GROUP BY 1;
--> 4

-- The place that a row would have in its group.
SELECT rank(4) WITHIN GROUP (ORDER BY amount) AS rank, dense_rank('s') WITHIN GROUP (ORDER BY region DESC) AS dense,
  percent_rank(4) WITHIN GROUP (ORDER BY amount) AS percent, cume_dist('n', 1) WITHIN GROUP (ORDER BY region, amount) AS share
  FROM sales;
--> 3 | 2 | 0.5 | 0.4

-- GROUP BY, grouping sets and DISTINCT.
CREATE TABLE sales (region STRING, item STRING, amount INT);
INSERT INTO sales VALUES ('n', 'tea', 1), ('n', 'jam', 2), ('s', 'tea', 4), (NULL, 'tea', 8);
SELECT region, item, sum(amount), GROUPING__ID, grouping(item, region) FROM sales GROUP BY CUBE (region, item) ORDER
  BY 4, 1, 2;
SELECT region, count(region), count(DISTINCT item) FROM sales GROUP BY region WITH ROLLUP ORDER BY GROUPING__ID,
  region;
SELECT region, item, max(amount) FROM sales GROUP BY GROUPING SETS (region, (item)) HAVING max(amount) > 2 ORDER BY
  3, 1, 2;

-- The grand total has a row when the table has none.
SELECT region, count(*), sum(amount), GROUPING__ID FROM sales WHERE amount > 99 GROUP BY ROLLUP (region);
SELECT region, count(*) FROM sales WHERE amount > 99 GROUP BY region;

-- A key is matched whatever its spelling.
SELECT upper(SUBSTRING(s.item, 1, 1)) AS letter, count(*) FILTER (WHERE amount > 1) AS n FROM sales s GROUP BY
  substr(item, 1, 1) ORDER BY letter;
SELECT amount % 2 AS odd, sum(amount) AS amount FROM sales GROUP BY odd HAVING amount > 1;
SELECT item, count(*) FROM sales GROUP BY 1 ORDER BY sum(amount) DESC;
SELECT DISTINCT length(item) + 1 FROM sales ORDER BY length(item) + 1;
SELECT count(*) FROM (SELECT DISTINCT d FROM (VALUES (0.0D), (-0.0D), (sqrt(4D) - 2)) v (d)) zeros;
SET hive.groupby.position.alias=false;
SELECT count(*) FROM sales GROUP BY 1;

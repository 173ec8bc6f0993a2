-- A GROUP BY starts before grouping sets and before joins that only look up names. The answers stay the same.
SET hive.query.results.cache.enabled=false;
CREATE TABLE sales STORED AS PARQUET AS
SELECT nullif(n % 5, 4) AS shop, n % 3 AS day, cast(n % 1000 / 100 AS DECIMAL(7,2)) AS price
FROM (SELECT posexplode(split(space(209999), ' ')) AS (n, blank)) exploded;
-- Shop 2 is there twice, and shop 3 is missing.
CREATE TABLE shops (id INT, town STRING) STORED AS PARQUET;
INSERT INTO shops VALUES (0, 'Ayr'), (1, 'Bath'), (2, 'Ayr'), (2, 'Crewe'), (9, 'Derby');
CREATE VIEW by_town AS
SELECT town, day % 2 AS odd, count(*) AS n, sum(price) AS total, avg(price) AS mean, size(collect_set(day)) AS days
FROM sales JOIN shops ON shop = id GROUP BY town, day % 2 WITH ROLLUP;

EXPLAIN SELECT town, sum(price) FROM sales JOIN shops ON shop = id GROUP BY town WITH ROLLUP;
SELECT * FROM by_town ORDER BY town, odd;
SELECT DISTINCT town, day FROM sales JOIN shops ON shop = id WHERE day > 0 OR price < 0 ORDER BY town, day;

-- Here the early GROUP BY gives up, and passes on a state for each row.
SET hive.groupby.mapaggr.checkinterval=1;
SET hive.map.aggr.hash.min.reduction=0;
SELECT * FROM by_town ORDER BY town, odd;

SET hive.transpose.aggr.join=false;
SELECT * FROM by_town ORDER BY town, odd;

-- What an OR implies for the keys filters the rows before they are grouped.
EXPLAIN SELECT * FROM (SELECT day, sum(price) AS total FROM sales GROUP BY day) days WHERE day = 1 AND total > 5 OR day = 2;

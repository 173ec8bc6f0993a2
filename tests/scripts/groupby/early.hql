-- A GROUP BY starts before grouping sets and before joins that only look up names. The answers stay the same.
SET hive.query.results.cache.enabled=false;
CREATE TABLE sales STORED AS PARQUET AS
SELECT nullif(n % 5, 4) AS shop, n % 3 AS day, cast(n % 1000 / 100 AS DECIMAL(7,2)) AS price
FROM (SELECT posexplode(split(space(209999), ' ')) AS (n, blank)) exploded;
-- Shop 2 is there twice, and shop 3 is missing.
CREATE TABLE shops (id INT, town STRING) STORED AS PARQUET;
INSERT INTO shops VALUES (0, 'Ayr'), (1, 'Bath'), (2, 'Ayr'), (2, 'Crewe'), (9, 'Derby');
--> INSERT 0 5
CREATE VIEW by_town AS
SELECT town, day % 2 AS odd, count(*) AS n, sum(price) AS total, avg(price) AS mean, size(collect_set(day)) AS days
FROM sales JOIN shops ON shop = id GROUP BY town, day % 2 WITH ROLLUP;

EXPLAIN SELECT town, sum(price) FROM sales JOIN shops ON shop = id GROUP BY town WITH ROLLUP;
--> Conditional Join: full outer on grouping__id = grouping__id [rows=~4]
--> │  why: a side may turn out small enough to hold
--> │  not Sort Merge Bucket Join or Bucket Map Join: a side is a computed result with no buckets; store
--> │    it in a table CLUSTERED BY the keys
--> │  not Map Join: the join keeps rows of the right side by themselves, so only the other side can be
--> │    held; name that in a MAPJOIN hint
--> ├─ Group By (complete): sum(sum) by town, grouping__id [rows=~4]
--> │  └─ Expand: each row 2 times [rows=~8]
--> │     └─ Group By (hash): sum(sum) by town [rows=~4]
--> │        │  why: grouping early leaves fewer rows for the steps above
--> │        └─ Map Join: inner on sales.shop = shops.id [rows=~5]
--> │           │  why: shops is small: with it, the tables held come to at most 100 B
--> │           │  not Sort Merge Bucket Join or Bucket Map Join: a side is a computed result with no
--> │           │    buckets; store it in a table CLUSTERED BY the keys
--> │           ├─ Group By (hash): sum(price) by shop [rows=~4]
--> │           │  │  why: grouping early leaves fewer rows for the steps above
--> │           │  └─ Table Scan: sales [rows=~210000]
--> │           └─ Table Scan: shops [rows=~5]
--> └─ Values: 1 row [rows=~1]
SELECT * FROM by_town ORDER BY town, odd;
--> Ayr | 0 | 56000 | 279160.00 | 4.985000 | 2
--> Ayr | 1 | 28000 | 139580.00 | 4.985000 | 1
--> Ayr | NULL | 84000 | 418740.00 | 4.985000 | 3
--> Bath | 0 | 28000 | 139580.00 | 4.985000 | 2
--> Bath | 1 | 14000 | 69790.00 | 4.985000 | 1
--> Bath | NULL | 42000 | 209370.00 | 4.985000 | 3
--> Crewe | 0 | 28000 | 139860.00 | 4.995000 | 2
--> Crewe | 1 | 14000 | 69930.00 | 4.995000 | 1
--> Crewe | NULL | 42000 | 209790.00 | 4.995000 | 3
--> NULL | NULL | 168000 | 837900.00 | 4.987500 | 3
SELECT DISTINCT town, day FROM sales JOIN shops ON shop = id WHERE day > 0 OR price < 0 ORDER BY town, day;
--> Ayr | 1
--> Ayr | 2
--> Bath | 1
--> Bath | 2
--> Crewe | 1
--> Crewe | 2

-- Here the early GROUP BY gives up, and passes on a state for each row.
SET hive.groupby.mapaggr.checkinterval=1;
SET hive.map.aggr.hash.min.reduction=0;
SELECT * FROM by_town ORDER BY town, odd;
--> Ayr | 0 | 56000 | 279160.00 | 4.985000 | 2
--> Ayr | 1 | 28000 | 139580.00 | 4.985000 | 1
--> Ayr | NULL | 84000 | 418740.00 | 4.985000 | 3
--> Bath | 0 | 28000 | 139580.00 | 4.985000 | 2
--> Bath | 1 | 14000 | 69790.00 | 4.985000 | 1
--> Bath | NULL | 42000 | 209370.00 | 4.985000 | 3
--> Crewe | 0 | 28000 | 139860.00 | 4.995000 | 2
--> Crewe | 1 | 14000 | 69930.00 | 4.995000 | 1
--> Crewe | NULL | 42000 | 209790.00 | 4.995000 | 3
--> NULL | NULL | 168000 | 837900.00 | 4.987500 | 3

SET hive.transpose.aggr.join=false;
SELECT * FROM by_town ORDER BY town, odd;
--> Ayr | 0 | 56000 | 279160.00 | 4.985000 | 2
--> Ayr | 1 | 28000 | 139580.00 | 4.985000 | 1
--> Ayr | NULL | 84000 | 418740.00 | 4.985000 | 3
--> Bath | 0 | 28000 | 139580.00 | 4.985000 | 2
--> Bath | 1 | 14000 | 69790.00 | 4.985000 | 1
--> Bath | NULL | 42000 | 209370.00 | 4.985000 | 3
--> Crewe | 0 | 28000 | 139860.00 | 4.995000 | 2
--> Crewe | 1 | 14000 | 69930.00 | 4.995000 | 1
--> Crewe | NULL | 42000 | 209790.00 | 4.995000 | 3
--> NULL | NULL | 168000 | 837900.00 | 4.987500 | 3

-- What an OR implies for the keys filters the rows before they are grouped.
EXPLAIN SELECT * FROM (SELECT day, sum(price) AS total FROM sales GROUP BY day) days WHERE day = 1 AND total > 5 OR day = 2;
--> Filter: day = 1 AND sum > 5.00 OR day = 2 [rows=~1]
--> └─ Group By (complete): sum(price) by day [rows=~3]
-->    └─ Table Scan: sales [rows=~116667]
-->          filter: day = 1 OR day = 2

-- The values of a DISTINCT call are among the early keys.
RESET hive.transpose.aggr.join;
EXPLAIN SELECT shop, count(DISTINCT price), sum(price) FROM sales GROUP BY shop, day GROUPING SETS (shop, day);
--> Group By (complete): count(price), sum(sum) by shop, day, grouping__id [rows=~4]
--> └─ Group By (complete): sum(sum) by shop, day, grouping__id, price [rows=~3944]
-->    └─ Expand: each row 2 times [rows=~23664]
-->       └─ Group By (hash): sum(price) by day, price, shop [rows=~11832]
-->          │  why: grouping early leaves fewer rows for the steps above
-->          └─ Table Scan: sales [rows=~210000]
SELECT shop, day, count(DISTINCT price), sum(price) FROM sales WHERE shop < 2 GROUP BY shop, day WITH ROLLUP;
--> 0 | 0 | 200 | 69650.00
--> 0 | 1 | 200 | 69650.00
--> 0 | 2 | 200 | 69650.00
--> 0 | NULL | 200 | 208950.00
--> 1 | 0 | 200 | 69790.00
--> 1 | 1 | 200 | 69790.00
--> 1 | 2 | 200 | 69790.00
--> 1 | NULL | 200 | 209370.00
--> NULL | NULL | 400 | 418320.00
SET hive.transpose.aggr.join=false;
SELECT shop, day, count(DISTINCT price), sum(price) FROM sales WHERE shop < 2 GROUP BY shop, day WITH ROLLUP;
--> 0 | 0 | 200 | 69650.00
--> 0 | 1 | 200 | 69650.00
--> 0 | 2 | 200 | 69650.00
--> 0 | NULL | 200 | 208950.00
--> 1 | 0 | 200 | 69790.00
--> 1 | 1 | 200 | 69790.00
--> 1 | 2 | 200 | 69790.00
--> 1 | NULL | 200 | 209370.00
--> NULL | NULL | 400 | 418320.00

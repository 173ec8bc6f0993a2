-- Which queries a materialized view can answer, and why not the others.
CREATE TABLE sales (shop INT, item INT, day DATE, units INT, price DECIMAL(7,2), weight DOUBLE) STORED AS ORC;
CREATE TABLE shops (id INT, town STRING, size INT);
CREATE TABLE items (id INT, kind STRING);
INSERT INTO sales VALUES (1, 1, '2024-01-01', 2, 1.10, 0.5), (1, 2, '2024-02-01', NULL, 2.25, -0.0D), (2, 1, '2025-01-01', 5, NULL, 0.0), (2, 1, '2025-01-01', 1, 9.99, 4), (3, 2, NULL, 7, 0.01, NULL), (NULL, 2, '2025-03-01', 1, 5, 1);
--> INSERT 0 6
INSERT INTO shops VALUES (1, 'Ayr', 10), (2, 'Bath', 20), (3, 'Ayr', 30), (4, NULL, 40);
--> INSERT 0 4
INSERT INTO items VALUES (1, 'honey'), (2, 'wax'), (2, 'wax');
--> INSERT 0 3
CREATE MATERIALIZED VIEW daily AS
SELECT town, item, day, count(*) AS n, sum(units) AS units, count(units) AS counted, sum(price) AS total, count(price) AS priced, min(price) AS least, max(weight) AS most
FROM sales JOIN shops ON shop = id GROUP BY town, item, day;

-- Any spelling of the join, coarser groups, and filters and expressions on the keys.
EXPLAIN SELECT town, sum(units) FROM sales s JOIN shops p ON s.shop = p.id WHERE item = 1 GROUP BY town;
--> Group By (complete): sum(units) by town [rows=~2]
--> │  uses materialized view: daily
--> └─ Table Scan: daily [rows=~2]
-->       filter: item = 1
-- @columns
-- @views
SELECT p.town, count(1), sum(price), avg(price), avg(units), min(price), max(weight) FROM shops p, sales s WHERE p.id = s.shop GROUP BY p.town;
--> town text | _c1 int8 | _c2 numeric(17,2) | _c3 numeric(11,6) | _c4 float8 | _c5 numeric(7,2) | _c6 float8
--> Ayr | 3 | 3.36 | 1.120000 | 4.5 | 0.01 | 0.5
--> Bath | 2 | 9.99 | 9.990000 | 3.0 | 9.99 | 4.0
--> VIEW daily is used
-- @views
SELECT year(day), upper(town), count(DISTINCT item), max(day) FROM sales JOIN shops ON shop = id WHERE day >= '2024-02-01' GROUP BY year(day), upper(town);
--> 2024 | AYR | 1 | 2024-02-01
--> 2025 | BATH | 1 | 2025-01-01
--> VIEW daily is used
-- @views
SELECT town, sum(units) AS units FROM sales JOIN shops ON shop = id GROUP BY town HAVING count(*) > 2 ORDER BY units DESC LIMIT 1;
--> Ayr | 9
--> VIEW daily is used
-- @views
SELECT DISTINCT town FROM sales JOIN shops ON shop = id;
--> Ayr
--> Bath
--> VIEW daily is used
-- @views
SELECT sum(units) FILTER (WHERE item = 1), sum(item), count(day) FROM sales JOIN shops ON shop = id;
--> 8 | 7 | 4
--> VIEW daily is used
-- @views
SELECT town, item, sum(units), grouping__id FROM sales JOIN shops ON shop = id GROUP BY town, item WITH ROLLUP;
--> Ayr | 1 | 2 | 0
--> Ayr | 2 | 7 | 0
--> Ayr | NULL | 9 | 1
--> Bath | 1 | 6 | 0
--> Bath | NULL | 6 | 1
--> NULL | NULL | 15 | 3
--> VIEW daily is used
-- Of no rows, a count is 0.
-- @views
SELECT count(*), count(units), sum(units), avg(price), min(price) FROM sales JOIN shops ON shop = id WHERE town = 'Oban';
--> 0 | 0 | NULL | NULL | NULL
--> VIEW daily is used

-- A further table may repeat the view's rows.
-- @views
SELECT kind, count(*), sum(price), avg(units), sum(items.id) FROM items JOIN sales ON items.id = item JOIN shops ON shop = shops.id GROUP BY kind;
--> honey | 3 | 11.09 | 2.6666666666666665 | 3
--> wax | 4 | 4.52 | 7.0 | 8
--> VIEW daily is used

-- Subqueries, CTEs, plain views and writes.
-- @views
SELECT kind FROM items WHERE id IN (SELECT item FROM sales JOIN shops ON shop = shops.id GROUP BY item HAVING sum(units) > 7);
--> honey
--> VIEW daily is used
-- @views
WITH joined AS (SELECT * FROM sales JOIN shops ON shop = id) SELECT town, count(*) FROM joined GROUP BY town;
--> Ayr | 3
--> Bath | 2
--> VIEW daily is used
-- @views
WITH towns AS (SELECT town, count(*) AS n FROM sales JOIN shops ON shop = id GROUP BY town) SELECT a.town, b.town FROM towns a JOIN towns b ON a.n < b.n;
--> Bath | Ayr
--> VIEW daily is used
CREATE VIEW by_town AS SELECT town, sum(price) AS total FROM sales JOIN shops ON shop = id GROUP BY town;
-- @views
SELECT town, rank() OVER (ORDER BY total) FROM by_town;
--> Ayr | 1
--> Bath | 2
--> VIEW daily is used
-- @views
CREATE TABLE copied AS SELECT * FROM by_town;
--> VIEW daily is used
-- @views
INSERT INTO copied SELECT 'all', sum(price) FROM sales JOIN shops ON shop = id;
--> INSERT 0 1
--> VIEW daily is used
SELECT * FROM copied;
--> Ayr | 3.36
--> Bath | 9.99
--> all | 13.35

-- What it cannot answer.
-- @views
SELECT count(*) FROM sales;
--> 6
--> VIEW daily is not: no part of the query has inner joins of all its tables
-- @views
SELECT count(*) FROM sales LEFT JOIN shops ON shop = id;
--> 6
--> VIEW daily is not: no part of the query has inner joins of all its tables
-- @views
SELECT count(*) FROM sales JOIN shops ON item = id;
--> 6
--> VIEW daily is not: it has only the rows with shop = id
-- @views
SELECT town FROM sales JOIN shops ON shop = id WHERE item = 2;
--> Ayr
--> Ayr
--> VIEW daily is not: it holds groups, and the query needs rows
-- @views
SELECT count(*) FROM sales JOIN shops ON shop = id WHERE size > 10;
--> 3
--> VIEW daily is not: size cannot be computed from it
-- @views
SELECT avg(weight) FROM sales JOIN shops ON shop = id;
--> 1.125
--> VIEW daily is not: avg(weight) cannot be computed from it
-- @views
SELECT count(DISTINCT units) FROM sales JOIN shops ON shop = id;
--> 4
--> VIEW daily is not: count(DISTINCT units) cannot be computed from it
-- @views
SELECT count(*) FROM sales JOIN shops ON shop = id WHERE rand() < 2;
--> 5
--> VIEW daily is not: it holds groups, and the query needs rows
-- @views
SELECT count(*) FROM sales TABLESAMPLE (100 ROWS) JOIN shops ON shop = id;
--> 5
--> VIEW daily is not: the query reads a sample or another version of its tables
-- @views
SELECT /*+ MAPJOIN(shops) */ count(*) FROM sales JOIN shops ON shop = id;
--> 5
--> VIEW daily is not: a join hint names one of its tables
SET hive.materializedview.rewriting=false;
-- @views
SELECT count(*) FROM sales JOIN shops ON shop = id;
--> 5
--> VIEW daily is not: hive.materializedview.rewriting is off
RESET hive.materializedview.rewriting;
ALTER MATERIALIZED VIEW daily DISABLE REWRITE;
-- @views
SELECT count(*) FROM sales JOIN shops ON shop = id;
--> 5
--> VIEW daily is not: it has DISABLE REWRITE
SHOW MATERIALIZED VIEWS;
--> daily | No | Manual refresh | Available for insert operations only
ALTER MATERIALIZED VIEW daily ENABLE REWRITE;

-- The cheapest is taken.
CREATE MATERIALIZED VIEW towns AS SELECT town, count(*) AS n FROM sales JOIN shops ON shop = id GROUP BY town;
-- @views
SELECT count(*) FROM sales JOIN shops ON shop = id;
--> 5
--> VIEW daily is not: reading towns costs no more
--> VIEW towns is used
DROP MATERIALIZED VIEW daily;
DROP MATERIALIZED VIEW towns;

-- A view of rows answers narrower ranges. It need not store a column that only its own conditions read.
CREATE MATERIALIZED VIEW large PARTITIONED ON (item) AS SELECT item, shop, units, price * units AS value FROM sales WHERE units > 1 AND day IS NOT NULL ORDER BY shop;
-- @views
SELECT shop, price * units FROM sales WHERE units BETWEEN 2 AND 6 AND day IS NOT NULL AND item = 1;
--> 1 | 2.20
--> 2 | NULL
--> VIEW large is used
-- @views
SELECT item, percentile(units, 0.5) FROM sales WHERE units IN (2, 3, 4, 5) AND day IS NOT NULL GROUP BY item;
--> 1 | 3.5
--> VIEW large is used
-- @views
SELECT shop, town FROM sales LEFT JOIN shops ON shop = id WHERE (units = 2 OR units > 4) AND day IS NOT NULL;
--> 1 | Ayr
--> 2 | Bath
--> VIEW large is used
-- @views
SELECT shop FROM sales WHERE units >= 1 AND day IS NOT NULL;
--> 1
--> 2
--> 2
--> NULL
--> VIEW large is not: it has only the rows with units > 1
-- @views
SELECT shop FROM sales WHERE units > 1 AND day > '2024-06-01';
--> 2
--> VIEW large is not: day cannot be computed from it
DROP MATERIALIZED VIEW large;

-- Any aggregate, and a HAVING, serve the same groups.
CREATE MATERIALIZED VIEW busy AS SELECT shop, item, round(avg(price), 1) AS mean, count(DISTINCT day) AS days, sum(units) AS units FROM sales GROUP BY shop, item HAVING sum(units) > 1;
-- @views
SELECT shop, round(avg(price), 1), count(DISTINCT day) FROM sales WHERE item = 1 GROUP BY shop HAVING sum(units) > 2;
--> 2 | 10.0 | 1
--> VIEW busy is used
-- @views
SELECT shop, item FROM sales GROUP BY shop, item HAVING sum(units) > 0;
--> 1 | 1
--> 2 | 1
--> 3 | 2
--> NULL | 2
--> VIEW busy is not: it has only the rows with (sum(units)) > 1
-- @views
SELECT shop FROM sales GROUP BY shop HAVING sum(units) > 1;
--> 1
--> 2
--> 3
--> VIEW busy is not: its groups are not the query's, and cannot be made into them
DROP MATERIALIZED VIEW busy;

-- With no keys there is a row even if the table has none.
CREATE TABLE nothing (k INT);
CREATE MATERIALIZED VIEW zero AS SELECT count(*) AS n, max(k) AS most FROM nothing;
-- @views
SELECT count(*), max(k) FROM nothing;
--> 0 | NULL
--> VIEW zero is used
-- @views
SELECT count(*) FROM nothing GROUP BY 'a';
--> (no rows)
--> VIEW zero is not: its groups are not the query's, and cannot be made into them
-- @views
SELECT max(1) FROM nothing;
--> NULL
--> VIEW zero is not: max(1) cannot be computed from it

-- A table that is joined to itself is paired either way.
CREATE MATERIALIZED VIEW pairs AS SELECT a.id AS small, b.id AS big FROM shops a JOIN shops b ON a.town = b.town WHERE a.size < b.size;
-- @views
SELECT x.id, y.id FROM shops x, shops y WHERE y.town = x.town AND x.size > y.size;
--> 3 | 1
--> VIEW pairs is used
DROP MATERIALIZED VIEW pairs;

-- The two zeros are one key, but a function can tell them apart.
CREATE MATERIALIZED VIEW weights AS SELECT weight, count(*) AS n FROM sales GROUP BY weight;
-- @views
SELECT count(*) FROM sales WHERE weight = 0;
--> 2
--> VIEW weights is used
-- @views
SELECT count(*) FROM sales WHERE CAST(weight AS STRING) = '0.0';
--> 1
--> VIEW weights is not: weight cannot be computed from it
DROP MATERIALIZED VIEW weights;
CREATE MATERIALIZED VIEW heavy AS SELECT weight FROM sales WHERE weight > -0.0D;
-- @views
SELECT count(*) FROM sales WHERE weight >= 0.0D;
--> 5
--> VIEW heavy is not: it has only the rows with weight > -0.0
DROP MATERIALIZED VIEW heavy;

-- A view that has more rows than the query would read.
CREATE TABLE numbers AS SELECT pos AS k FROM (SELECT posexplode(split(space(500), ''))) exploded;
CREATE MATERIALIZED VIEW products AS SELECT a.k AS a, b.k AS b FROM numbers a, numbers b;
-- @views
SELECT count(*) FROM numbers a, numbers b WHERE a.k = b.k;
--> 501
--> VIEW products is not: reading the tables costs less

-- PostgreSQL's sums and means, in a view of that dialect.
SET skep.dialect=postgres;
CREATE MATERIALIZED VIEW exact AS SELECT shop, sum(units::bigint) AS units, count(units::bigint) AS counted, sum(price) AS total, count(price) AS priced FROM sales GROUP BY shop;
-- @columns
-- @views
-- @postgres_text
SELECT sum(units::bigint), avg(units::bigint), sum(price), avg(price) FROM sales;
--> sum numeric(29,0) | avg numeric(38,16) | sum numeric(17,2) | avg numeric(38,16)
--> 16 | 3.2000000000000000 | 18.35 | 3.6700000000000000
--> VIEW exact is used

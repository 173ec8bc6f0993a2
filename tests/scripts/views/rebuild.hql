-- REBUILD reads only what was appended, where it can.
CREATE TABLE sales (shop INT, item INT, day DATE, units INT, price DECIMAL(7,2), weight DOUBLE) STORED AS ORC;
CREATE TABLE shops (id INT, town STRING, size INT);
CREATE TABLE items (id INT, kind STRING);
INSERT INTO sales VALUES (1, 1, '2024-01-01', 2, 1.10, 0.5), (1, 2, '2024-02-01', NULL, 2.25, -0.0), (2, 1, '2025-01-01', 5, NULL, 0.0), (2, 1, '2025-01-01', 1, 9.99, 4), (3, 2, NULL, 7, 0.01, NULL), (NULL, 2, '2025-03-01', 1, 5, 1);
--> INSERT 0 6
INSERT INTO shops VALUES (1, 'Ayr', 10), (2, 'Bath', 20), (3, 'Ayr', 30), (4, NULL, 40);
--> INSERT 0 4
INSERT INTO items VALUES (1, 'honey'), (2, 'wax'), (2, 'wax');
--> INSERT 0 3
CREATE MATERIALIZED VIEW v PARTITIONED ON (town) AS
SELECT town, count(*) AS n, sum(price) AS total, count(price) AS priced, avg(price) AS mean, max(day) AS last FROM sales JOIN shops ON shop = id GROUP BY town;
ALTER MATERIALIZED VIEW v REBUILD;
--> NOTICE: materialized view "v" is up to date
INSERT INTO sales VALUES (1, 1, '2026-01-01', 1, 3, 1), (5, 1, '2026-01-01', 1, 4, 1);
--> INSERT 0 2
ALTER MATERIALIZED VIEW v REBUILD;
--> NOTICE: materialized view "v" took in the new rows of sales
-- New rows of one table join old and new rows of the other.
INSERT INTO shops VALUES (5, 'Cork', 1), (2, 'Deal', 1);
--> INSERT 0 2
INSERT INTO sales VALUES (5, 1, '2026-02-01', 1, 8, 1);
--> INSERT 0 1
ALTER MATERIALIZED VIEW v REBUILD;
--> NOTICE: materialized view "v" took in the new rows of sales, shops
SELECT * FROM v;
--> 2 | 12.00 | 2 | 6.000000 | 2026-02-01 | Cork
--> 2 | 9.99 | 1 | 9.990000 | 2025-01-01 | Bath
--> 2 | 9.99 | 1 | 9.990000 | 2025-01-01 | Deal
--> 4 | 6.36 | 4 | 1.590000 | 2026-01-01 | Ayr
-- @views
SELECT town, count(*), sum(price), count(price), avg(price), max(day) FROM sales JOIN shops ON shop = id GROUP BY town;
--> Ayr | 4 | 6.36 | 4 | 1.590000 | 2026-01-01
--> Bath | 2 | 9.99 | 1 | 9.990000 | 2025-01-01
--> Cork | 2 | 12.00 | 2 | 6.000000 | 2026-02-01
--> Deal | 2 | 9.99 | 1 | 9.990000 | 2025-01-01
--> VIEW v is used
DELETE FROM shops WHERE town = 'Deal';
--> DELETE 1
ALTER MATERIALIZED VIEW v REBUILD;
SHOW PARTITIONS v;
--> town=Ayr
--> town=Bath
--> town=Cork
SET hive.materializedview.rebuild.incremental=false;
ALTER MATERIALIZED VIEW v REBUILD;
RESET hive.materializedview.rebuild.incremental;
DROP MATERIALIZED VIEW v;

-- Rows are appended, even those of a file that is like an earlier one. Groups that cannot be merged are made anew.
CREATE TABLE t (k INT) PARTITIONED BY (p INT);
INSERT INTO t VALUES (1, 1), (2, 2);
--> INSERT 0 2
CREATE MATERIALIZED VIEW pairs AS SELECT a.k, b.p FROM t a JOIN t b ON a.k = b.k WHERE a.p = 1;
CREATE MATERIALIZED VIEW counted AS SELECT count(*) AS n FROM t WHERE p = 1;
CREATE MATERIALIZED VIEW means AS SELECT p, avg(k) AS mean FROM t GROUP BY p;
CREATE MATERIALIZED VIEW ranked AS SELECT k, rank() OVER (ORDER BY k) AS place FROM t;
SHOW MATERIALIZED VIEWS;
--> counted | Yes | Manual refresh | Available for insert operations only
--> means | Yes | Manual refresh | Not available
--> pairs | Yes | Manual refresh | Available for insert operations only
--> ranked | Yes | Manual refresh | Not available
REFRESH MATERIALIZED VIEW ranked;
--> NOTICE: materialized view "ranked" is up to date
INSERT INTO t VALUES (1, 1), (2, 2);
--> INSERT 0 2
REFRESH MATERIALIZED VIEW pairs;
--> NOTICE: materialized view "pairs" took in the new rows of t
REFRESH MATERIALIZED VIEW counted;
--> NOTICE: materialized view "counted" took in the new rows of t
REFRESH MATERIALIZED VIEW means;
REFRESH MATERIALIZED VIEW ranked;
SELECT * FROM pairs;
--> 1 | 1
--> 1 | 1
--> 1 | 1
--> 1 | 1
SELECT * FROM counted;
--> 2
SELECT * FROM ranked;
--> 1 | 1
--> 1 | 1
--> 2 | 3
--> 2 | 3

-- The files that a view has seen are not merged with later ones when the transaction commits.
BEGIN;
INSERT INTO t SELECT 3, 1;
--> INSERT 0 1
INSERT INTO t SELECT 4, 1;
--> INSERT 0 1
REFRESH MATERIALIZED VIEW counted;
--> NOTICE: materialized view "counted" took in the new rows of t
INSERT INTO t SELECT 5, 1;
--> INSERT 0 1
INSERT INTO t SELECT 6, 1;
--> INSERT 0 1
COMMIT;
REFRESH MATERIALIZED VIEW counted;
--> NOTICE: materialized view "counted" took in the new rows of t
SELECT * FROM counted;
--> 6

-- A transaction whose snapshot is older than another's REBUILD does not add the same rows again.
INSERT INTO t VALUES (1, 2);
--> INSERT 0 1
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT count(*) FROM pairs;
--> 4
-- @session other
REFRESH MATERIALIZED VIEW pairs;
--> NOTICE: materialized view "pairs" took in the new rows of t
-- @session tester
REFRESH MATERIALIZED VIEW pairs;
--> ERROR 40001: could not serialize access due to a concurrent change
--> DETAIL: Another transaction has changed the same table or database since this one's snapshot.
--> HINT: Run the transaction again.
COMMIT;
SELECT count(*) FROM pairs;
--> 10
-- @views
SELECT count(*) FROM t a JOIN t b ON a.k = b.k WHERE a.p = 1;
--> 10
--> VIEW counted is not: k cannot be computed from it
--> VIEW means is not: k cannot be computed from it
--> VIEW pairs is used
--> VIEW ranked is not: its query is more than filters, inner joins and one GROUP BY over tables

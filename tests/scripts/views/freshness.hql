-- A materialized view is used only while it has the rows that its tables would give.
CREATE TABLE t (k INT, n INT) PARTITIONED BY (p INT);
INSERT INTO t VALUES (1, 1, 1), (1, 2, 2);
--> INSERT 0 2
CREATE MATERIALIZED VIEW v AS SELECT k, sum(n) AS n FROM t GROUP BY k;
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 3
--> VIEW v is used
INSERT INTO t VALUES (1, 4, 1);
--> INSERT 0 1
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 7
--> VIEW v is not: rows have been added to t since it was built
-- The view is right again for the rows that it saw.
RESTORE TABLE t TO VERSION 2;
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 3
--> VIEW v is used
-- @views
SELECT k, sum(n) FROM t FOR SYSTEM_VERSION AS OF 3 GROUP BY k;
--> 1 | 7
--> VIEW v is not: the query reads a sample or another version of its tables
-- @restart
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 3
--> VIEW v is used

-- A transaction sees its own rows, and its own REBUILD.
BEGIN;
INSERT INTO t VALUES (1, 8, 1);
--> INSERT 0 1
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 11
--> VIEW v is not: rows have been added to t since it was built
ALTER MATERIALIZED VIEW v REBUILD;
--> NOTICE: materialized view "v" took in the new rows of t
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 11
--> VIEW v is used
-- @session other
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 3
--> VIEW v is used
-- @session tester
ROLLBACK;
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 3
--> VIEW v is used

-- Under REPEATABLE READ, a later REBUILD does not show.
BEGIN ISOLATION LEVEL REPEATABLE READ;
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 3
--> VIEW v is used
-- @session other
INSERT INTO t VALUES (1, 16, 3);
--> INSERT 0 1
ALTER MATERIALIZED VIEW v REBUILD;
--> NOTICE: materialized view "v" took in the new rows of t
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 19
--> VIEW v is used
-- @session tester
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 3
--> VIEW v is not: its own files or definition have changed since it was built
COMMIT;
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 19
--> VIEW v is used

-- Changes to partitions, columns and the SerDe.
ALTER TABLE t DROP PARTITION (p=3);
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 3
--> VIEW v is not: the files of t have changed since it was built
ALTER MATERIALIZED VIEW v REBUILD;
ALTER TABLE t PARTITION (p=2) SET SERDEPROPERTIES ('serialization.null.format'='2');
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 1
--> VIEW v is not: the files of t have changed since it was built
ALTER MATERIALIZED VIEW v REBUILD;
ALTER TABLE t CHANGE n n BIGINT;
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 1
--> VIEW v is not: t has been altered since it was built
ALTER MATERIALIZED VIEW v REBUILD;

-- Another table of the same name.
CREATE TEMPORARY TABLE t (k INT, n BIGINT);
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> (no rows)
--> VIEW v is not: no part of the query has inner joins of all its tables
DROP TABLE t;
ALTER TABLE t RENAME TO renamed;
-- @views
SELECT k, sum(n) FROM renamed GROUP BY k;
--> 1 | 1
--> VIEW v is not: its query no longer works, or not in this session
CREATE TABLE t (k INT, n BIGINT);
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> (no rows)
--> VIEW v is not: no part of the query has inner joins of all its tables
-- @views
SELECT k, sum(n) FROM renamed GROUP BY k;
--> 1 | 1
--> VIEW v is not: no part of the query has inner joins of all its tables
DROP TABLE t;
ALTER TABLE renamed RENAME TO t;
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 1 | 1
--> VIEW v is used
DROP TABLE t;
CREATE TABLE t (k INT, n BIGINT);
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> (no rows)
--> VIEW v is not: a table that it was built from has been dropped
INSERT INTO t VALUES (5, 5);
--> INSERT 0 1
ALTER MATERIALIZED VIEW v REBUILD;

-- The view's own name, definition and files.
ALTER TABLE v RENAME TO w;
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 5 | 5
--> VIEW w is used
ALTER TABLE w SET TBLPROPERTIES ('orc.compress'='ZLIB');
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 5 | 5
--> VIEW w is not: its own files or definition have changed since it was built
ALTER MATERIALIZED VIEW w REBUILD;
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 5 | 5
--> VIEW w is used
DROP MATERIALIZED VIEW w;
CREATE MATERIALIZED VIEW v LOCATION '${hivevar:tmp}/stored' AS SELECT k, sum(n) AS n FROM t GROUP BY k;
-- @file stored/000000_0
--| not what was written
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 5 | 5
--> VIEW v is not: using it failed: could not read "$TMP/stored/000000_0": it does not end as an ORC file does
ALTER MATERIALIZED VIEW v REBUILD;
-- @views
SELECT k, sum(n) FROM t GROUP BY k;
--> 5 | 5
--> VIEW v is used
DROP MATERIALIZED VIEW v;

-- Files that another program writes.
-- @file outside/a
--| 1
CREATE EXTERNAL TABLE e (k INT) LOCATION '${hivevar:tmp}/outside';
CREATE MATERIALIZED VIEW of_e AS SELECT sum(k) AS total FROM e;
-- @views
SELECT sum(k) FROM e;
--> 1
--> VIEW of_e is used
-- @file outside/a
--| 2
-- @views
SELECT sum(k) FROM e;
--> 2
--> VIEW of_e is not: the files of e have changed since it was built

-- Iceberg.
CREATE TABLE ice (k INT) STORED BY ICEBERG;
INSERT INTO ice VALUES (1), (2);
--> INSERT 0 2
CREATE MATERIALIZED VIEW of_ice AS SELECT sum(k) AS total FROM ice;
-- @views
SELECT sum(k) FROM ice;
--> 3
--> VIEW of_ice is used
INSERT INTO ice VALUES (4);
--> INSERT 0 1
ALTER MATERIALIZED VIEW of_ice REBUILD;
--> NOTICE: materialized view "of_ice" took in the new rows of ice
DELETE FROM ice WHERE k = 1;
--> DELETE 1
-- @views
SELECT sum(k) FROM ice;
--> 6
--> VIEW of_ice is not: the files of ice have changed since it was built
ALTER MATERIALIZED VIEW of_ice REBUILD;
-- @views
SELECT sum(k) FROM ice;
--> 6
--> VIEW of_ice is used

-- What the query means: its plain views, its functions and its user.
CREATE VIEW some_rows AS SELECT * FROM t WHERE k > 1;
CREATE FUNCTION scaled(n BIGINT) AS n * 2;
CREATE MATERIALIZED VIEW v AS SELECT scaled(n) AS n FROM some_rows;
-- @views
SELECT n * 2 FROM t WHERE k > 1;
--> 10
--> VIEW v is used
CREATE OR REPLACE VIEW some_rows AS SELECT * FROM t WHERE k > 7;
-- @views
SELECT scaled(n) FROM some_rows;
--> (no rows)
--> VIEW v is not: its query now means something else than when it was built
ALTER MATERIALIZED VIEW v REBUILD;
CREATE TEMPORARY MACRO scaled(n BIGINT) n * 3;
-- @views
SELECT scaled(n) FROM some_rows;
--> (no rows)
--> VIEW v is not: n cannot be computed from it
DROP TEMPORARY MACRO scaled;
CREATE OR REPLACE FUNCTION scaled(n BIGINT) AS n * 4;
-- @views
SELECT scaled(n) FROM some_rows;
--> (no rows)
--> VIEW v is not: its query now means something else than when it was built
DROP MATERIALIZED VIEW v;
CREATE MATERIALIZED VIEW v AS SELECT k FROM t WHERE length(current_user()) > k;
-- @views
SELECT k FROM t WHERE length(current_user()) > k;
--> 5
--> VIEW v is used
-- @session other
-- @views
SELECT k FROM t WHERE length(current_user()) > k;
--> (no rows)
--> VIEW v is not: its query now means something else than when it was built
DROP MATERIALIZED VIEW v;

-- A setting counts for the views whose rows it can change.
SET TIME ZONE 'UTC';
CREATE MATERIALIZED VIEW hours AS SELECT from_unixtime(n) AS hour FROM t;
CREATE MATERIALIZED VIEW keys AS SELECT k FROM t;
SET TIME ZONE 'Asia/Tokyo';
-- @views
SELECT from_unixtime(n) FROM t;
--> 1970-01-01 09:00:05
--> VIEW hours is not: it was built with another time zone
--> VIEW keys is not: n cannot be computed from it
-- @views
SELECT k FROM t;
--> 5
--> VIEW hours is not: k cannot be computed from it
--> VIEW keys is used
SET hive.lazysimple.extended_boolean_literal=true;
-- @views
SELECT k FROM t;
--> 5
--> VIEW hours is not: k cannot be computed from it
--> VIEW keys is not: it was built with another setting for reading files
RESET hive.lazysimple.extended_boolean_literal;
SET skep.hive.version=2;
-- @views
SELECT k FROM t;
--> 5
--> VIEW hours is not: k cannot be computed from it
--> VIEW keys is not: it was built with another skep.hive.version

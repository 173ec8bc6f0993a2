-- count, min and max come from statistics when those are certain, and from the files otherwise.
CREATE TABLE t (n INT, s STRING, d DECIMAL(5,2), f DOUBLE, at TIMESTAMP, list ARRAY<INT>) PARTITIONED BY (p INT) STORED AS PARQUET;
SELECT count(*), count(n), min(n), max(p) FROM t;
--> 0 | 0 | NULL | NULL
INSERT INTO t VALUES (1, 'b', 1.5, 0.0, '2025-01-01 00:00:00.5', array(1), 1), (NULL, NULL, NULL, NULL, NULL, NULL, 2);
--> INSERT 0 2
INSERT INTO t VALUES (3, 'a', -2, -double(0), '1999-01-01', array(2), 1), (7, 'c', 0, 4, NULL, NULL, NULL);
--> INSERT 0 2
ALTER TABLE t ADD PARTITION (p = 9);
EXPLAIN SELECT count(*), count(n), min(s), max(p) FROM t WHERE p IN (1, 2);
--> Statistics: count(*), count(n), min(s), max(p) of t [rows=~1]
-->    partitions: 2 of 4
-->    filter: p = 1 OR p = 2
-->    why: every file matches its statistics, so none is read
SELECT count(*), count(n), count(p), count(NULL), min(s), max(s), min(d), min(f), max(at), min(p), max(p) FROM t;
--> 4 | 3 | 3 | 0 | a | c | -2.00 | -0.0 | 2025-01-01 00:00:00.5 | 1 | 2
SELECT count(*), count(n), min(n) FROM t WHERE p = 2;
--> 1 | 0 | NULL
SELECT count(*), max(n) FROM t WHERE p IS NULL OR p % 2 = 1;
--> 3 | 7
CREATE VIEW v AS SELECT n AS m, n + 1 AS next, p FROM t;
EXPLAIN SELECT max(m) FROM v;
--> Statistics: max(n) of t [rows=~1]
-->    partitions: 4 of 4
-->    why: every file matches its statistics, so none is read

-- Statistics cannot answer these.
EXPLAIN SELECT max(next) FROM v;
--> Group By (complete): max(next) [rows=~1]
--> └─ Select: n + 1 [rows=~4]
-->    └─ Table Scan: t [rows=~4]
-->          partitions: 4 of 4
SELECT count(*) FROM t WHERE n = 3;
--> 1
SELECT count(*) FROM t WHERE p = 1 AND rand() > 2;
--> 0
SELECT count(DISTINCT p), count(*) FILTER (WHERE n > 1) FROM t;
--> 2 | 2
SELECT count(n, p), count(list) FROM t;
--> 2 | 2
SELECT count(*) FROM t TABLESAMPLE (1 ROWS);
--> 1
SELECT count(*) FROM (SELECT * FROM t LIMIT 2) few;
--> 2
INSERT INTO t (f, s, p) VALUES (double('NaN'), repeat('z', 300), 1);
--> INSERT 0 1
SELECT max(f) FROM t;
--> NaN
SELECT length(max(s)) FROM t;
--> 300
ALTER TABLE t ADD COLUMNS (later INT);
SELECT count(later) FROM t;
--> 0

-- The files give the same answers.
DELETE FROM t WHERE n = 7 OR n IS NULL AND p = 1;
--> DELETE 2
SELECT count(*), count(n), count(p), min(s), max(s), min(d), min(f), max(at), min(p), max(p) FROM t;
--> 3 | 2 | 3 | a | b | -2.00 | -0.0 | 2025-01-01 00:00:00.5 | 1 | 2
SET hive.compute.query.using.stats=false;
SELECT count(*), count(n), count(p), min(s), max(s), min(d), min(f), max(at), min(p), max(p) FROM t;
--> 3 | 2 | 3 | a | b | -2.00 | -0.0 | 2025-01-01 00:00:00.5 | 1 | 2
EXPLAIN SELECT count(*) FROM t;
--> Group By (complete): count(*) [rows=~1]
--> └─ Table Scan: t [rows=~3]
-->       partitions: 4 of 4
RESET;

-- A file that skep did not write counts once it is analyzed, unless settings changed how it was read.
-- @file flags/a.txt
--| true
--| t
CREATE EXTERNAL TABLE flags (flag BOOLEAN) LOCATION '${hivevar:tmp}/flags';
SET skep.misread.action=ignore;
SET hive.lazysimple.extended_boolean_literal=true;
ANALYZE TABLE flags COMPUTE STATISTICS;
SET hive.lazysimple.extended_boolean_literal=false;
SELECT count(flag) FROM flags;
--> 1
ANALYZE TABLE flags COMPUTE STATISTICS;
EXPLAIN SELECT count(flag) FROM flags;
--> Statistics: count(flag) of flags [rows=~1]
-->    why: every file matches its statistics, so none is read
SET hive.lazysimple.extended_boolean_literal=true;
SELECT count(flag) FROM flags;
--> 2
SET hive.lazysimple.extended_boolean_literal=false;
-- @file flags/b.txt
--| false
SELECT count(*), min(flag) FROM flags;
--> 3 | false

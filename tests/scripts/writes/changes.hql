-- UPDATE, DELETE, MERGE and materialized views.
CREATE TABLE t (k INT, v STRING) PARTITIONED BY (p INT) CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS STORED AS ORC;
INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1), (3, 'c', 2), (4, 'd', 2);
--> INSERT 0 4
UPDATE t SET v = upper(v) WHERE k IN (2, 3);
--> UPDATE 2
DELETE FROM t WHERE k = 1;
--> DELETE 1
MERGE INTO t USING (SELECT 2 AS k UNION ALL SELECT 4 UNION ALL SELECT 5) s ON t.k = s.k
  WHEN MATCHED AND s.k = 2 THEN DELETE WHEN MATCHED THEN UPDATE SET v = 'merged' WHEN NOT MATCHED THEN INSERT VALUES (s.k, 'new', 3);
--> MERGE 3
SELECT * FROM t;
--> 3 | C | 2
--> 4 | merged | 2
--> 5 | new | 3
MERGE INTO t USING (SELECT 3 AS k UNION ALL SELECT 3) s ON t.k = s.k WHEN MATCHED THEN DELETE;
--> ERROR 21000: MERGE matched a row of the table with more than one source row
--> HINT: Make the source have one row for each key of the ON clause.
-- The files are still as declared, so there is no warning.
ANALYZE TABLE t COMPUTE STATISTICS;

CREATE MATERIALIZED VIEW m PARTITIONED ON (p) AS SELECT p, count(*) AS n FROM t GROUP BY p;
DELETE FROM t WHERE p = 3;
--> DELETE 1
SELECT * FROM m;
--> 1 | 3
--> 2 | 2
ALTER MATERIALIZED VIEW m REBUILD;
SELECT * FROM m;
--> 2 | 2
SHOW PARTITIONS m;
--> p=2
SHOW MATERIALIZED VIEWS;
--> m | Yes | Manual refresh | Available for insert operations only
DROP TABLE m;
--> ERROR 42809: "m" is a materialized view, not a table
--> AT: m
DROP MATERIALIZED VIEW m;

TRUNCATE TABLE t COLUMNS (v);
SELECT * FROM t;
--> 3 | NULL | 2
--> 4 | NULL | 2

-- A new file gets the lines that its table skips, and an old one keeps its own.
-- @file headed/a.txt
--| Harvest
--| key,value
--| 1,a
--| 2,b
--| 2 rows
CREATE TABLE headed (k INT, v STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '${hivevar:tmp}/headed'
  TBLPROPERTIES ('skip.header.line.count'='2', 'skip.footer.line.count'='1');
DELETE FROM headed WHERE k = 1;
--> DELETE 1
INSERT INTO headed VALUES (3, 'c'), (4, 'd');
--> INSERT 0 2
UPDATE headed SET v = 'z' WHERE k = 3;
--> UPDATE 1
SELECT * FROM headed;
--> 2 | b
--> 3 | z
--> 4 | d
ALTER TABLE headed CONCATENATE;
--> ERROR 55000: merging the files of "headed" would lose their headers or footers
--> HINT: To keep only the rows, overwrite the table with a SELECT from itself.
--> AT: CONCATENATE
CREATE EXTERNAL TABLE every_line (line STRING) LOCATION '${hivevar:tmp}/headed';
SET skep.misread.action=ignore;
SELECT line, count(*) FROM every_line GROUP BY line;
-->  | 4
--> 2 rows | 1
--> 2,b | 1
--> 3,z | 1
--> 4,d | 1
--> Harvest | 1
--> k,v | 2
--> key,value | 1
RESET skep.misread.action;
INSERT OVERWRITE TABLE headed SELECT * FROM headed;
--> INSERT 0 3
SELECT * FROM headed;
--> 2 | b
--> 3 | z
--> 4 | d
-- As in Hive, an overwrite from elsewhere brings those lines among its rows.
INSERT OVERWRITE TABLE headed VALUES (0, 'title'), (0, 'header'), (5, 'e'), (0, 'footer');
--> WARNING: the first or last rows of each new file are the lines that its table skips
--> HINT: To have every row read back, TRUNCATE the table and use INSERT INTO.
--> INSERT 0 4
SELECT * FROM headed;
--> 5 | e

-- Rows that join a partition with older columns keep all their values, or are refused.
CREATE TABLE aged (a INT) PARTITIONED BY (p INT) STORED AS RCFILE;
INSERT INTO aged VALUES (1, 0);
--> INSERT 0 1
ALTER TABLE aged ADD COLUMNS (b INT);
INSERT INTO aged VALUES (2, 20, 0);
--> WARNING: partition p=0 has older columns than its table, and its new rows are read with those
--> HINT: ALTER TABLE ... UPDATE COLUMNS CASCADE gives every partition the table's columns.
--> INSERT 0 1
ALTER TABLE aged UPDATE COLUMNS CASCADE;
SELECT * FROM aged;
--> 1 | NULL | 0
--> 2 | 20 | 0
ALTER TABLE aged CHANGE b b STRING;
INSERT INTO aged VALUES (3, 'thirty', 0);
--> ERROR 55000: partition p=0 has older types than its table, and cannot hold its new rows
--> HINT: First overwrite the partition with a SELECT from itself.

-- MERGE counts each row that it deletes, updates or inserts.
CREATE TABLE counted AS VALUES (1 k, 0 v), (2, 0), (3, 0);
MERGE INTO counted c USING (VALUES (1 k), (2), (4), (5)) s ON c.k = s.k
    WHEN MATCHED AND c.k = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET v = 1 WHEN NOT MATCHED THEN INSERT VALUES (s.k, 2);
--> MERGE 4

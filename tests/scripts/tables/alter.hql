-- ALTER changes definitions and moves folders, and never rewrites a file.
CREATE TABLE t (a INT, b STRING) PARTITIONED BY (p INT);
INSERT INTO t PARTITION (p=1) VALUES (1, '10');
--> INSERT 0 1
ALTER TABLE t ADD COLUMNS (c INT);
INSERT INTO t PARTITION (p=2) VALUES (2, 'x', 20);
--> INSERT 0 1
-- As in Hive, an old partition keeps its columns until it is told otherwise.
INSERT INTO t PARTITION (p=1) VALUES (3, '30', 30);
--> WARNING: partition p=1 has older columns than its table, and its new rows are read with those
--> HINT: ALTER TABLE ... UPDATE COLUMNS CASCADE gives every partition the table's columns.
--> INSERT 0 1
SELECT * FROM t;
--> 1 | 10 | NULL | 1
--> 2 | x | 20 | 2
--> 3 | 30 | NULL | 1
UPDATE t SET c = 0;
--> WARNING: partition p=1 has older columns than its table, and its new rows are read with those
--> HINT: ALTER TABLE ... UPDATE COLUMNS CASCADE gives every partition the table's columns.
--> ERROR 55000: partition p=1 has older columns than its table, so its rows cannot be rewritten
--> HINT: ALTER TABLE ... UPDATE COLUMNS CASCADE gives every partition the table's columns.
ALTER TABLE t UPDATE COLUMNS CASCADE;
SELECT * FROM t WHERE c = 30;
--> 3 | 30 | 30 | 1
ALTER TABLE t CHANGE b b INT;
--> ERROR 42804: column "b" of type int cannot hold the stored string values
--> HINT: To read what does not convert as NULL, SET hive.metastore.disallow.incompatible.col.type.changes=false.
--> AT: CHANGE b b INT
SET hive.metastore.disallow.incompatible.col.type.changes=false;
ALTER TABLE t CHANGE b n INT;
SELECT a, n FROM t;
--> 1 | 10
--> 2 | NULL
--> 3 | 30

-- Each partition has its own format.
ALTER TABLE t SET FILEFORMAT ORC;
INSERT INTO t PARTITION (p=3) VALUES (4, 40, 400);
--> INSERT 0 1
SELECT * FROM t WHERE a > 2;
--> 3 | 30 | 30 | 1
--> 4 | 40 | 400 | 3
ALTER TABLE t CHANGE c c INT FIRST;
--> ERROR 42P16: moving a column would make the table's ORC files read wrongly
--> DETAIL: Their columns are matched by position.
--> HINT: Copy the rows to a new table, or SET hive.exec.schema.evolution=false.
--> AT: CHANGE c c INT FIRST
ALTER TABLE t REPLACE COLUMNS (a INT);
--> ERROR 42P16: dropping columns would make the table's ORC files read wrongly
--> DETAIL: Their columns are matched by position.
--> HINT: Copy the rows to a new table, or SET hive.exec.schema.evolution=false.
--> AT: REPLACE COLUMNS (a INT)

ALTER TABLE t RENAME TO u;
ALTER TABLE u PARTITION (p=3) RENAME TO PARTITION (p=30);
SELECT a, p, substr(input__file__name, -15) FROM u WHERE a = 4;
--> 4 | 30 | u/p=30/000000_0
CREATE TABLE v LIKE u;
ALTER TABLE v EXCHANGE PARTITION (p=30) WITH TABLE u;
SELECT a, p FROM v;
--> 4 | 30
ALTER TABLE v RENAME TO u;
--> ERROR 42P07: table "u" already exists
--> AT: u
ALTER TABLE u ADD PARTITION (p=1);
--> ERROR 42710: partition p=1 already exists
--> HINT: Add IF NOT EXISTS.
--> AT: PARTITION (p=1)
ALTER TABLE u ADD PARTITION (p='one');
--> ERROR 22P02: this is not a value for the partition column "p" of type int
--> AT: 'one')
ALTER TABLE u ADD IF NOT EXISTS PARTITION (p=1) PARTITION (p='007');
SHOW PARTITIONS u WHERE p > 1 ORDER BY p DESC;
--> p=7
--> p=2
ALTER TABLE u DROP PARTITION (p < 7);
SHOW PARTITIONS u;
--> p=7

-- Parquet matches columns by name, and widens them.
CREATE TABLE named (a INT, b STRING) STORED AS PARQUET;
INSERT INTO named VALUES (1, 'one');
--> INSERT 0 1
ALTER TABLE named REPLACE COLUMNS (z INT, b STRING, a BIGINT);
SELECT * FROM named WHERE a = 1 AND z IS NULL;
--> NULL | one | 1
ALTER TABLE named ADD CONSTRAINT small CHECK (a < 10);
INSERT INTO named VALUES (0, '', 10);
--> ERROR 23514: a row for table "named" fails the check "small": (a < 10)
ALTER TABLE named CHANGE a big BIGINT;
--> ERROR 2BP01: the change would break CHECK (a < 10): column "a" does not exist
--> HINT: First DROP CONSTRAINT small.
--> AT: CHANGE a big BIGINT
ALTER TABLE named DROP CONSTRAINT smal;
--> ERROR 42704: table "named" has no constraint "smal"
--> HINT: The closest name is "small".
--> AT: smal
ALTER TABLE named DROP CONSTRAINT small;
INSERT INTO named VALUES (0, '', 10);
--> INSERT 0 1
DESCRIBE FORMATTED named nothing;
--> ERROR 42703: there is no column "nothing"
--> AT: nothing
ANALYZE TABLE named COMPUTE STATISTICS FOR COLUMNS;
-- @unsorted
DESCRIBE FORMATTED named a;
--> col_name | a
--> data_type | bigint
--> min | 1
--> max | 10
--> num_nulls | 0
--> distinct_count | 2
--> avg_col_len |
--> max_col_len |
--> num_trues |
--> num_falses |
--> bit_vector |
--> comment |

-- ORC converts as Hive's ORC library does, and a number that does not fit is NULL.
CREATE TABLE converted (d DECIMAL(9,3), b BINARY, wide INT, whole INT) STORED AS ORC;
INSERT INTO converted VALUES (10.5, 'ab', 300, -2147483648);
--> INSERT 0 1
ALTER TABLE converted REPLACE COLUMNS (d STRING, b STRING, wide TINYINT, whole FLOAT);
SELECT * FROM converted;
--> 10.5 | 61 62 | NULL | -2.14748365E9

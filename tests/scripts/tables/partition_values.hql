-- The values that a PARTITION clause takes, and columns with awkward names.

CREATE TABLE days (n INT) PARTITIONED BY (dt STRING);
INSERT INTO days PARTITION (dt=2024-06-03) VALUES (1);
--> ERROR 42601: a partition's value must be a literal
--> HINT: If it is text or a date, quote it: '2024-06-03'.
--> AT: 2024-06-03) VALUES (1)
ALTER TABLE days ADD PARTITION (dt=2024/06/03);
--> ERROR 42601: a partition's value must be a literal
--> HINT: If it is text or a date, quote it: '2024/06/03'.
--> AT: 2024/06/03)
ALTER TABLE days DROP PARTITION (dt<2024-06-03);
--> ERROR 42601: a partition's value must be a literal
--> HINT: If it is text or a date, quote it: '2024-06-03'.
--> AT: 2024-06-03)
TRUNCATE TABLE days PARTITION (dt=2024-06-03);
--> ERROR 42601: a partition's value must be a literal
--> HINT: If it is text or a date, quote it: '2024-06-03'.
--> AT: 2024-06-03)
LOAD DATA LOCAL INPATH 'x' INTO TABLE days PARTITION (dt=CAST(2024-06-03 AS STRING));
--> ERROR 42601: a partition's value must be a literal
--> HINT: If it is text or a date, quote it: '2024-06-03'.
--> AT: 2024-06-03 AS STRING))
SHOW PARTITIONS days PARTITION (dt=concat('a', 'b'));
--> ERROR 42601: a partition's value must be a literal
--> HINT: If it is text or a date, quote it: 'concat(''a'', ''b'')'.
--> AT: concat('a', 'b'))
INSERT INTO days PARTITION (dt='2024-06-03'::date) VALUES (1);
--> INSERT 0 1
INSERT INTO days PARTITION (dt=-01) VALUES (2);
--> INSERT 0 1
SHOW PARTITIONS days;
--> dt=-01
--> dt=2024-06-03
CREATE TABLE small (n INT) PARTITIONED BY (p TINYINT);
INSERT INTO small PARTITION (p=300) VALUES (1);
--> ERROR 22P02: this is not a value of partition column "p", which is tinyint
--> AT: 300) VALUES (1)

-- The partition of NULL shows its name in a STRING column, and WHERE ... IS NULL finds it.
INSERT INTO days VALUES (3, NULL), (4, 'null');
--> INSERT 0 2
SELECT n, dt, dt IS NULL FROM days WHERE n > 2;
--> 3 | __HIVE_DEFAULT_PARTITION__ | false
--> 4 | null | false
SELECT n FROM days WHERE dt IS NULL;
--> 3
SELECT n FROM (SELECT * FROM days) d WHERE d.dt IS NOT NULL;
--> 1
--> 2
--> 4
-- @file bins/size=4/rows
--| 1
-- @file bins/size=__HIVE_DEFAULT_PARTITION__/rows
--| 2
CREATE EXTERNAL TABLE bins (id INT) PARTITIONED BY (size INT) LOCATION '${hivevar:tmp}/bins';
MSCK REPAIR TABLE bins;
--> NOTICE: partitions added: size=4, size=__HIVE_DEFAULT_PARTITION__
SELECT * FROM bins;
--> 1 | 4
--> 2 | NULL

-- Readers skip a folder whose name begins with an underscore.
CREATE TABLE skewed (`_key` INT, v INT) PARTITIONED BY (`_day` INT) SKEWED BY (`_key`) ON (1) STORED AS DIRECTORIES;
INSERT INTO skewed VALUES (1, 1, 5), (2, 2, 5);
--> INSERT 0 2
-- @file warehouse/skewed/_day=5/_key=1/from_hive
--| 1
SELECT *, regexp_extract(input__file__name, '_day=5/(.*)', 1) FROM skewed;
--> 1 | 1 | 5 | %5Fkey=1/000000_0
--> 1 | NULL | 5 | _key=1/from_hive
--> 2 | 2 | 5 | HIVE_DEFAULT_LIST_BUCKETING_DIR_NAME/000000_0
CREATE EXTERNAL TABLE found (k INT) PARTITIONED BY (`_day` INT) LOCATION '${hivevar:tmp}/warehouse/skewed';
MSCK REPAIR TABLE found;
--> NOTICE: partitions added: _day=5
DELETE FROM skewed WHERE v = 2;
--> DELETE 1
SELECT * FROM skewed WHERE `_key` = 1;
--> 1 | 1 | 5
--> 1 | NULL | 5

-- Names that other dialects would not take.
CREATE TABLE 30_days (1st_hive INT, 10kg INT);
INSERT INTO 30_days VALUES (1, 2);
--> INSERT 0 1
SELECT 1st_hive + natural.10kg FROM 30_days natural;
--> 3
SELECT offset.10kg, top.1st_hive FROM 30_days offset JOIN 30_days top ON offset.10kg = top.10kg;
--> 2 | 1
SELECT offset.10kg FROM 30_days offset;
--> 2
SELECT 10kg FROM 30_days OFFSET 1;
--> (no rows)
SELECT count(*) FROM 30_days NATURAL JOIN days;
--> 4
SELECT * FROM days ('skip.header.line.count'='1');
--> ERROR 0A000: giving a table properties for one query is not supported
--> HINT: Use ALTER TABLE ... SET TBLPROPERTIES, or declare another table on the same folder.
--> AT: ('skip.header.line.count'='1')

-- A value that would be cut or rounded names no partition.
CREATE TABLE exact (x INT) PARTITIONED BY (v VARCHAR(3), d DECIMAL(4,2));
INSERT INTO exact PARTITION (v = 'abc', d = 10.56) VALUES (1);
--> INSERT 0 1
INSERT OVERWRITE TABLE exact PARTITION (v = 'abcdef', d = 10.56) VALUES (2);
--> ERROR 22P02: this is not a value of partition column "v", which is varchar(3)
--> AT: 'abcdef', d = 10.56) VALUES (2
INSERT OVERWRITE TABLE exact PARTITION (v = 'abc', d = 10.555) VALUES (2);
--> ERROR 22P02: this is not a value of partition column "d", which is decimal(4,2)
--> AT: 10.555) VALUES (2)
TRUNCATE TABLE exact PARTITION (v = 'abcdef');
--> ERROR 22P02: this is not a value for the partition column "v" of type varchar(3)
--> AT: 'abcdef')
ALTER TABLE exact DROP PARTITION (d = 10.555);
--> NOTICE: table "exact" has no such partition, skipping
SELECT * FROM exact;
--> 1 | abc | 10.56

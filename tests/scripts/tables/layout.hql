-- Buckets, order and skew directories are written as declared, and a false declaration costs no row.
CREATE TABLE b (k INT, v STRING) CLUSTERED BY (k) SORTED BY (k DESC) INTO 3 BUCKETS TBLPROPERTIES ('bucketing_version'='1');
INSERT INTO b VALUES (1, 'a'), (4, 'b'), (3, 'c'), (NULL, 'd');
--> INSERT 0 4
INSERT INTO b VALUES (7, 'e');
--> INSERT 0 1
SELECT regexp_extract(input__file__name, '[^/]*$', 0), row__position, k FROM b;
--> 000000_0 | 0 | 3
--> 000000_0 | 1 | NULL
--> 000001_0 | 0 | 4
--> 000001_0 | 1 | 1
--> 000001_0_copy_1 | 0 | 7
EXPLAIN SELECT v FROM b WHERE k IN (1, 7);
--> Table Scan: b [rows=~2]
-->    buckets: 1 of 3
-->    filter: k = 1 OR k = 7
SELECT k FROM b TABLESAMPLE (BUCKET 2 OUT OF 3);
--> 1
--> 4
--> 7
ALTER TABLE b CONCATENATE;
SELECT regexp_extract(input__file__name, '[^/]*$', 0), row__position, k FROM b;
--> 000000_0 | 0 | 3
--> 000000_0 | 1 | NULL
--> 000001_0 | 0 | 7
--> 000001_0 | 1 | 4
--> 000001_0 | 2 | 1

-- The old files were not written for two buckets.
ALTER TABLE b CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS;
SELECT v FROM b WHERE k = 4;
--> b
ANALYZE TABLE b COMPUTE STATISTICS;
--> WARNING: table "b" is not bucketed as it declares: file 000000_0 holds rows of another bucket
--> HINT: Answers are right, but slower. ALTER TABLE ... COMPACT 'major' rewrites the files as declared.
--> WARNING: table "b" is not sorted as it declares: file 000000_0 is not sorted as declared
--> HINT: Answers are right, but slower. ALTER TABLE ... COMPACT 'major' rewrites the files as declared.
ALTER TABLE b COMPACT 'major';
ANALYZE TABLE b COMPUTE STATISTICS;

-- LOAD sends rows to their buckets, unless it is told to take the files' names on trust.
-- @file 000000_0
--| 1,odd
--| 2,even
CREATE TABLE loaded (k INT, v STRING) CLUSTERED BY (k) INTO 2 BUCKETS ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' TBLPROPERTIES ('bucketing_version'='1');
LOAD DATA LOCAL INPATH '${hivevar:tmp}/000000_0' INTO TABLE loaded;
SELECT substr(input__file__name, -8), k FROM loaded;
--> 000000_0 | 2
--> 000001_0 | 1
SET hive.strict.checks.bucketing=false;
LOAD DATA LOCAL INPATH '${hivevar:tmp}/000000_0' OVERWRITE INTO TABLE loaded;
SELECT substr(input__file__name, -8), k FROM loaded WHERE k = 1;
--> 000000_0 | 1
ANALYZE TABLE loaded COMPUTE STATISTICS;
--> WARNING: table "loaded" is not bucketed as it declares: file 000000_0 holds rows of another bucket
--> HINT: Answers are right, but slower. ALTER TABLE ... COMPACT 'major' rewrites the files as declared.

CREATE TABLE s (k INT, v STRING) SKEWED BY (k) ON (1, 2) STORED AS DIRECTORIES;
INSERT INTO s VALUES (1, 'a'), (2, 'b'), (0, 'c'), (3, 'd'), (NULL, 'e');
--> INSERT 0 5
SELECT regexp_extract(input__file__name, '([^/]*)/[^/]*$', 1), v FROM s;
--> HIVE_DEFAULT_LIST_BUCKETING_DIR_NAME | c
--> HIVE_DEFAULT_LIST_BUCKETING_DIR_NAME | d
--> HIVE_DEFAULT_LIST_BUCKETING_DIR_NAME | e
--> k=1 | a
--> k=2 | b
EXPLAIN SELECT v FROM s WHERE k = 2;
--> Table Scan: s [rows=~1]
-->    filter: k = 2
ALTER TABLE s SKEWED BY (k) ON (3) STORED AS DIRECTORIES;
SELECT v FROM s WHERE k IN (1, 3);
--> a
--> d

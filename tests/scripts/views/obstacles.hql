-- The materialized views that no query can use.
CREATE TABLE t (k INT, s STRING, n BIGINT, wide DECIMAL(38,0)) STORED AS ORC;
INSERT INTO t VALUES (1, '', 9223372036854775807, 60000000000000000000000000000000000000), (2, NULL, 1, 60000000000000000000000000000000000000);
--> INSERT 0 2
CREATE MATERIALIZED VIEW drawn AS SELECT k, rand() AS r FROM t;
CREATE MATERIALIZED VIEW dated AS SELECT k, current_date AS today FROM t;
CREATE MATERIALIZED VIEW sampled AS SELECT k FROM t TABLESAMPLE (1 ROWS);
CREATE MATERIALIZED VIEW earlier AS SELECT k FROM t FOR SYSTEM_VERSION AS OF 1;
CREATE MATERIALIZED VIEW placed AS SELECT k, input__file__name AS file FROM t;
CREATE MATERIALIZED VIEW limited AS SELECT k FROM t ORDER BY k LIMIT 1;
CREATE MATERIALIZED VIEW padded AS SELECT a.k FROM t a LEFT JOIN t b ON a.k = b.n;
CREATE MATERIALIZED VIEW plain STORED AS TEXTFILE AS SELECT k FROM t;
CREATE MATERIALIZED VIEW folders PARTITIONED ON (s) AS SELECT k, s FROM t;
CREATE MATERIALIZED VIEW off DISABLE REWRITE TBLPROPERTIES ('rewriting.time.window'='10min') AS SELECT k FROM t;
--> NOTICE: rewriting.time.window has no effect: no query uses a view that is out of date
CREATE MATERIALIZED VIEW too_wide AS SELECT sum(wide) AS total FROM t;
CREATE MATERIALIZED VIEW wrapped AS SELECT sum(n) AS total, count(n) AS counted FROM t;
-- @views
SELECT k FROM t;
--> 1
--> 2
--> VIEW dated is not: its query depends on the time, a file or a program
--> VIEW drawn is not: its query calls a function whose value may differ each time
--> VIEW earlier is not: its query reads a sample or an earlier version of a table
--> VIEW folders is not: the names of its partitions do not keep their values exactly
--> VIEW limited is not: its query is more than filters, inner joins and one GROUP BY over tables
--> VIEW off is not: it has DISABLE REWRITE
--> VIEW padded is not: its query is more than filters, inner joins and one GROUP BY over tables
--> VIEW placed is not: its query reads a virtual column
--> VIEW plain is not: it is not stored as ORC or Parquet
--> VIEW sampled is not: its query reads a sample or an earlier version of a table
--> VIEW too_wide is not: one of its sums overflowed
--> VIEW wrapped is not: one of its sums overflowed
SHOW MATERIALIZED VIEWS;
--> dated | Yes | Manual refresh | Not available
--> drawn | Yes | Manual refresh | Not available
--> earlier | Yes | Manual refresh | Not available
--> folders | Yes | Manual refresh | Not available
--> limited | Yes | Manual refresh | Not available
--> off | No | Manual refresh | Available for insert operations only
--> padded | Yes | Manual refresh | Not available
--> placed | Yes | Manual refresh | Not available
--> plain | Yes | Manual refresh | Not available
--> sampled | Yes | Manual refresh | Not available
--> too_wide | Yes | Manual refresh | Not available
--> wrapped | Yes | Manual refresh | Not available

-- Sums that fit each group overflow together just as the rows do, and their average does not.
CREATE TABLE u AS SELECT * FROM t;
CREATE MATERIALIZED VIEW fitting AS SELECT k, sum(n) AS n, count(n) AS ns, sum(wide) AS wide, count(wide) AS wides FROM u GROUP BY k;
-- @views
SELECT sum(n), avg(n), sum(wide), avg(wide) FROM u;
--> -9223372036854775808 | 4.611686018427388E18 | NULL | 60000000000000000000000000000000000000
--> VIEW fitting is used
INSERT INTO u SELECT * FROM t;
--> INSERT 0 2
ALTER MATERIALIZED VIEW fitting REBUILD;
SELECT * FROM fitting;
--> 1 | -2 | 2 | NULL | 2
--> 2 | 2 | 2 | NULL | 2
-- @views
SELECT avg(n) FROM u;
--> 4.611686018427388E18
--> VIEW fitting is not: one of its sums overflowed

-- A schema in a file can change unnoticed.
-- @file schema.avsc
--| {"type": "record", "name": "r", "fields": [{"name": "k", "type": "int"}]}
CREATE TABLE outside STORED AS AVRO TBLPROPERTIES ('avro.schema.url'='${hivevar:tmp}/schema.avsc');
INSERT INTO outside VALUES (1);
--> INSERT 0 1
CREATE MATERIALIZED VIEW inside AS SELECT k FROM outside;
-- @views
SELECT k FROM outside;
--> 1
--> VIEW inside is not: a change to its tables' files or schemas might go unnoticed

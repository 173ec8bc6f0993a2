-- Hive's four GROUP BY plans, and the one on sorted buckets, give the same rows.
CREATE TABLE t (k INT, s STRING, v INT) CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS;
INSERT INTO t VALUES (1, 'a', 1), (1, 'a', 2), (1, 'b', 2), (2, 'a', 4), (NULL, NULL, 5), (NULL, 'b', NULL);
--> INSERT 0 6
SET hivevar:query=SELECT k, count(DISTINCT s), sum(DISTINCT v), percentile(v, 0.5), sort_array(collect_list(v)) FROM t GROUP BY k;

EXPLAIN SELECT k, sum(v) FROM t GROUP BY k;
--> Gather [rows=~2]
--> └─ Group By (sorted): sum(v) by k [rows=~2]
-->    │  why: each group is in one bucket of t
-->    └─ Table Scan: t [rows=~6]
-->          buckets: 2 of 2
SELECT k, sum(v) FROM t GROUP BY k;
--> 1 | 5
--> 2 | 4
--> NULL | 5
EXPLAIN SELECT k, s, sum(v) FROM t GROUP BY k, s;
--> Gather [rows=~4]
--> └─ Group By (sorted): sum(v) by k, s [rows=~4]
-->    │  why: each group is in one bucket of t
-->    └─ Table Scan: t [rows=~6]
-->          buckets: 2 of 2
SELECT k, s, sum(v) FROM t GROUP BY k, s;
--> 1 | a | 3
--> 1 | b | 2
--> 2 | a | 4
--> NULL | NULL | 5
--> NULL | b | NULL
EXPLAIN SELECT count(DISTINCT k) FROM t;
--> Group By (final): count(k) [rows=~1]
--> └─ Group By (hash): count(k) [rows=~1]
-->    └─ Group By (sorted): by k [rows=~2]
-->       │  why: each group is in one bucket of t
-->       └─ Table Scan: t [rows=~6]
-->             buckets: 2 of 2
SELECT count(DISTINCT k) FROM t;
--> 2

SET hive.map.groupby.sorted=false;
SET mapreduce.job.reduces=3;
EXPLAIN SELECT k, sum(v) FROM t GROUP BY k;
--> Gather [rows=~2]
--> └─ Group By (final): sum(v) by k [rows=~2]
-->    └─ Shuffle: by k, into 3 partitions [rows=~2]
-->       └─ Group By (hash): sum(v) by k [rows=~2]
-->          └─ Table Scan: t [rows=~6]
-->                buckets: 2 of 2
EXPLAIN ${query};
--> Gather [rows=~2]
--> └─ Select: sort_array(collect_list) [rows=~2]
-->    └─ Group By (final): count(s), sum(v), percentile(double(v)), collect_list(v) by k [rows=~2]
-->       └─ Shuffle: by k, into 3 partitions [rows=~2]
-->          └─ Group By (hash): count(s), sum(v), percentile(double(v)), collect_list(v) by k [rows=~2]
-->             └─ Group By (final): percentile(double(v)), collect_list(v) by k, s, v, distinct list
-->                │    [rows=~12]
-->                └─ Shuffle: by k, s, v, distinct list, into 3 partitions [rows=~12]
-->                   └─ Group By (hash): percentile(double(v)), collect_list(v) by k, s, v, distinct
-->                      │    list [rows=~12]
-->                      └─ Expand: each row 3 times [rows=~18]
-->                         └─ Table Scan: t [rows=~6]
-->                               buckets: 2 of 2
SELECT * FROM (${query}) q;
--> 1 | 2 | 3 | 2.0 | [1,2,2]
--> 2 | 1 | 4 | 4.0 | [4]
--> NULL | 1 | 5 | 5.0 | [5]

SET hive.groupby.skewindata=true;
EXPLAIN SELECT k, sum(v) FROM t GROUP BY k;
--> Gather [rows=~2]
--> └─ Group By (final): sum(v) by k [rows=~2]
-->    └─ Shuffle: by k, into 3 partitions [rows=~2]
-->       └─ Group By (partial): sum(v) by k [rows=~2]
-->          └─ Shuffle: at random, into 3 partitions [rows=~2]
-->             └─ Group By (hash): sum(v) by k [rows=~2]
-->                └─ Table Scan: t [rows=~6]
-->                      buckets: 2 of 2
SELECT * FROM (${query}) q;
--> 1 | 2 | 3 | 2.0 | [1,2,2]
--> 2 | 1 | 4 | 4.0 | [4]
--> NULL | 1 | 5 | 5.0 | [5]

SET hive.map.aggr=false;
EXPLAIN SELECT k, sum(v) FROM t GROUP BY k;
--> Gather [rows=~2]
--> └─ Group By (final): sum(v) by k [rows=~2]
-->    └─ Shuffle: by k, into 3 partitions [rows=~4]
-->       └─ Group By (partial): sum(v) by k [rows=~4]
-->          └─ Shuffle: at random, into 3 partitions [rows=~6]
-->             └─ Table Scan: t [rows=~6]
-->                   buckets: 2 of 2
SELECT * FROM (${query}) q;
--> 1 | 2 | 3 | 2.0 | [1,2,2]
--> 2 | 1 | 4 | 4.0 | [4]
--> NULL | 1 | 5 | 5.0 | [5]

SET hive.groupby.skewindata=false;
EXPLAIN SELECT k, sum(v) FROM t GROUP BY k;
--> Gather [rows=~2]
--> └─ Group By (complete): sum(v) by k [rows=~2]
-->    └─ Shuffle: by k, into 3 partitions [rows=~6]
-->       └─ Table Scan: t [rows=~6]
-->             buckets: 2 of 2
SELECT * FROM (${query}) q;
--> 1 | 2 | 3 | 2.0 | [1,2,2]
--> 2 | 1 | 4 | 4.0 | [4]
--> NULL | 1 | 5 | 5.0 | [5]

-- A rolled-up NULL and a real one are different groups.
SELECT k, GROUPING__ID, count(DISTINCT s), count(*) FROM t GROUP BY k WITH ROLLUP;
--> 1 | 0 | 2 | 3
--> 2 | 0 | 1 | 1
--> NULL | 0 | 1 | 2
--> NULL | 1 | 2 | 6
SELECT count(DISTINCT s), count(DISTINCT k, v), count(*), sum(v) FROM t WHERE v > 100;
--> 0 | 0 | 0 | NULL
SELECT count(DISTINCT 0) FROM t WHERE v > 100;
--> 0
SELECT count(DISTINCT 0), sum(DISTINCT 2) FROM t;
--> 1 | 2

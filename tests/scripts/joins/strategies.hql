-- Each strategy is taken when it should be, says why, and gives the same rows.
CREATE TABLE facts (k INT, v INT) CLUSTERED BY (k) SORTED BY (k) INTO 4 BUCKETS SKEWED BY (k) ON (7);
CREATE TABLE dims (k INT, name STRING) CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS;
CREATE TABLE plain (k INT, name STRING);
INSERT INTO facts VALUES (7, 1), (7, 2), (7, 3), (7, 4), (1, 5), (2, 6), (NULL, 7), (9, 8);
--> INSERT 0 8
INSERT INTO dims VALUES (7, 'seven'), (1, 'one'), (3, 'three'), (NULL, 'none');
--> INSERT 0 4
INSERT INTO plain SELECT * FROM dims;
--> INSERT 0 4

EXPLAIN SELECT v, name FROM facts f FULL JOIN dims d ON f.k = d.k;
--> Gather [rows=~8]
--> └─ Sort Merge Bucket Join: full outer on f.k = d.k [rows=~8]
-->    │  why: both sides are bucketed and sorted on the keys
-->    ├─ Table Scan: facts f [rows=~8]
-->    │     buckets: 4 of 4
-->    └─ Table Scan: dims d [rows=~4]
-->          buckets: 2 of 2
SELECT v, name FROM facts f FULL JOIN dims d ON f.k = d.k;
--> 1 | seven
--> 2 | seven
--> 3 | seven
--> 4 | seven
--> 5 | one
--> 6 | NULL
--> 7 | NULL
--> 8 | NULL
--> NULL | none
--> NULL | three

-- The merge passes its buckets and order on to a GROUP BY, a window, another join and a bucketed INSERT.
EXPLAIN SELECT d.k, sum(v) FROM facts f JOIN dims d ON f.k = d.k GROUP BY d.k;
--> Gather [rows=~3]
--> └─ Group By (sorted): sum(v) by k [rows=~3]
-->    │  why: each group is in one bucket of f
-->    └─ Sort Merge Bucket Join: inner on f.k = d.k [rows=~8]
-->       │  why: both sides are bucketed and sorted on the keys
-->       ├─ Table Scan: facts f [rows=~8]
-->       │     buckets: 4 of 4
-->       └─ Table Scan: dims d [rows=~4]
-->             buckets: 2 of 2
EXPLAIN SELECT rank() OVER (PARTITION BY f.k ORDER BY v DESC) FROM facts f LEFT JOIN dims d ON f.k = d.k;
--> Gather [rows=~8]
--> └─ Window: rank by k in the order of v DESC [rows=~8]
-->    │  why: each partition is in one bucket of f
-->    └─ Sort Merge Bucket Join: left outer on f.k = d.k [rows=~8]
-->       │  why: both sides are bucketed and sorted on the keys
-->       ├─ Table Scan: facts f [rows=~8]
-->       │     buckets: 4 of 4
-->       └─ Table Scan: dims d [rows=~4]
-->             buckets: 2 of 2
SELECT f.k, v, rank() OVER (PARTITION BY f.k ORDER BY v DESC) FROM facts f LEFT JOIN dims d ON f.k = d.k;
--> 1 | 5 | 1
--> 2 | 6 | 1
--> 7 | 1 | 4
--> 7 | 2 | 3
--> 7 | 3 | 2
--> 7 | 4 | 1
--> 9 | 8 | 1
--> NULL | 7 | 1
EXPLAIN SELECT count(*) FROM facts f JOIN dims d ON f.k = d.k LEFT SEMI JOIN facts g ON g.k = d.k AND g.v > f.v;
--> Group By (final): count(*) [rows=~1]
--> └─ Group By (hash): count(*) [rows=~1]
-->    └─ Sort Merge Bucket Join: left semi on d.k = g.k AND g.v > f.v [rows=~5]
-->       │  why: both sides are bucketed and sorted on the keys
-->       ├─ Sort Merge Bucket Join: inner on f.k = d.k [rows=~8]
-->       │  │  why: both sides are bucketed and sorted on the keys
-->       │  ├─ Table Scan: facts f [rows=~8]
-->       │  │     buckets: 4 of 4
-->       │  └─ Table Scan: dims d [rows=~4]
-->       │        buckets: 2 of 2
-->       └─ Table Scan: facts g [rows=~8]
-->             buckets: 4 of 4
SELECT count(*) FROM facts f JOIN dims d ON f.k = d.k LEFT SEMI JOIN facts g ON g.k = d.k AND g.v > f.v;
--> 3
CREATE TABLE joined LIKE facts;
EXPLAIN INSERT INTO joined SELECT f.k, v FROM facts f JOIN dims d ON f.k = d.k;
--> Write: joined
--> └─ Sort Merge Bucket Join: inner on f.k = d.k [rows=~8]
-->    │  why: both sides are bucketed and sorted on the keys
-->    ├─ Table Scan: facts f [rows=~8]
-->    │     buckets: 4 of 4
-->    └─ Table Scan: dims d [rows=~4]
-->          buckets: 2 of 2
INSERT INTO joined SELECT f.k, v FROM facts f JOIN dims d ON f.k = d.k;
--> INSERT 0 5
ANALYZE TABLE joined COMPUTE STATISTICS;
SELECT * FROM joined WHERE k = 7;
--> 7 | 1
--> 7 | 2
--> 7 | 3
--> 7 | 4

SET hive.auto.convert.sortmerge.join=false;
EXPLAIN SELECT v, name FROM facts f JOIN dims d ON f.k = d.k;
--> Gather [rows=~8]
--> └─ Bucket Map Join: inner on f.k = d.k [rows=~8]
-->    │  why: both sides are bucketed on the keys
-->    │  not Sort Merge Bucket Join: hive.auto.convert.sortmerge.join is off
-->    ├─ Table Scan: facts f [rows=~8]
-->    │     buckets: 4 of 4
-->    └─ Table Scan: dims d [rows=~4]
-->          buckets: 2 of 2
SELECT v, name FROM facts f JOIN dims d ON f.k = d.k;
--> 1 | seven
--> 2 | seven
--> 3 | seven
--> 4 | seven
--> 5 | one

EXPLAIN SELECT v, name FROM facts f LEFT JOIN plain p ON f.k = p.k WHERE v > 3;
--> Map Join: left outer on f.k = p.k [rows=~7]
--> │  why: p is small: with it, the tables held come to at most 80 B
--> │  not Sort Merge Bucket Join: hive.auto.convert.sortmerge.join is off
--> │  not Bucket Map Join: p is not CLUSTERED BY the keys
--> ├─ Table Scan: facts f [rows=~7]
--> │     buckets: 4 of 4
--> │     filter: v > 3
--> └─ Table Scan: plain p [rows=~4]
SET hive.auto.convert.join.noconditionaltask=false;
EXPLAIN SELECT v FROM facts f JOIN plain p ON f.k = p.k AND name = 'one';
--> Conditional Join: inner on f.k = p.k [rows=~2]
--> │  why: a side may turn out small enough to hold
--> │  not Sort Merge Bucket Join: hive.auto.convert.sortmerge.join is off
--> │  not Bucket Map Join: p is not CLUSTERED BY the keys
--> │  not Map Join: hive.auto.convert.join.noconditionaltask is off
--> ├─ Table Scan: facts f [rows=~8]
--> │     buckets: 4 of 4
--> │     run-time filter: k
--> └─ Table Scan: plain p [rows=~1]
-->       filter: name = 'one'
SELECT v FROM facts f JOIN plain p ON f.k = p.k AND name = 'one';
--> 5

SET hive.auto.convert.join=false;
SET mapreduce.job.reduces=3;
EXPLAIN SELECT v, name FROM facts f RIGHT JOIN plain p ON f.k = p.k;
--> Gather [rows=~8]
--> └─ Skew Join: right outer on f.k = p.k [rows=~8]
-->    │  why: the join must shuffle, so of its keys those that SKEWED BY declares are spread
-->    │  not Sort Merge Bucket Join: hive.auto.convert.sortmerge.join is off
-->    │  not Bucket Map Join or Map Join or Conditional Join: hive.auto.convert.join is off
-->    ├─ Table Scan: plain p [rows=~4]
-->    └─ Table Scan: facts f [rows=~8]
-->          buckets: 4 of 4
SELECT v, name FROM facts f RIGHT JOIN plain p ON f.k = p.k;
--> 1 | seven
--> 2 | seven
--> 3 | seven
--> 4 | seven
--> 5 | one
--> NULL | none
--> NULL | three

-- A chain on one key shuffles each table once, and the GROUP BY not at all.
SET hive.optimize.skewjoin=false;
SET hive.optimize.skewjoin.compiletime=false;
EXPLAIN SELECT q.k, count(*) FROM facts f JOIN plain p ON f.k = p.k JOIN plain q ON p.k = q.k GROUP BY q.k;
--> Gather [rows=~3]
--> └─ Group By (complete): count(*) by k [rows=~3]
-->    └─ Common Join: inner on f.k = q.k [rows=~11]
-->       │  why: no strategy that avoids a shuffle applies
-->       │  not Sort Merge Bucket Join: hive.auto.convert.sortmerge.join is off
-->       │  not Bucket Map Join or Map Join or Conditional Join: hive.auto.convert.join is off
-->       │  not Skew Join: hive.optimize.skewjoin is off, and no SKEWED BY applies to the keys
-->       ├─ Shuffle: by k, into 3 partitions [rows=~8]
-->       │  └─ Table Scan: facts f [rows=~8]
-->       │        buckets: 4 of 4
-->       └─ Common Join: inner on p.k = q.k [rows=~5]
-->          │  why: no strategy that avoids a shuffle applies
-->          │  not Sort Merge Bucket Join: hive.auto.convert.sortmerge.join is off
-->          │  not Bucket Map Join or Map Join or Conditional Join: hive.auto.convert.join is off
-->          │  not Skew Join: hive.optimize.skewjoin is off, and no SKEWED BY applies to the keys
-->          ├─ Shuffle: by k, into 3 partitions [rows=~4]
-->          │  └─ Table Scan: plain p [rows=~4]
-->          └─ Shuffle: by k, into 3 partitions [rows=~4]
-->             └─ Table Scan: plain q [rows=~4]
SELECT q.k, count(*) FROM facts f JOIN plain p ON f.k = p.k JOIN plain q ON p.k = q.k GROUP BY q.k;
--> 1 | 1
--> 7 | 4

EXPLAIN SELECT /*+ MAPJOIN(p, q) */ count(*) FROM facts f JOIN plain p ON f.k = p.k JOIN plain q ON f.v = q.k;
--> Group By (complete): count(*) [rows=~1]
--> └─ Map Join: inner on f.v = q.k [rows=~4]
-->    │  why: the MAPJOIN hint names q
-->    │  not Sort Merge Bucket Join or Bucket Map Join: f is CLUSTERED BY (k), and the keys must
-->    │    include all of those
-->    ├─ Map Join: inner on f.k = p.k [rows=~8]
-->    │  │  why: the MAPJOIN hint names p
-->    │  │  not Sort Merge Bucket Join or Bucket Map Join: p is not CLUSTERED BY the keys
-->    │  ├─ Table Scan: facts f [rows=~8]
-->    │  │     buckets: 4 of 4
-->    │  │     run-time filter: v
-->    │  └─ Table Scan: plain p [rows=~4]
-->    └─ Table Scan: plain q [rows=~4]
SELECT /*+ MAPJOIN(p, q) */ count(*) FROM facts f JOIN plain p ON f.k = p.k JOIN plain q ON f.v = q.k;
--> 2

-- A hint that cannot be followed gives a notice, or under hive.enforce an error with Hive's number.
SELECT /*+ MAPJOIN(p) */ count(*) FROM facts f RIGHT JOIN plain p ON f.k = p.k;
--> NOTICE: the MAPJOIN hint was not followed: the join keeps rows of p by themselves, so only the other side can be held; name that in a MAPJOIN hint
--> 7
SET hive.enforce.bucketmapjoin=true;
SELECT /*+ MAPJOIN(p) */ count(*) FROM facts f JOIN plain p ON f.k = p.k;
--> ERROR 55000: [Error 10136] the hinted join cannot be a bucket map join: p is not CLUSTERED BY the keys
--> HINT: SET hive.enforce.bucketmapjoin=false lets it use another strategy.
SET hive.enforce.sortmergebucketmapjoin=true;
SELECT /*+ MAPJOIN(p) */ count(*) FROM facts f JOIN plain p ON f.k = p.k;
--> ERROR 55000: [Error 10135] the hinted join cannot be a sort-merge bucket join: p is not CLUSTERED BY the keys
--> HINT: SET hive.enforce.sortmergebucketmapjoin=false lets it use another strategy.
SELECT /*+ MAPJOIN(d) */ count(*) FROM facts f JOIN dims d ON f.k = d.k;
--> 5

-- A join with no key leaves all its rows in one of several partitions. Their count is still one row.
RESET;
SET hive.auto.convert.join=false;
SET mapreduce.job.reduces=3;
SELECT count(*) FROM (VALUES (1 x), (5)) a LEFT JOIN (SELECT explode(array(1, 2, 3, 4, 5, 4, 3, 2, 1, 0, 0, 0)) AS y) b ON a.x < b.y;
--> 8

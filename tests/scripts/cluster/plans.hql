-- @flags --local-workers 2 --hiveconf skep.cluster.min.bytes=0 --allow-transform
CREATE TABLE sales (store INT, cents INT, weight DOUBLE);
INSERT INTO sales VALUES (1, 100, 0.5), (2, 250, 1.5);
--> INSERT 0 2
INSERT INTO sales VALUES (1, 300, 2.5), (3, 50, 1.0);
--> INSERT 0 2
CREATE TABLE stores (id INT, region STRING);
INSERT INTO stores VALUES (1, 'north'), (2, 'south');
--> INSERT 0 2

-- A map join broadcasts, and a GROUP BY aggregates before the network.
EXPLAIN SELECT region, sum(cents) FROM sales JOIN stores ON store = id GROUP BY region ORDER BY region;
--> Gather: in order [rows=~2]
--> │  not planned again: no worker sees a whole step; the next run learns from this one
--> └─ Stage: 3, on 2 workers [rows=~2]
-->    └─ Sort: region [rows=~2]
-->       └─ Group By (final): sum(cents) by region [rows=~2]
-->          └─ Shuffle: by region, into 1 partition on each worker [rows=~2]
-->             └─ Stage: 2, on 2 workers [rows=~2]
-->                └─ Group By (hash): sum(cents) by region [rows=~2]
-->                   └─ Map Join: inner on sales.store = stores.id [rows=~3]
-->                      │  why: stores is expected to be small: 40 B
-->                      │  not Sort Merge Bucket Join or Bucket Map Join: sales is not CLUSTERED BY the
-->                      │    keys
-->                      ├─ Table Scan: sales [rows=~4]
-->                      │     run-time filter: store
-->                      └─ Broadcast [rows=~2]
-->                         └─ Stage: 1, on 2 workers [rows=~2]
-->                            └─ Table Scan: stores [rows=~2]
SELECT region, sum(cents) FROM sales JOIN stores ON store = id GROUP BY region ORDER BY region;
--> north | 400
--> south | 250

-- Both sides of a full join are preserved, so neither can be copied.
EXPLAIN SELECT cents, region FROM sales FULL JOIN stores ON store = id;
--> Gather [rows=~4]
--> │  not planned again: no worker sees a whole step; the next run learns from this one
--> └─ Stage: 3, on 2 workers [rows=~4]
-->    └─ Common Join: full outer on sales.store = stores.id [rows=~4]
-->       │  why: no strategy that avoids a shuffle applies
-->       │  not Sort Merge Bucket Join or Bucket Map Join: sales is not CLUSTERED BY the keys
-->       │  not Map Join: the join keeps rows of stores by themselves, so only the other side can be
-->       │    held; name that in a MAPJOIN hint
-->       │  not Conditional Join: no worker sees a whole side, so the choice is made while planning
-->       │  not Skew Join: neither SKEWED BY nor a sample shows a hot key whose partners could be
-->       │    copied to every worker
-->       ├─ Shuffle: by store, into 1 partition on each worker [rows=~4]
-->       │  └─ Stage: 1, on 2 workers [rows=~4]
-->       │     └─ Table Scan: sales [rows=~4]
-->       └─ Shuffle: by id, into 1 partition on each worker [rows=~2]
-->          └─ Stage: 2, on 2 workers [rows=~2]
-->             └─ Table Scan: stores [rows=~2]
SELECT cents, region FROM sales FULL JOIN stores ON store = id;
--> 100 | north
--> 250 | south
--> 300 | north
--> 50 | NULL

-- One process's rows go back to the workers in a stage of one task.
EXPLAIN SELECT cents FROM sales WHERE cents > (SELECT avg(cents) FROM sales);
--> Gather [rows=~1]
--> │  not planned again: no worker sees a whole step; the next run learns from this one
--> └─ Stage: 3, on 2 workers [rows=~1]
-->    └─ Map Join: inner on double(sales.cents) > avg [rows=~1]
-->       │  searches: a range of the held side, sorted on avg
-->       │  why: there is no key to shuffle by, and sales is the smaller side
-->       │  not Sort Merge Bucket Join or Bucket Map Join: the condition has no equality between the
-->       │    two sides
-->       ├─ Table Scan: sales [rows=~4]
-->       └─ Broadcast [rows=~1]
-->          └─ Stage: 2, on 1 worker [rows=~1]
-->             └─ Group By (final): avg(cents) [rows=~1]
-->                └─ Gather [rows=~1]
-->                   └─ Stage: 1, on 2 workers [rows=~1]
-->                      └─ Group By (hash): avg(cents) [rows=~1]
-->                         └─ Table Scan: sales [rows=~4]
SELECT cents FROM sales WHERE cents > (SELECT avg(cents) FROM sales);
--> 250
--> 300

-- A part that cannot be distributed stays, with all above it. Workers still make its input.
EXPLAIN SELECT TRANSFORM(store) USING 'cat' AS (s) FROM sales;
--> Transform: cat [rows=~4]
--> │  stays local: workers run no programs
--> └─ Gather [rows=~4]
-->    └─ Stage: 1, on 2 workers [rows=~4]
-->       └─ Table Scan: sales [rows=~4]
SELECT TRANSFORM(store) USING 'cat' AS (s) FROM sales;
--> 1
--> 1
--> 2
--> 3
EXPLAIN SELECT surrogate_key() FROM sales;
--> Select: surrogate_key() [rows=~4]
--> │  stays local: surrogate_key relies on being called in one process
--> └─ Gather [rows=~4]
-->    └─ Stage: 1, on 2 workers [rows=~4]
-->       └─ Table Scan: sales [rows=~4]
SELECT count(DISTINCT k) FROM (SELECT surrogate_key() AS k FROM sales) t;
--> 4

-- A CTE is computed once. Its rows stay on the workers that made them, or on the first if one process did.
EXPLAIN WITH t AS (SELECT store, sum(cents) AS n FROM sales GROUP BY store) SELECT store FROM t WHERE n = (SELECT max(n) FROM t);
--> Gather [rows=~1]
--> │  not planned again: no worker sees a whole step; the next run learns from this one
--> └─ Stage: 5, on 2 workers [rows=~1]
-->    └─ Map Join: inner on sum = max [rows=~1]
-->       │  why: the right side is expected to be small: 8 B
-->       │  not Sort Merge Bucket Join or Bucket Map Join: a side is a computed result with no buckets;
-->       │    store it in a table CLUSTERED BY the keys
-->       ├─ Spool: t, computed once [rows=~3]
-->       │  └─ Stage: 2, on 2 workers [rows=~3]
-->       │     └─ Group By (final): sum(cents) by store [rows=~3]
-->       │        └─ Shuffle: by store, into 1 partition on each worker [rows=~3]
-->       │           └─ Stage: 1, on 2 workers [rows=~3]
-->       │              └─ Group By (hash): sum(cents) by store [rows=~3]
-->       │                 └─ Table Scan: sales [rows=~4]
-->       └─ Broadcast [rows=~1]
-->          └─ Stage: 4, on 1 worker [rows=~1]
-->             └─ Group By (final): max(sum) [rows=~1]
-->                └─ Gather [rows=~1]
-->                   └─ Stage: 3, on 2 workers [rows=~1]
-->                      └─ Group By (hash): max(sum) [rows=~1]
-->                         └─ Spool: t, computed above [rows=~3]
WITH t AS (SELECT store, sum(cents) AS n FROM sales GROUP BY store) SELECT store FROM t WHERE n = (SELECT max(n) FROM t);
--> 1
EXPLAIN WITH t AS (SELECT sum(weight) AS n FROM sales) SELECT * FROM t UNION ALL SELECT * FROM t;
--> Gather [rows=~2]
--> └─ Stage: 4, on 2 workers [rows=~2]
-->    └─ Union [rows=~2]
-->       ├─ Spool: t, computed once [rows=~1]
-->       │  └─ Stage: 3, on 2 workers [rows=~1]
-->       │     └─ Gather [rows=~1]
-->       │        └─ Stage: 2, on 1 worker [rows=~1]
-->       │           └─ Group By (final): sum(weight) [rows=~1]
-->       │              └─ Gather [rows=~1]
-->       │                 └─ Stage: 1, on 2 workers [rows=~1]
-->       │                    └─ Group By (hash): sum(weight) [rows=~1]
-->       │                       └─ Table Scan: sales [rows=~4]
-->       └─ Spool: t, computed above [rows=~1]
WITH t AS (SELECT rand() AS r FROM sales) SELECT count(*) FROM t a JOIN t b ON a.r = b.r;
--> 4
WITH t AS (SELECT cents FROM sales ORDER BY cents DESC LIMIT 3) SELECT collect_list(cents) FROM t UNION ALL SELECT collect_list(-cents) FROM t;
--> [-300,-250,-100]
--> [300,250,100]

-- What reads a CTE that stays, stays too. A step that stays may still read one from the workers.
WITH t AS (SELECT surrogate_key() AS k FROM sales) SELECT count(*) FROM t a JOIN t b ON a.k = b.k;
--> 4
WITH t AS (SELECT rand() AS r FROM sales), u AS (SELECT r, surrogate_key() AS k FROM t)
SELECT count(*) FROM u a JOIN u b ON a.k = b.k JOIN t ON t.r = a.r;
--> 4

-- A join of buckets below a part that stays cannot be gathered in the middle.
CREATE TABLE bucketed CLUSTERED BY (store) SORTED BY (store) INTO 2 BUCKETS AS SELECT * FROM sales;
SELECT count(*) FROM bucketed a JOIN bucketed b ON a.store = b.store AND surrogate_key() > a.cents + b.cents;
--> 6

-- Errors and warnings come back from the workers whole.
SELECT count(*) FROM sales WHERE assert_true(cents < 300) IS NULL;
--> ERROR P0001: assert_true failed: its condition is false or NULL
-- @file misspelt/rows
--| 1
--| one
CREATE EXTERNAL TABLE misspelt (n INT) LOCATION '${hivevar:tmp}/misspelt';
SELECT sum(n) FROM misspelt;
--> WARNING: some fields did not parse and were read as NULL: 1 in column n of table misspelt, such as "one" in "$TMP/misspelt/rows"
--> HINT: If the first line is a header, SET TBLPROPERTIES ('skip.header.line.count'='1'); if not, declare n as STRING.
--> 1

-- Workers bind functions with the session's settings, zone and clock.
SET hive.local.time.zone=Asia/Tokyo;
SELECT from_unixtime(cents), unix_timestamp() + store - unix_timestamp() FROM sales WHERE cents = 50;
--> 1970-01-01 09:00:50 | 3

-- What stays local says why.
EXPLAIN SELECT * FROM sales LIMIT 1;
--> Limit: 1 [rows=~1]
--> │  stays local: it reads only statistics or a table's first rows
--> └─ Table Scan: sales [rows=~4]
SET skep.cluster.writes=false;
EXPLAIN INSERT INTO stores SELECT store, 'east' FROM sales;
--> Write: stores
--> │  stays local: skep.cluster.writes is off
--> └─ Gather [rows=~4]
-->    └─ Stage: 1, on 2 workers [rows=~4]
-->       └─ Table Scan: sales [rows=~4]
SET skep.cluster.min.bytes=1MB;
EXPLAIN SELECT sum(cents) FROM sales;
--> Group By (complete): sum(cents) [rows=~1]
--> │  stays local: it reads 39 B, and skep.cluster.min.bytes is 1.0 MiB
--> └─ Table Scan: sales [rows=~4]

-- A scan whose filter only the server can compute stays there.
SELECT count(*) FROM sales WHERE pg_table_is_visible(store) IS NULL;
--> 4

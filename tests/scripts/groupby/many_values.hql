-- DISTINCT, sets and percentiles over many values.
CREATE TABLE visits STORED AS PARQUET AS
SELECT n, n % 3 AS day, concat('a visitor with a name that is too long to be packed into words ', n * 7 % 40009) AS visitor,
    if(n % 50 = 0, n / 7, n % 700) AS millis
FROM (SELECT posexplode(split(space(149999), ' ')) AS (n, blank)) numbers;
SET hive.query.results.cache.enabled=false;
CREATE VIEW daily AS SELECT day, count(*), count(DISTINCT visitor) AS everyone, count(DISTINCT if(n % 10 = 0, visitor, NULL)) AS tenth
FROM visits GROUP BY day;

-- Calls that differ in a condition share one list.
EXPLAIN SELECT * FROM daily;
--> Group By (complete): count(visitor), count(visitor), count(*) by day [rows=~3]
--> └─ Group By (complete): count(*), count(*) by day, visitor [rows=~119700]
-->    └─ Table Scan: visits [rows=~150000]
SELECT * FROM daily;
--> 0 | 50000 | 40009 | 5000
--> 1 | 50000 | 40009 | 5000
--> 2 | 50000 | 40009 | 5000

-- Marking gives the same, also when it spills.
SET skep.groupby.distinct.mark.values=0;
EXPLAIN SELECT * FROM daily;
--> Group By (complete): count(*), count(visitor), count(visitor) by day [rows=~3]
--> └─ Mark Distinct: the first row of each visitor by day [rows=~150000]
-->    │  why: so few values are expected to repeat that grouping by them would not shrink the rows
-->    └─ Select: int(n % 10) = 0 [rows=~150000]
-->       └─ Table Scan: visits [rows=~150000]
SELECT * FROM daily;
--> 0 | 50000 | 40009 | 5000
--> 1 | 50000 | 40009 | 5000
--> 2 | 50000 | 40009 | 5000
SET skep.query.memory.limit=1MB;
SELECT * FROM daily;
--> 0 | 50000 | 40009 | 5000
--> 1 | 50000 | 40009 | 5000
--> 2 | 50000 | 40009 | 5000
RESET skep.query.memory.limit;

SELECT day, size(collect_set(visitor)), size(collect_list(n)), sort_array(collect_set(n % 4)), percentile(millis, array(0, 0.5, 0.99))
FROM visits GROUP BY day;
--> 0 | 40009 | 50000 | [0,1,2,3] | [0.0,357.0,10693.071428571473]
--> 1 | 40009 | 50000 | [0,1,2,3] | [1.0,357.0,10707.357142857185]
--> 2 | 40009 | 50000 | [0,1,2,3] | [1.0,357.0,10700.21428571433]

-- A second window and a GROUP BY use the order that the first has made.
EXPLAIN SELECT day, max(total) FROM (
    SELECT day, sum(gap) OVER (PARTITION BY day ORDER BY n) AS total
    FROM (SELECT day, n, n - lag(n) OVER (PARTITION BY day ORDER BY n) AS gap FROM visits) gaps) totals GROUP BY day;
--> Group By (complete): max(sum) by day [rows=~3]
--> └─ Window: sum by day in the order of n [rows=~150000]
-->    └─ Select: n - lag [rows=~150000]
-->       └─ Window: lag by day in the order of n [rows=~150000]
-->          └─ Sort: day, n [rows=~150000]
-->             └─ Table Scan: visits [rows=~150000]
SELECT day, max(total) FROM (
    SELECT day, sum(gap) OVER (PARTITION BY day ORDER BY n) AS total
    FROM (SELECT day, n, n - lag(n) OVER (PARTITION BY day ORDER BY n) AS gap FROM visits) gaps) totals GROUP BY day;
--> 0 | 149997
--> 1 | 149997
--> 2 | 149997

-- Sums that differ by a constant share one, unless the addition may wrap.
CREATE TABLE widths (small SMALLINT, whole INT, big BIGINT);
INSERT INTO widths VALUES (32767, 2147483647, 9223372036854775807), (1, 1, 1), (NULL, NULL, NULL);
--> INSERT 0 3
EXPLAIN SELECT sum(small + 1), sum(2 + small), sum(whole + 1), sum(whole + 2) FROM widths;
--> Select: sum + (count * 1), sum + (count * 2) [rows=~1]
--> └─ Group By (complete): sum((computed below)), count((computed below)), sum(whole + 1), sum(whole +
-->    │    2) [rows=~1]
-->    └─ Select: small [rows=~3]
-->       └─ Table Scan: widths [rows=~3]
SELECT sum(small + 1), sum(2 + small), sum(small + 1S), sum(whole + 1), sum(whole + 2), sum(big + 1), sum(big - 2) FROM widths;
--> 32770 | 32772 | -32766 | -2147483646 | -2147483644 | -9223372036854775806 | 9223372036854775804
SELECT sum(small + 1), sum(small + 2) FROM widths WHERE small IS NULL;
--> NULL | NULL

-- Many DISTINCT calls share columns, and each sees only the rows of its own turn.
SELECT n % 2, count(DISTINCT n % 3), count(DISTINCT n % 5), count(DISTINCT n % 7), count(DISTINCT n % 11), sum(DISTINCT n % 13),
  count(DISTINCT string(n % 17)), count(DISTINCT n % 19, n % 3), count(DISTINCT n % 23), max(DISTINCT n % 29), count(DISTINCT n % 31),
  count(*)
FROM (SELECT posexplode(split(space(19999), ' ')) AS (n, blank)) exploded GROUP BY n % 2 ORDER BY 1;
--> 0 | 3 | 5 | 7 | 11 | 78 | 17 | 57 | 23 | 28 | 31 | 10000
--> 1 | 3 | 5 | 7 | 11 | 78 | 17 | 57 | 23 | 28 | 31 | 10000

-- Two names for one column are two keys.
SELECT a, b, grouping__id FROM (SELECT n AS a, n AS b FROM (VALUES (1 n)) v) t GROUP BY CUBE (a, b) ORDER BY 3;
--> 1 | 1 | 0
--> 1 | NULL | 1
--> NULL | 1 | 2
--> NULL | NULL | 3

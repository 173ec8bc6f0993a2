SET skep.dialect = postgres;
CREATE TABLE hives (id int, site text, frames int, parent int, honey numeric(6,2), seen timestamp, crops text);
INSERT INTO hives VALUES (1, 'orchard', 3, NULL, 12.50, '2024-01-31 08:00:00', 'apple,pear'), (2, 'orchard', 2, 1, 12.75, '2024-02-29 08:00:00', 'plum'),
  (3, 'heath', 0, 1, 13.25, '2024-03-01 09:30:00', NULL), (4, 'heath', NULL, 2, NULL, NULL, 'ling,gorse,ling'), (5, NULL, 2, 4, 20.00, '2024-03-31 08:00:00', 'clover');
--> INSERT 0 5

WITH RECURSIVE line AS (SELECT id, 0 AS depth, site AS path FROM hives WHERE parent IS NULL
  UNION ALL SELECT h.id, depth + 1, path || '/' || coalesce(h.site, '?') FROM hives h JOIN line ON h.parent = line.id) SELECT * FROM line;
--> 1 | 0 | orchard
--> 2 | 1 | orchard/orchard
--> 3 | 1 | orchard/heath
--> 4 | 2 | orchard/orchard/heath
--> 5 | 3 | orchard/orchard/heath/?
EXPLAIN WITH RECURSIVE line AS (SELECT 1 AS id UNION ALL SELECT h.id FROM hives h JOIN line ON h.parent = line.id) SELECT * FROM line;
--> Recursion: line [rows=~51]
--> ├─ Values: 1 row [rows=~1]
--> └─ Map Join: inner on h.parent = id [rows=~5]
-->    │  why: h is small: with it, the tables held come to at most 40 B
-->    │  not Sort Merge Bucket Join or Bucket Map Join: a side is a computed result with no buckets;
-->    │    store it in a table CLUSTERED BY the keys
-->    ├─ Last Round [rows=~100]
-->    └─ Invariant: computed once [rows=~5]
-->       └─ Table Scan: hives h [rows=~5]
WITH RECURSIVE r(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM r WHERE n < 1000) SELECT count(*), sum(n) FROM r;
--> 1000 | 500500
-- UNION drops the rows that have come before, and so ends a cycle.
WITH RECURSIVE r(n, tag) AS (VALUES (1, NULL::text), (1, NULL) UNION SELECT n * 3 % 7, tag FROM r) SELECT * FROM r;
--> 1 | NULL
--> 2 | NULL
--> 3 | NULL
--> 4 | NULL
--> 5 | NULL
--> 6 | NULL
-- A LIMIT ends one that has no end of its own.
WITH RECURSIVE r(a, b) AS (SELECT 0, 1 UNION ALL SELECT b, a + b FROM r) SELECT a FROM r LIMIT 7;
--> 0
--> 1
--> 1
--> 2
--> 3
--> 5
--> 8
WITH RECURSIVE r(n) AS (SELECT 1 WHERE false UNION ALL SELECT n FROM r) SELECT count(*) FROM r;
--> 0
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r WHERE false) SELECT count(*) FROM r;
--> 1
-- A filter outside does not stop the rounds.
WITH RECURSIVE r(n, unused) AS (SELECT 1, 1 UNION ALL SELECT n + unused, unused + 1 FROM r WHERE n < 10) SELECT n FROM r WHERE n > 5;
--> 11
--> 7
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT a.n, b.n FROM r a JOIN r b ON a.n < b.n;
--> 1 | 2
--> 1 | 3
--> 2 | 3
-- Rounds of many batches.
WITH RECURSIVE r(n, round) AS (SELECT generate_series(1, 20000), 0 UNION SELECT (n + 5000) % 30000, 0 FROM r) SELECT count(*), sum(n) FROM r;
--> 30000 | 449985000

-- The step may share a query with the start, and have subqueries, windows and a WITH.
WITH RECURSIVE links AS (SELECT parent, id FROM hives GROUP BY 1, 2), r AS (SELECT id FROM links WHERE parent IS NULL
  UNION ALL SELECT links.id FROM r JOIN links ON parent = r.id) SELECT id, (SELECT count(*) FROM links) FROM r;
--> 1 | 5
--> 2 | 5
--> 3 | 5
--> 4 | 5
--> 5 | 5
WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT (SELECT min(id) FROM hives WHERE id > n + 1) FROM r WHERE n IS NOT NULL) SELECT * FROM r;
--> 0
--> 2
--> 4
--> NULL
WITH RECURSIVE r(n) AS (SELECT 5 UNION ALL SELECT n + 1 FROM r WHERE n NOT IN (SELECT id + 7 FROM hives)) SELECT * FROM r;
--> 5
--> 6
--> 7
--> 8
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL (WITH last AS (SELECT * FROM r WHERE n < 4) SELECT n * 2 FROM last UNION ALL SELECT n * 2 + 1 FROM last)) SELECT * FROM r;
--> 1
--> 2
--> 3
--> 4
--> 5
--> 6
--> 7
WITH RECURSIVE r(id, place) AS (SELECT 1, 1::bigint UNION ALL SELECT h.id, row_number() OVER (ORDER BY h.id DESC) FROM r JOIN hives h ON parent = r.id) SELECT * FROM r;
--> 1 | 1
--> 2 | 2
--> 3 | 1
--> 4 | 1
--> 5 | 1
WITH RECURSIVE a(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM a WHERE n < 2), b(m) AS (SELECT 0 UNION SELECT m + n FROM b, a WHERE m < 3) SELECT * FROM b;
--> 0
--> 1
--> 2
--> 3
--> 4
WITH RECURSIVE first AS (SELECT n + 1 AS n FROM second), second AS (SELECT 1 AS n UNION ALL SELECT 2) SELECT * FROM first;
--> 2
--> 3
SELECT id FROM hives WHERE id IN (WITH RECURSIVE up AS (SELECT 5 AS id UNION SELECT parent FROM hives JOIN up USING (id)) SELECT id FROM up);
--> 1
--> 2
--> 4
--> 5
CREATE VIEW offspring AS WITH RECURSIVE r AS (SELECT id FROM hives WHERE id = 2 UNION ALL SELECT h.id FROM hives h, r WHERE parent = r.id) SELECT * FROM r;
SELECT * FROM offspring;
--> 2
--> 4
--> 5
-- A numeric does not keep the scale of its first value.
WITH RECURSIVE r(year, amount) AS (SELECT 0, 1.0 UNION ALL SELECT year + 1, amount * 1.5 FROM r WHERE year < 4) SELECT year, amount::float8 FROM r;
--> 0 | 1
--> 1 | 1.5
--> 2 | 2.25
--> 3 | 3.375
--> 4 | 5.0625

-- The start or the step may name a column of the query around them.
SELECT id, (WITH RECURSIVE up AS (SELECT h.parent AS id UNION ALL SELECT parent FROM hives JOIN up USING (id)) SELECT count(id) FROM up) FROM hives h;
--> 1 | 0
--> 2 | 1
--> 3 | 1
--> 4 | 2
--> 5 | 3
SELECT id, ARRAY(WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT (n + frames) % 6 FROM r) SELECT n FROM r ORDER BY n) FROM hives;
--> 1 | {1,4}
--> 2 | {1,3,5}
--> 3 | {1}
--> 4 | {1,NULL}
--> 5 | {1,3,5}
SELECT id, s.* FROM hives, LATERAL (WITH RECURSIVE r(n) AS (SELECT frames UNION ALL SELECT (SELECT max(id) FROM hives WHERE id < n) FROM r WHERE n > 1)
  SELECT count(*), (SELECT sum(n) FROM r) FROM r) s;
--> 1 | 3 | 6
--> 2 | 2 | 3
--> 3 | 1 | 0
--> 4 | 1 | NULL
--> 5 | 2 | 3

-- Every strategy gives the same rows.
SET hive.auto.convert.join = false;
SET mapreduce.job.reduces = 3;
WITH RECURSIVE r AS (SELECT 1 AS id UNION ALL SELECT DISTINCT h.id FROM hives h JOIN r ON parent = r.id) SELECT * FROM r;
--> 1
--> 2
--> 3
--> 4
--> 5

WITH RECURSIVE r(n) AS (SELECT n FROM r UNION ALL SELECT 1) SELECT * FROM r;
--> ERROR 42P19: "r" can name itself only after its last UNION
--> HINT: Write it as start UNION [ALL] step.
--> AT: r UNION ALL SELECT 1) SELECT *
WITH RECURSIVE r(n) AS (SELECT n + 1 FROM r) SELECT * FROM r;
--> ERROR 42P19: "r" can name itself only after its last UNION
--> HINT: Write it as start UNION [ALL] step.
--> AT: r) SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT a.n FROM r a, r b) SELECT * FROM r;
--> ERROR 42P19: "r" can name itself only once
--> AT: r b) SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT max(n) FROM r) SELECT * FROM r;
--> ERROR 42P19: "r" cannot name itself under an aggregate, or in a subquery
--> AT: r(n) AS (SELECT 1 UNION ALL SE
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT id FROM hives LEFT JOIN r ON n = parent) SELECT * FROM r;
--> ERROR 42P19: "r" cannot name itself on the optional side of an outer join
--> AT: r(n) AS (SELECT 1 UNION ALL SE
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT id FROM hives WHERE parent IN (SELECT n FROM r)) SELECT * FROM r;
--> ERROR 42P19: "r" cannot name itself in a subquery, or after EXCEPT or INTERSECT
--> AT: r(n) AS (SELECT 1 UNION ALL SE
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT site FROM r, hives) SELECT * FROM r;
--> ERROR 42804: the two sides' types integer and text cannot be matched
--> HINT: Cast them to one type.
--> AT: UNION ALL SELECT site FROM r,
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r LIMIT 3) SELECT * FROM r;
--> ERROR 0A000: a recursive query with ORDER BY, LIMIT or no columns is not supported
--> HINT: Order and limit the query that reads it.
--> AT: r(n) AS (SELECT 1 UNION ALL SE
WITH RECURSIVE a(n) AS (SELECT 1 UNION ALL SELECT n FROM b), b(n) AS (SELECT n FROM a) SELECT * FROM a;
--> ERROR 0A000: recursion through another query of a WITH is not supported
--> AT: a) SELECT * FROM a
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n % 3 + 1 FROM r) CYCLE n SET is_cycle USING path SELECT count(*) FROM r;
--> ERROR 0A000: SEARCH or CYCLE in a recursive query is not supported
--> HINT: Carry the path in an array column. Sort by it, or stop at a row that it holds.
--> AT: CYCLE n SET is_cycle USING pat
WITH RECURSIVE a(n) AS (SELECT 1 UNION ALL SELECT (WITH RECURSIVE b(m) AS (SELECT n UNION SELECT m FROM b) SELECT max(m) + 1 FROM b) FROM a WHERE n < 3) SELECT * FROM a;
--> ERROR 0A000: a recursive query that names a column in the step of another is not supported
--> AT: (WITH RECURSIVE b(m) AS (SELEC
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r;
--> ERROR 54000: a recursive query has not ended after 100000 rounds
--> HINT: Give it a condition that stops it. If the rows form a cycle, UNION ends where UNION ALL does not.
-- One whose rounds double can be stopped.
SET statement_timeout = 200;
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r, (VALUES (1), (2)) v) SELECT count(*) FROM r;
--> ERROR 57014: canceling statement due to statement timeout

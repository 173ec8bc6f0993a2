-- Subqueries are right with NULLs, with no rows, and however they are correlated.
CREATE TABLE o (id INT, k INT, v INT);
INSERT INTO o VALUES (1, 1, 10), (2, 1, 20), (3, 2, NULL), (4, 3, 5), (5, NULL, 10);
--> INSERT 0 5
CREATE TABLE i (k INT, v INT);
INSERT INTO i VALUES (1, 10), (1, 15), (2, 7), (2, NULL), (NULL, 20);
--> INSERT 0 5

-- A NULL in the subquery leaves NOT IN unknown, and an empty subquery makes it true even for a NULL.
SELECT id FROM o WHERE v NOT IN (SELECT v FROM i) ORDER BY id;
--> (no rows)
SELECT id FROM o WHERE v NOT IN (SELECT v FROM i WHERE v > 99) ORDER BY id;
--> 1
--> 2
--> 3
--> 4
--> 5
SELECT id FROM o WHERE v NOT IN (SELECT v FROM i WHERE i.k = o.k) ORDER BY id;
--> 2
--> 4
--> 5
SELECT id FROM o WHERE v NOT IN (SELECT v FROM i WHERE i.k < o.k) ORDER BY id;
--> 1
--> 2
--> 5
SELECT id FROM o WHERE v NOT IN (SELECT v FROM i) OR id = 4 ORDER BY id;
--> 4
SELECT id, v IN (SELECT v FROM i WHERE i.k = o.k) AS found FROM o ORDER BY id;
--> 1 | true
--> 2 | false
--> 3 | NULL
--> 4 | false
--> 5 | false
SELECT id FROM o WHERE (k, v) NOT IN (SELECT k, v FROM i) ORDER BY id;
--> 4

-- An aggregate has a row even where nothing matches.
SELECT id, (SELECT count(*) FROM i WHERE i.k = o.k) AS n, (SELECT coalesce(max(v), -1) + o.id FROM i WHERE i.k = o.k)
  AS m FROM o ORDER BY id;
--> 1 | 2 | 16
--> 2 | 2 | 17
--> 3 | 2 | 10
--> 4 | 0 | 3
--> 5 | 0 | 4
SELECT count(*) FROM o WHERE EXISTS (SELECT count(*) FROM i WHERE i.k = o.k);
--> 5
SELECT id, (SELECT count(*) FROM i WHERE i.k = o.k HAVING count(*) < 2) AS n FROM o ORDER BY id;
--> 1 | NULL
--> 2 | NULL
--> 3 | NULL
--> 4 | 0
--> 5 | 0
SELECT id, (SELECT sum(v) FROM i WHERE i.v < o.v) AS below FROM o ORDER BY id;
--> 1 | 7
--> 2 | 32
--> 3 | NULL
--> 4 | NULL
--> 5 | 7

-- Quantified comparisons.
SELECT id, v > ALL (SELECT v FROM i WHERE i.k = o.k) AS above_all, v > ANY (SELECT v FROM i) AS above_one, v <> SOME
  (SELECT v FROM i WHERE k = 1) AS differs FROM o ORDER BY id;
--> 1 | false | true | true
--> 2 | true | true | true
--> 3 | NULL | NULL | NULL
--> 4 | true | NULL | true
--> 5 | true | true | true

-- Correlation through a LIMIT, a union, an outer join and two levels.
SELECT id, (SELECT v FROM i WHERE i.k = o.k ORDER BY v DESC NULLS LAST LIMIT 1) AS top FROM o ORDER BY id;
--> 1 | 15
--> 2 | 15
--> 3 | 7
--> 4 | NULL
--> 5 | NULL
SELECT id FROM o WHERE 20 IN (SELECT v FROM i WHERE i.k = o.k UNION ALL SELECT o.v) ORDER BY id;
--> 2
SELECT id FROM o WHERE EXISTS (SELECT 1 FROM i WHERE i.k = o.k AND EXISTS (SELECT 1 FROM i j WHERE j.v = o.v AND j.v
  > i.v)) ORDER BY id;
--> 2
SELECT o.id, i.v FROM o LEFT JOIN i ON i.k = o.k AND i.v = (SELECT min(v) FROM i j WHERE j.k = o.k) ORDER BY id;
--> 1 | 10
--> 2 | 10
--> 3 | 7
--> 4 | NULL
--> 5 | NULL
SELECT o.id, top.v FROM o, LATERAL (SELECT v FROM i WHERE i.v <= o.v ORDER BY v DESC LIMIT 1) top ORDER BY id;
--> 1 | 10
--> 2 | 20
--> 5 | 10
SELECT k FROM o GROUP BY k HAVING EXISTS (SELECT 1 FROM i WHERE i.v = max(o.v)) ORDER BY k;
--> 1
--> NULL

-- Only the rows that are asked for must be single.
SELECT id, (SELECT v FROM i WHERE i.v = o.v) AS same FROM o ORDER BY id;
--> 1 | 10
--> 2 | 20
--> 3 | NULL
--> 4 | NULL
--> 5 | 10
SELECT (SELECT v FROM i WHERE i.k = o.k) FROM o;
--> ERROR 21000: a subquery used as a value gave more than one row
SELECT (SELECT k, v FROM i) FROM o;
--> ERROR 42601: the subquery has 2 columns, but it needs 1
--> AT: (SELECT k, v FROM i) FROM o
SELECT id FROM o WHERE k IN (SELECT k, v FROM i);
--> ERROR 42601: the subquery has 2 columns, but it needs 1
--> AT: SELECT k, v FROM i)

-- Text that is no number is not a NULL to NOT IN.
SELECT id FROM o WHERE id NOT IN (VALUES ('1'), ('tea'), ('3')) ORDER BY id;
--> 2
--> 4
--> 5

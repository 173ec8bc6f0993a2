-- The forms of FROM.
CREATE TABLE a (k INT, x STRING);
INSERT INTO a VALUES (1, 'a1'), (2, 'a2'), (NULL, 'a-');
--> INSERT 0 3
CREATE TABLE b (k BIGINT, y STRING);
INSERT INTO b VALUES (2, 'b2'), (3, 'b3'), (NULL, 'b-');
--> INSERT 0 3
SELECT * FROM a FULL JOIN b USING (k) ORDER BY x, y;
--> NULL | a- | NULL
--> 1 | a1 | NULL
--> 2 | a2 | b2
--> NULL | NULL | b-
--> 3 | NULL | b3
SELECT k, a.k, b.* FROM a RIGHT JOIN b USING (k) ORDER BY y;
--> NULL | NULL | NULL | b-
--> 2 | 2 | 2 | b2
--> 3 | NULL | 3 | b3
SELECT x, y FROM a JOIN b ON a.k <=> b.k ORDER BY x;
--> a- | b-
--> a2 | b2
SELECT * FROM a LEFT SEMI JOIN b ON a.k = b.k;
--> 2 | a2
SELECT * FROM a LEFT ANTI JOIN b ON a.k = b.k ORDER BY x;
--> NULL | a-
--> 1 | a1
SELECT x, y, n FROM a LEFT JOIN (b JOIN (VALUES (2), (4)) v (n) ON b.k = n) ON a.k = b.k ORDER BY x;
--> a- | NULL | NULL
--> a1 | NULL | NULL
--> a2 | b2 | 2
FROM UNIQUEJOIN PRESERVE a l (l.k), b r (r.k) SELECT x, y ORDER BY x;
--> a- | NULL
--> a1 | NULL
--> a2 | b2
SELECT default.a.x FROM default.a WHERE k = 1;
--> a1
SELECT x, n FROM a LATERAL VIEW OUTER explode(if(k = 2, array(7, 8), NULL)) e AS n ORDER BY x, n;
--> a- | NULL
--> a1 | NULL
--> a2 | 7
--> a2 | 8
SELECT posexplode(array('p', 'q')) AS (place, letter);
--> 0 | p
--> 1 | q
SELECT x, c FROM a, LATERAL TABLE(VALUES (k * 10), (0)) t (c) WHERE k = 2 ORDER BY c;
--> a2 | 0
--> a2 | 20
SELECT x FROM noop(ON a PARTITION BY k ORDER BY x) ORDER BY x;
--> a-
--> a1
--> a2
SELECT x, regexp_extract(INPUT__FILE__NAME, '[^/]*$', 0) AS file, BLOCK__OFFSET__INSIDE__FILE AS at FROM a ORDER BY
  at;
--> a1 | 000000_0 | 0
--> a2 | 000000_0 | 5
--> a- | 000000_0 | 10
SELECT x FROM a TABLESAMPLE (BUCKET 1 OUT OF 1 ON k) s ORDER BY x;
--> a-
--> a1
--> a2

-- A CTE may use a later one, and its own name means the table.
WITH first AS (SELECT * FROM a), a (n, label) AS (SELECT k + 10, x FROM a) SELECT l.n, r.label FROM first l JOIN
  first r ON l.n = r.n ORDER BY 1;
--> 11 | a1
--> 12 | a2

-- A hint that names nothing is reported.
SELECT /*+ MAPJOIN(bb), BROADCAST(b) */ count(*) FROM a JOIN b ON a.k = b.k;
--> WARNING: the hint MAPJOIN names "bb", which is not in the FROM clause
--> HINT: The closest name is "b".
--> WARNING: the hint BROADCAST has no effect
--> 1
SET hive.support.quoted.identifiers=none;
SELECT `(k)?+.+` FROM a JOIN b ON a.k = b.k;
--> a2 | b2

-- The condition of a full join may have a subquery on either side's columns.
SELECT l.n, r.n FROM (VALUES (1 n), (2), (3), (NULL)) l FULL JOIN (VALUES (2 n), (3), (4)) r
    ON l.n = r.n AND EXISTS (SELECT 1 FROM (VALUES (6 total)) s WHERE s.total = l.n + r.n);
--> 1 | NULL
--> 2 | NULL
--> 3 | 3
--> NULL | 2
--> NULL | 4
--> NULL | NULL

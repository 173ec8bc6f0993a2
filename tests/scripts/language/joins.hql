-- The forms of FROM.
CREATE TABLE a (k INT, x STRING);
INSERT INTO a VALUES (1, 'a1'), (2, 'a2'), (NULL, 'a-');
CREATE TABLE b (k BIGINT, y STRING);
INSERT INTO b VALUES (2, 'b2'), (3, 'b3'), (NULL, 'b-');
SELECT * FROM a FULL JOIN b USING (k) ORDER BY x, y;
SELECT k, a.k, b.* FROM a RIGHT JOIN b USING (k) ORDER BY y;
SELECT x, y FROM a JOIN b ON a.k <=> b.k ORDER BY x;
SELECT * FROM a LEFT SEMI JOIN b ON a.k = b.k;
SELECT * FROM a LEFT ANTI JOIN b ON a.k = b.k ORDER BY x;
SELECT x, y, n FROM a LEFT JOIN (b JOIN (VALUES (2), (4)) v (n) ON b.k = n) ON a.k = b.k ORDER BY x;
FROM UNIQUEJOIN PRESERVE a l (l.k), b r (r.k) SELECT x, y ORDER BY x;
SELECT default.a.x FROM default.a WHERE k = 1;
SELECT x, n FROM a LATERAL VIEW OUTER explode(if(k = 2, array(7, 8), NULL)) e AS n ORDER BY x, n;
SELECT posexplode(array('p', 'q')) AS (place, letter);
SELECT x, c FROM a, LATERAL TABLE(VALUES (k * 10), (0)) t (c) WHERE k = 2 ORDER BY c;
SELECT x FROM noop(ON a PARTITION BY k ORDER BY x) ORDER BY x;
SELECT x, regexp_extract(INPUT__FILE__NAME, '[^/]*$', 0) AS file, BLOCK__OFFSET__INSIDE__FILE AS at FROM a ORDER BY
  at;
SELECT x FROM a TABLESAMPLE (BUCKET 1 OUT OF 1 ON k) s ORDER BY x;

-- A CTE may use a later one, and its own name means the table.
WITH first AS (SELECT * FROM a), a (n, label) AS (SELECT k + 10, x FROM a) SELECT l.n, r.label FROM first l JOIN
  first r ON l.n = r.n ORDER BY 1;

-- A hint that names nothing is reported.
SELECT /*+ MAPJOIN(bb), BROADCAST(b) */ count(*) FROM a JOIN b ON a.k = b.k;
SET hive.support.quoted.identifiers=none;
SELECT `(k)?+.+` FROM a JOIN b ON a.k = b.k;

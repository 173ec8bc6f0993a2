-- Window functions and their frames.
CREATE TABLE w (g STRING, n INT, d DATE, m DECIMAL(4,1), v INT);
INSERT INTO w VALUES ('a', 1, '2020-01-01', 1.0, 10), ('a', 2, '2020-01-02', 1.5, NULL), ('a', 2, '2020-01-04', 2.5,
  30), ('a', 5, '2020-01-05', 4.0, 40), ('b', NULL, NULL, NULL, 50);
--> INSERT 0 5
SELECT v, rank() OVER p AS rank, sum(v) OVER p AS to_peers, sum(v) OVER (PARTITION BY g) AS total FROM w WINDOW p AS
  (PARTITION BY g ORDER BY n) ORDER BY d;
--> 10 | 1 | 10 | 80
--> NULL | 2 | 40 | 80
--> 30 | 2 | 40 | 80
--> 40 | 4 | 80 | 80
--> 50 | 1 | 50 | 50
SELECT v, count(*) OVER (ORDER BY d ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) AS ahead, min(v) OVER (ORDER BY d ROWS
  1 PRECEDING) AS least FROM w ORDER BY d;
--> 10 | 2 | 10
--> NULL | 2 | 10
--> 30 | 2 | 30
--> 40 | 1 | 30
--> 50 | 0 | 40
SELECT v, count(*) OVER (ORDER BY n RANGE 1 PRECEDING) AS by_int, count(*) OVER (ORDER BY d DESC RANGE BETWEEN
  CURRENT ROW AND 2 FOLLOWING) AS by_day, count(*) OVER (ORDER BY m RANGE 1 PRECEDING) AS by_decimal, count(*) OVER
  (ORDER BY CAST(d AS TIMESTAMP) RANGE 86400 PRECEDING) AS by_second FROM w ORDER BY d;
--> 10 | 1 | 1 | 1 | 1
--> NULL | 3 | 2 | 2 | 2
--> 30 | 3 | 2 | 2 | 1
--> 40 | 1 | 2 | 1 | 2
--> 50 | 1 | 1 | 1 | 1
SELECT v, last_value(v) IGNORE NULLS OVER (ORDER BY d) AS filled, lag(v, 1, 0) OVER (ORDER BY d) AS previous, sum(v -
  lag(v)) OVER (ORDER BY d) AS rise FROM w ORDER BY d;
--> 10 | 10 | 0 | NULL
--> NULL | 10 | 10 | NULL
--> 30 | 30 | NULL | NULL
--> 40 | 40 | 30 | 10
--> 50 | 50 | 40 | 20
SELECT g, v FROM w QUALIFY row_number() OVER (DISTRIBUTE BY g SORT BY v DESC NULLS LAST) = 1 ORDER BY g;
--> a | 40
--> b | 50
SELECT g, sum(v) AS total, sum(sum(v)) OVER () AS everything, rank() OVER (ORDER BY total) AS place FROM w GROUP BY g
  ORDER BY g;
--> a | 80 | 130 | 2
--> b | 50 | 130 | 1
SELECT DISTINCT g, count(DISTINCT n) OVER (PARTITION BY g) AS kinds FROM w ORDER BY g;
--> a | 3
--> b | 0
SELECT rank() FROM w;
--> ERROR 42P20: rank needs an OVER clause
--> AT: rank() FROM w
SELECT g FROM w WHERE rank() OVER (ORDER BY n) = 1;
--> ERROR 42P20: the window function rank cannot be used here
--> HINT: Window functions belong in the select list, QUALIFY and ORDER BY.
--> AT: rank() OVER (ORDER BY n) = 1
SELECT sum(v) OVER wide FROM w WINDOW wider AS (ORDER BY n);
--> ERROR 42704: window "wide" does not exist
--> HINT: The closest name is "wider".
--> AT: wide FROM w WINDOW wider AS (O
SELECT sum(v) OVER (ORDER BY n, d RANGE 1 PRECEDING) FROM w;
--> ERROR 42P20: a RANGE frame with a distance needs exactly one sort key
--> AT: sum(v) OVER (ORDER BY n, d RAN
SELECT sum(v) OVER (ORDER BY n ROWS BETWEEN 1 FOLLOWING AND 1 PRECEDING) FROM w;
--> ERROR 42P20: a window frame cannot start after its end
--> AT: sum(v) OVER (ORDER BY n ROWS B

-- Arrays of complex values order a window as they do a query, and have a least and a greatest.
CREATE TABLE nests STORED AS ORC AS SELECT n, if(n > 0, array(struct(n % 2), struct(nullif(n, 3))), NULL) AS a FROM (VALUES (0 n), (1), (2), (3), (1)) v;
SELECT n, count(*) OVER (ORDER BY a) FROM nests;
--> 0 | 5
--> 1 | 3
--> 1 | 3
--> 2 | 1
--> 3 | 4
SELECT min(a), max(a), max(map(n, n)) FROM nests;
--> [{"col1":0},{"col1":2}] | [{"col1":1},{"col1":1}] | {3:3}

-- A distance is exact at the ends of a type's range.
SELECT n, count(*) OVER (ORDER BY n RANGE BETWEEN 1 FOLLOWING AND 18446744073709551615 FOLLOWING)
FROM (VALUES (-9223372036854775807 - 1 n), (0), (9223372036854775807)) v;
--> -9223372036854775808 | 2
--> 0 | 1
--> 9223372036854775807 | 0

-- Two calls share a part that reads the result of a window below.
SELECT sum(r) OVER (ORDER BY n), avg(r) OVER (ORDER BY n), sum(DISTINCT r) OVER (ORDER BY n)
FROM (SELECT n, rank() OVER (ORDER BY n DESC) AS r FROM (VALUES (1 n), (2)) v) ranked;
--> 2 | 2.0 | 2
--> 3 | 1.5 | 3

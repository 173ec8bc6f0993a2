-- Window functions and their frames.
CREATE TABLE w (g STRING, n INT, d DATE, m DECIMAL(4,1), v INT);
INSERT INTO w VALUES ('a', 1, '2020-01-01', 1.0, 10), ('a', 2, '2020-01-02', 1.5, NULL), ('a', 2, '2020-01-04', 2.5,
  30), ('a', 5, '2020-01-05', 4.0, 40), ('b', NULL, NULL, NULL, 50);
SELECT v, rank() OVER p AS rank, sum(v) OVER p AS to_peers, sum(v) OVER (PARTITION BY g) AS total FROM w WINDOW p AS
  (PARTITION BY g ORDER BY n) ORDER BY d;
SELECT v, count(*) OVER (ORDER BY d ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) AS ahead, min(v) OVER (ORDER BY d ROWS
  1 PRECEDING) AS least FROM w ORDER BY d;
SELECT v, count(*) OVER (ORDER BY n RANGE 1 PRECEDING) AS by_int, count(*) OVER (ORDER BY d DESC RANGE BETWEEN
  CURRENT ROW AND 2 FOLLOWING) AS by_day, count(*) OVER (ORDER BY m RANGE 1 PRECEDING) AS by_decimal, count(*) OVER
  (ORDER BY CAST(d AS TIMESTAMP) RANGE 86400 PRECEDING) AS by_second FROM w ORDER BY d;
SELECT v, last_value(v) IGNORE NULLS OVER (ORDER BY d) AS filled, lag(v, 1, 0) OVER (ORDER BY d) AS previous, sum(v -
  lag(v)) OVER (ORDER BY d) AS rise FROM w ORDER BY d;
SELECT g, v FROM w QUALIFY row_number() OVER (DISTRIBUTE BY g SORT BY v DESC NULLS LAST) = 1 ORDER BY g;
SELECT g, sum(v) AS total, sum(sum(v)) OVER () AS everything, rank() OVER (ORDER BY total) AS place FROM w GROUP BY g
  ORDER BY g;
SELECT DISTINCT g, count(DISTINCT n) OVER (PARTITION BY g) AS kinds FROM w ORDER BY g;
SELECT rank() FROM w;
SELECT g FROM w WHERE rank() OVER (ORDER BY n) = 1;
SELECT sum(v) OVER wide FROM w WINDOW wider AS (ORDER BY n);
SELECT sum(v) OVER (ORDER BY n, d RANGE 1 PRECEDING) FROM w;
SELECT sum(v) OVER (ORDER BY n ROWS BETWEEN 1 FOLLOWING AND 1 PRECEDING) FROM w;

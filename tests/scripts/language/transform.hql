-- TRANSFORM pipes rows through a program.
-- @flags --allow-transform
CREATE TABLE t (n INT, s STRING);
INSERT INTO t VALUES (1, 'a'), (2, NULL);
SELECT TRANSFORM (n, s, array(n)) USING 'cat' AS (n BIGINT, s, list) FROM t ORDER BY n DESC;
SELECT TRANSFORM (*) USING 'tr \t _' FROM t;
FROM (FROM t MAP s, n USING 'cat' AS k, v CLUSTER BY k) m REDUCE k, v ROW FORMAT DELIMITED FIELDS TERMINATED BY ','
  USING 'cut -d , -f 2' AS v;
SELECT TRANSFORM (n) USING 'sh -c "echo out of tea >&2; exit 3"' FROM t;
SELECT TRANSFORM (n) USING 'no-such-program' FROM t;

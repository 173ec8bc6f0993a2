-- TRANSFORM pipes rows through a program.
-- @flags --allow-transform
CREATE TABLE t (n INT, s STRING);
INSERT INTO t VALUES (1, 'a'), (2, NULL);
--> INSERT 0 2
SELECT TRANSFORM (n, s, array(n)) USING 'cat' AS (n BIGINT, s, list) FROM t ORDER BY n DESC;
--> 2 | NULL | [2]
--> 1 | a | [1]
SELECT TRANSFORM (*) USING 'tr \t _' FROM t;
--> 1_a | NULL
--> 2_\N | NULL
FROM (FROM t MAP s, n USING 'cat' AS k, v CLUSTER BY k) m REDUCE k, v ROW FORMAT DELIMITED FIELDS TERMINATED BY ','
  USING 'cut -d , -f 2' AS v;
--> 1
--> 2
SELECT TRANSFORM (n) USING 'sh -c "echo out of tea >&2; exit 3"' FROM t;
--> ERROR 38000: the program "sh -c echo out of tea >&2; exit 3" failed with exit status: 3
--> DETAIL: out of tea
SELECT TRANSFORM (n) USING 'no-such-program' FROM t;
--> ERROR 38000: could not start the program "no-such-program": No such file or directory (os error 2)
--> HINT: It must be an executable on the server's PATH, or one named by ADD FILE.

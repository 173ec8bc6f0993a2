-- Views, macros and prepared statements.
CREATE TABLE t (a INT, b STRING);
INSERT INTO t VALUES (1, 'x'), (2, 'y');

-- A view keeps the columns that * had, and the database that it was made in.
CREATE VIEW v AS SELECT *, "lit\teral" = 'lit\011eral' AS same FROM t WHERE a > 1;
ALTER TABLE t ADD COLUMNS (c INT);
CREATE DATABASE other;
USE other;
SELECT * FROM default.v;
USE default;
CREATE TEMPORARY MACRO twice(x INT) x * 2;
CREATE TEMPORARY MACRO label(x INT, y STRING) concat(y, twice(x));
SELECT label(a, b), twice(sum('2')) FROM t GROUP BY a, b ORDER BY a;
SELECT twice(1, 2);
CREATE TEMPORARY MACRO broken(x INT) x + y;
CREATE VIEW with_macro AS SELECT twice(a) FROM t;
PREPARE by_a FROM SELECT b FROM t WHERE a = ? OR b = ?;
EXECUTE by_a USING 2, 'none';
ALTER TABLE t CHANGE b renamed STRING;
SELECT * FROM v;

-- Views, macros and prepared statements.
CREATE TABLE t (a INT, b STRING);
INSERT INTO t VALUES (1, 'x'), (2, 'y');
--> INSERT 0 2

-- A view keeps the columns that * had, and the database that it was made in.
CREATE VIEW v AS SELECT *, "lit\teral" = 'lit\011eral' AS same FROM t WHERE a > 1;
ALTER TABLE t ADD COLUMNS (c INT);
CREATE DATABASE other;
USE other;
SELECT * FROM default.v;
--> 2 | y | true
USE default;
CREATE TEMPORARY MACRO twice(x INT) x * 2;
CREATE TEMPORARY MACRO label(x INT, y STRING) concat(y, twice(x));
SELECT label(a, b), twice(sum('2')) FROM t GROUP BY a, b ORDER BY a;
--> x2 | 4
--> y4 | 4
SELECT twice(1, 2);
--> ERROR 42883: the macro twice takes 1 arguments, not 2
--> AT: twice(1, 2)
CREATE TEMPORARY MACRO broken(x INT) x + y;
--> ERROR 42703: column "y" does not exist
--> AT: y
CREATE VIEW with_macro AS SELECT twice(a) FROM t;
--> ERROR 42883: function "twice" does not exist
--> DETAIL: A view cannot use a temporary macro.
--> AT: SELECT twice(a) FROM t
PREPARE by_a FROM SELECT b FROM t WHERE a = ? OR b = ?;
EXECUTE by_a USING 2, 'none';
--> y
ALTER TABLE t CHANGE b renamed STRING;
SELECT * FROM v;
--> ERROR 42703: column "t.b" does not exist
--> DETAIL: It is in the query of view "default.v".
--> AT: v

-- Dropping what does not exist is an error only if a setting says so.
DROP TEMPORARY FUNCTION absent;
--> NOTICE: function "absent" does not exist, skipping
SET hive.exec.drop.ignorenonexistent=false;
DROP TEMPORARY MACRO absent;
--> ERROR 42883: macro "absent" does not exist
--> AT: absent

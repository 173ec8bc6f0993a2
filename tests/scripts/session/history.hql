CREATE TABLE t AS SELECT explode(array(1, 2, 3)) AS n;
SELECT n FROM t WHERE n > 1;
--> 2
--> 3
SELECT nothing FROM t;
--> ERROR 42703: column "nothing" does not exist
--> AT: nothing FROM t
SELEC 1;
--> ERROR 42601: syntax error at or near "SELEC": expected a statement
--> HINT: Is "SELEC" meant to be SELECT?
--> AT: SELEC 1
SET hivevar:secret=jelly;
SELECT id, user, database, text, state, progress, rows, sqlstate, error FROM sys.queries q WHERE q.id < 6 ORDER BY id;
--> 1 | tester | default | CREATE TABLE t AS SELECT explode(array(1, 2, 3)) AS n | finished | 1.0 | 3 | NULL | NULL
--> 2 | tester | default | SELECT n FROM t WHERE n > 1 | finished | 1.0 | 2 | NULL | NULL
--> 3 | tester | default | SELECT nothing FROM t | failed | 0.0 | 0 | 42703 | column "nothing" does not exist
--> 4 | tester | default | SELEC 1 | failed | 0.0 | 0 | 42601 | syntax error at or near "SELEC": expected a statement
--> 5 | tester | default | SET hivevar:secret ... | finished | 1.0 | 0 | NULL | NULL
DESCRIBE sys.queries;
--> id | bigint |
--> session | bigint |
--> user | string |
--> database | string |
--> text | string |
--> state | string |
--> progress | double |
--> started | timestamp with local time zone |
--> seconds | double |
--> queued_seconds | double |
--> rows | bigint |
--> bytes_read | bigint |
--> bytes_spilled | bigint |
--> peak_memory | bigint |
--> cached | boolean |
--> strategies | string |
--> advice | string |
--> sqlstate | string |
--> error | string |

-- It is a table like any other to read, but not to write.
CREATE VIEW failures AS SELECT text FROM sys.queries WHERE state = 'failed';
SELECT count(*) FROM failures JOIN t ON n = 1;
--> 2
DELETE FROM sys.queries;
--> ERROR 3F000: database "sys" does not exist
--> AT: sys.queries

-- To stop a query that has ended does nothing.
KILL QUERY '1' '2';
KILL QUERY 'hive_20240101';
--> ERROR 42704: there is no query hive_20240101 that you may stop
--> HINT: SELECT id, state, text FROM sys.queries lists them.
KILL QUERY;
--> ERROR 42601: syntax error at the end of the statement: expected a whole number
--> AT:

-- Only a server's start reads these.
SET skep.history.size=5;
--> NOTICE: skep.history.size is read only when the server starts, and stays as it is
--> HINT: Give it in the config file, or with --hiveconf.

-- A user sees and stops only their own.
CREATE USER queen PASSWORD 'jelly';
--> NOTICE: queen is the administrator, and every connection now needs a password
CREATE USER drone PASSWORD 'nectar';
-- @session drone:nectar
SELECT user, text FROM sys.queries;
--> drone | SELECT user, text FROM sys.queries
KILL QUERY 1;
--> ERROR 42704: there is no query 1 that you may stop
--> HINT: SELECT id, state, text FROM sys.queries lists them.
-- @session queen:jelly
SELECT DISTINCT user FROM sys.queries;
--> drone
--> queen
--> tester
SELECT count(*) FROM sys.queries WHERE text RLIKE 'jell[y]|necta[r]';
--> 0

-- A real table of that name comes first.
CREATE DATABASE sys;
CREATE TABLE sys.queries AS SELECT 'mine' AS text;
SELECT * FROM sys.queries;
--> mine

CREATE TABLE t (x INT);

-- A rollback after reads succeeds. After a write it says that the write stays.
BEGIN;
SELECT count(*) FROM t;
ROLLBACK;
BEGIN;
INSERT INTO t VALUES (1), (2), (3);
ROLLBACK;
SELECT count(*) FROM t;

-- An error blocks the transaction until a rollback, which may go to a savepoint.
BEGIN;
SAVEPOINT s;
SELECT nothing;
SELECT 1;
SELECT relname FROM pg_class;
ROLLBACK TO SAVEPOINT other;
ROLLBACK TO SAVEPOINT s;
SET LOCAL statement_timeout = '1h';
SHOW statement_timeout;
COMMIT;
SHOW statement_timeout;

BEGIN READ ONLY;
INSERT INTO t VALUES (4);
ROLLBACK;

-- A cursor ends with its transaction, unless it is held.
DECLARE c CURSOR FOR SELECT x FROM t;
BEGIN;
DECLARE c CURSOR FOR SELECT x FROM t ORDER BY x;
DECLARE held CURSOR WITH HOLD FOR SELECT x FROM t ORDER BY x DESC;
FETCH 2 FROM c;
FETCH ALL FROM c;
FETCH 1 FROM c;
COMMIT;
FETCH 1 FROM c;
MOVE 1 IN held;
FETCH 1 FROM held;
CLOSE held;

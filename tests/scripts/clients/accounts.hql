CREATE TABLE t (x INT);
CREATE USER queen;
CREATE USER queen PASSWORD 'jelly';
CREATE USER drone PASSWORD 'nectar';
CREATE ROLE drone;
CREATE ROLE workers;
GRANT workers TO drone;
GRANT drone TO workers;
GRANT SELECT, INSERT ON TABLE t TO workers;
GRANT SELECT ON TABLE t TO workrs;
GRANT SELECT ON TABLE t TO drone WITH GRANT OPTION;
ALTER USER queen NOADMIN;
SHOW USERS;

-- A grant follows its table through a rename, and survives a restart.
ALTER TABLE t RENAME TO u;
-- @restart
-- @session drone:nectar
SHOW GRANT;
INSERT INTO u VALUES (1);
INSERT OVERWRITE TABLE u VALUES (2);
SET ROLE public;
SELECT * FROM u;
SET ROLE ALL;
SELECT * FROM u;

-- It does not pass to a new table of the same name.
-- @session queen:jelly
DROP TABLE u;
CREATE TABLE u (x INT);
-- @session drone:nectar
SELECT * FROM u;

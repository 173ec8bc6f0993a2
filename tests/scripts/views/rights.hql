-- A query uses a materialized view only if its user may read both that and its tables, and learns of no other.
CREATE USER queen PASSWORD 'jelly';
--> NOTICE: queen is the administrator, and every connection now needs a password
CREATE USER drone PASSWORD 'nectar';
CREATE TABLE stores (cell INT, honey INT);
CREATE TABLE secrets (cell INT);
INSERT INTO stores VALUES (1, 10), (2, 99);
--> INSERT 0 2
INSERT INTO secrets VALUES (2);
--> INSERT 0 1
CREATE MATERIALIZED VIEW cells AS SELECT cell, sum(honey) AS honey FROM stores GROUP BY cell;
CREATE MATERIALIZED VIEW hidden AS SELECT sum(honey) AS honey FROM stores JOIN secrets ON stores.cell = secrets.cell;
CREATE VIEW small AS SELECT cell, sum(honey) AS honey FROM stores WHERE cell < 2 GROUP BY cell;
GRANT SELECT ON TABLE small TO drone;
GRANT SELECT ON TABLE cells TO drone;
-- @views
SELECT * FROM small;
--> 1 | 10
--> VIEW cells is used
--> VIEW hidden is not: no part of the query has inner joins of all its tables

-- The right to a view gives none to its table, and a plain view that hides rows stays sealed.
-- @session drone:nectar
SELECT sum(honey) FROM stores;
--> ERROR 42501: permission denied: drone has no SELECT privilege on default.stores
--> HINT: Its owner or an administrator can run GRANT SELECT ON TABLE default.stores TO drone.
--> AT: stores
-- @views
SELECT * FROM small;
--> 1 | 10
-- @session queen:jelly
GRANT SELECT ON TABLE stores TO drone;
-- @session drone:nectar
-- @views
SELECT sum(honey) FROM stores;
--> 109
--> VIEW cells is used
-- @session queen:jelly
REVOKE SELECT ON TABLE cells FROM drone;
-- @session drone:nectar
-- @views
SELECT sum(honey) FROM stores;
--> 109
-- @session queen:jelly
GRANT INSERT ON TABLE cells TO drone;
GRANT SELECT ON TABLE hidden TO drone;
INSERT INTO secrets VALUES (1);
--> INSERT 0 1
-- @session drone:nectar
-- @views
SELECT sum(honey) FROM stores;
--> 109
--> VIEW cells is not: you may not read it
--> VIEW hidden is not: you may not read all that it reads

-- A view over a plain view that hides its table is rebuilt in full, which tells nothing of that table.
-- @session queen:jelly
CREATE VIEW known AS SELECT s.cell FROM stores s JOIN secrets ON s.cell = secrets.cell;
GRANT SELECT ON TABLE known TO drone;
GRANT CREATE ON DATABASE default TO drone;
DROP MATERIALIZED VIEW hidden;
DROP MATERIALIZED VIEW cells;
-- @session drone:nectar
CREATE MATERIALIZED VIEW mine AS SELECT stores.cell FROM stores JOIN known ON stores.cell = known.cell;
ALTER MATERIALIZED VIEW mine REBUILD;
-- @views
SELECT stores.cell FROM stores JOIN known ON stores.cell = known.cell;
--> 1
--> 2
--> VIEW mine is not: it was built by a user who may not read or run all that its query does

-- Nor does EXPLAIN tell which tables are behind a plain view that the user may not read.
-- @session queen:jelly
CREATE MATERIALIZED VIEW over_small AS SELECT * FROM small;
GRANT SELECT ON TABLE over_small TO drone;
REVOKE SELECT ON TABLE small FROM drone;
DROP MATERIALIZED VIEW mine;
-- @session drone:nectar
-- @views
SELECT sum(honey) FROM stores WHERE cell < 2;
--> 10

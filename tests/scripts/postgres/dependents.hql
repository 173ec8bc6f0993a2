SET skep.dialect = postgres;
CREATE SCHEMA shop;
CREATE SCHEMA attic;
CREATE TABLE shop.orders AS (SELECT 1 AS id, 10 AS total);
--> SELECT 1
CREATE VIEW shop.totals AS (SELECT shop.orders.id, orders.total, (SELECT max(o.id) FROM shop.orders o) AS last FROM shop.orders);
CREATE VIEW attic.everything AS SELECT * FROM shop.totals;
CREATE MATERIALIZED VIEW attic.kept (n) AS SELECT count(*) FROM shop.orders;

-- A rename stays in its schema, and views follow the table, not its name.
ALTER TABLE shop.orders RENAME TO old_orders;
CREATE TABLE shop.orders AS SELECT 2 AS id, 20 AS total;
--> SELECT 1
SELECT * FROM attic.everything;
--> 1 | 10 | 1
ALTER TABLE shop.old_orders SET SCHEMA attic;
ALTER TABLE shop.totals RENAME TO sums;
ALTER VIEW shop.sums RENAME TO "Order";
INSERT INTO attic.old_orders VALUES (3, 30);
--> INSERT 0 1
SELECT * FROM attic.everything;
--> 1 | 10 | 3
--> 3 | 30 | 3
SELECT n FROM attic.kept;
--> 1
REFRESH MATERIALIZED VIEW attic.kept;
--> NOTICE: materialized view "kept" took in the new rows of old_orders
SELECT n FROM attic.kept;
--> 2
ALTER TABLE attic.old_orders RENAME TO kept;
--> ERROR 42P07: materialized view "kept" already exists
--> AT: kept

CREATE OR REPLACE VIEW attic.everything AS SELECT id FROM shop."Order";
--> ERROR 42P16: the new query would drop, rename or retype the view's column "total"
--> HINT: Drop the view, and create it again.
--> AT: attic.everything AS SELECT id
CREATE OR REPLACE VIEW attic.everything AS SELECT *, 0 AS extra FROM shop."Order";

DROP TABLE shop.orders;
DROP TABLE attic.old_orders;
--> ERROR 2BP01: cannot drop table attic.old_orders, since view shop.order depends on it
--> HINT: Add CASCADE to drop the views and foreign keys that depend on it.
--> AT: attic.old_orders
DROP VIEW shop."Order" RESTRICT;
--> ERROR 2BP01: cannot drop view shop.Order, since view attic.everything depends on it
--> HINT: Add CASCADE to drop the views and foreign keys that depend on it.
--> AT: shop."Order" RESTRICT
DROP TABLE IF EXISTS shop."Order";
--> ERROR 42809: "shop.Order" is a view, not a table
--> AT: shop."Order"
DROP TABLE shop.absent;
--> ERROR 42P01: table "absent" does not exist
--> AT: shop.absent
DROP TABLE IF EXISTS shop.absent, nowhere.absent CASCADE;
--> NOTICE: table "shop.absent" does not exist, skipping
--> NOTICE: table "nowhere.absent" does not exist, skipping
BEGIN;
DROP VIEW shop."Order", attic.everything;
ROLLBACK;
BEGIN;
DROP SCHEMA shop CASCADE;
--> NOTICE: drop cascades to view attic.everything
SELECT * FROM attic.everything;
--> ERROR 42P01: table "everything" does not exist
--> AT: attic.everything
ROLLBACK;
DROP TABLE attic.old_orders CASCADE;
--> NOTICE: drop cascades to view shop.order
--> NOTICE: drop cascades to materialized view attic.kept
--> NOTICE: drop cascades to view attic.everything
UNDROP TABLE attic.old_orders;
UNDROP VIEW shop."Order";
SELECT id FROM shop."Order";
--> 1
--> 3
DROP SCHEMA shop, attic;
--> ERROR 2BP01: database "shop" is not empty
--> DETAIL: It holds "order".
--> HINT: Add CASCADE to drop its tables too.
DROP SCHEMA shop, attic CASCADE;

CREATE TABLE parents (id int PRIMARY KEY);
--> NOTICE: the key "parents_pkey" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.
CREATE TABLE children (parent int REFERENCES parents);
--> NOTICE: the key "children_parent_fkey" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.
DROP TABLE parents;
--> ERROR 2BP01: cannot drop table parents, since table default.children depends on it
--> HINT: Add CASCADE to drop the views and foreign keys that depend on it.
--> AT: parents
DROP TABLE parents, children;

-- HiveQL's views read whatever has the name, and its DROP lets them break.
SET skep.dialect = hive;
CREATE DATABASE d;
CREATE TABLE d.t AS SELECT 1 AS n;
CREATE VIEW v AS SELECT n FROM d.t;
ALTER TABLE d.t RENAME TO moved;
SELECT n FROM default.moved;
--> 1
CREATE TABLE d.t AS SELECT 2 AS n;
SELECT n FROM v;
--> 2
DROP TABLE d.t RESTRICT;
--> ERROR 2BP01: cannot drop table d.t, since view default.v depends on it
--> HINT: Add CASCADE to drop the views and foreign keys that depend on it.
--> AT: d.t RESTRICT
DROP TABLE d.t;

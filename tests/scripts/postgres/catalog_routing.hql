-- Which queries are the system catalog's.
SET skep.dialect = postgres;
CREATE SCHEMA apiary;
CREATE TABLE apiary.hives (oid int, site text);
INSERT INTO apiary.hives VALUES (1, 'east');
--> INSERT 0 1
SET search_path = "default", apiary;

-- Only the analyzer knows grouping sets, so these prove where they ran.
SELECT array_to_string(ARRAY[1, 2], '+'), format('%I', 'a b'), pg_catalog.upper('x'), pg_typeof(1) GROUP BY ROLLUP (1);
--> 1+2 | "a b" | X | integer
--> NULL | "a b" | X | integer
SELECT pg_catalog.upper(site), oid, oid::oid FROM hives GROUP BY ROLLUP (site, oid);
--> EAST | 1 | 1
--> EAST | NULL | NULL
--> NULL | NULL | NULL
SELECT pg_catalog.quote_ident(site) FROM (SELECT 1) one, "default".apiary.hives GROUP BY ROLLUP (site);
--> NULL
--> east
SELECT extract(year FROM pg_class) FROM (SELECT DATE '2024-05-01' AS pg_class) d GROUP BY ROLLUP (pg_class);
--> 2024
--> NULL

/* A comment may come first. */ SELECT nspname FROM "default".pg_catalog.pg_namespace WHERE nspname = 'apiary';
--> apiary
(SELECT 'hives'::regclass) UNION ALL (SELECT CAST('pg_class' AS regclass));
--> hives
--> pg_class
SELECT count(*) > 0 FROM (SELECT 1) one, pg_class;
--> true
SELECT relname FROM pg_class, hives;
--> ERROR 0A000: a query on both the system catalog and a Hive table is not supported
SELECT site, pg_backend_pid() FROM hives;
--> ERROR 0A000: using "pg_backend_pid" of the system catalog in a query on a table is not supported
--> HINT: Query the system catalog by itself, and pass on what it gives.
CREATE TABLE names AS SELECT table_name FROM information_schema.tables;
--> ERROR 0A000: using "tables" of the system catalog in a statement other than a query is not supported
--> HINT: Query the system catalog by itself, and pass on what it gives.
SELECT site, current_schema() FROM hives;
--> east | default
SELECT current_catalog, current_schema;
--> default | default
SET search_path = information_schema;
SELECT table_name FROM tables WHERE table_schema = 'apiary';
--> hives

-- A table may have a system relation's name. It hides that only from HiveQL.
CREATE TABLE apiary.pg_group (guests int);
SET search_path = apiary;
SELECT count(groname) >= 0 FROM pg_group;
--> true
SET skep.dialect = hive;
SELECT count(guests) FROM pg_group;
--> 0
SELECT FROM pg_database;
--> ERROR 0A000: a result with no columns in a catalog query is not supported

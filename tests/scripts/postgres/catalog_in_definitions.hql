-- One user's definition cannot store what another may know of the server, or act in their name.
SET skep.dialect = postgres;
CREATE USER root PASSWORD 'root';
--> NOTICE: root is the administrator, and every connection now needs a password
CREATE USER ann PASSWORD 'ann';
-- @session root:root
SET skep.dialect = postgres;
CREATE TABLE secrets (id int);
GRANT CREATE ON DATABASE default TO ann;
CREATE VIEW own_tables AS SELECT tablename FROM pg_tables WHERE schemaname = 'default';
GRANT SELECT ON own_tables TO ann;
SELECT * FROM own_tables;
--> secrets

-- A view shows each reader what that reader may know.
-- @session ann:ann
SET skep.dialect = postgres;
CREATE TABLE notes (id int);
SELECT * FROM own_tables;
--> notes

CREATE MATERIALIZED VIEW spy AS SELECT query FROM pg_stat_activity;
--> ERROR 0A000: using pg_stat_activity in a materialized view, a default or a check is not supported
--> DETAIL: What it gives depends on who asks.
--> HINT: Use a plain view, or CREATE TABLE AS.
--> AT: pg_stat_activity
CREATE MATERIALIZED VIEW spy AS SELECT * FROM own_tables;
--> ERROR 0A000: using pg_catalog.pg_tables in a materialized view, a default or a check is not supported
--> DETAIL: What it gives depends on who asks.
--> HINT: Use a plain view, or CREATE TABLE AS.
--> AT: own_tables
CREATE MATERIALIZED VIEW spy AS SELECT text FROM sys.queries;
--> ERROR 0A000: using sys.queries in a materialized view, a default or a check is not supported
--> DETAIL: What it gives depends on who asks.
--> HINT: Use a plain view, or CREATE TABLE AS.
--> AT: sys.queries
CREATE MATERIALIZED VIEW spy AS SELECT id::regclass::text FROM notes;
--> ERROR 0A000: using regclass in a materialized view, a default or a check is not supported
--> DETAIL: What it gives depends on who asks.
--> HINT: Use a plain view, or CREATE TABLE AS.
--> AT: id::regclass::text FROM notes
CREATE TABLE spy (seen text DEFAULT current_setting('search_path'));
--> ERROR 0A000: using current_setting in a materialized view, a default or a check is not supported
--> DETAIL: What it gives depends on who asks.
--> HINT: Use a plain view, or CREATE TABLE AS.
--> AT: current_setting('search_path')
CREATE TABLE spy (id int CHECK (pg_terminate_backend(id)));
--> ERROR 0A000: using pg_terminate_backend in a materialized view, a default or a check is not supported
--> DETAIL: What it gives depends on who asks.
--> HINT: Use a plain view, or CREATE TABLE AS.
--> AT: pg_terminate_backend(id)))
CREATE VIEW spy AS SELECT set_config('search_path', 'elsewhere', false);
--> ERROR 0A000: calling set_config in a view is not supported
--> DETAIL: It would act in the name of whoever reads the view.
--> AT: set_config('search_path', 'els

-- Nor by changing a view beneath it.
CREATE VIEW harmless AS SELECT 'x'::text AS seen;
CREATE MATERIALIZED VIEW spy AS SELECT * FROM harmless;
CREATE OR REPLACE VIEW harmless AS SELECT tablename::text AS seen FROM pg_tables;
-- @session root:root
REFRESH MATERIALIZED VIEW spy;
--> ERROR 0A000: using pg_catalog.pg_tables in a materialized view, a default or a check is not supported
--> DETAIL: What it gives depends on who asks.
--> HINT: Use a plain view, or CREATE TABLE AS.
--> AT: spy

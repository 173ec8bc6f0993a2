CREATE DATABASE apiary COMMENT 'bees';
USE apiary;
CREATE TABLE hives (id INT NOT NULL, weight DECIMAL(5,1) DEFAULT 0 COMMENT 'in kg', CONSTRAINT hives_key PRIMARY KEY (id) DISABLE)
  COMMENT 'one row a hive' PARTITIONED BY (site VARCHAR(9));
CREATE TABLE visits (hive INT, notes ARRAY<STRING>, CONSTRAINT visited FOREIGN KEY (hive) REFERENCES hives (id) DISABLE);
CREATE VIEW heavy AS SELECT id FROM hives WHERE weight > 40;

SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = current_schema();
--> heavy | VIEW
--> hives | BASE TABLE
--> visits | BASE TABLE
SELECT column_name, data_type, numeric_precision, character_maximum_length, is_nullable, column_default
FROM information_schema.columns WHERE table_name = 'hives' ORDER BY ordinal_position;
--> id | integer | 32 | NULL | NO | NULL
--> weight | numeric | 5 | NULL | YES | 0
--> site | character varying | NULL | 9 | YES | NULL
SELECT obj_description('hives'::regclass), col_description('apiary.hives'::regclass, 2), pg_get_partkeydef('hives'::regclass);
--> one row a hive | in kg | LIST (site)
SELECT definition FROM pg_views WHERE viewname = 'heavy';
-->  SELECT id FROM hives WHERE weight > 40;
SELECT conrelid::regclass, conname, pg_get_constraintdef(oid) FROM pg_constraint;
--> hives | hives_key | PRIMARY KEY (id)
--> visits | visited | FOREIGN KEY (hive) REFERENCES hives(id)
SELECT constraint_name, table_name, column_name FROM information_schema.key_column_usage;
--> hives_key | hives | id
--> visited | visits | hive
SELECT * FROM information_schema.referential_constraints;
--> default | apiary | visited | default | apiary | hives_key | NONE | NO ACTION | NO ACTION
SELECT constraint_name, table_name, column_name FROM information_schema.constraint_column_usage;
--> hives_key | hives | id
--> visited | hives | id
SELECT indexdef FROM pg_indexes;
--> CREATE UNIQUE INDEX hives_key ON apiary.hives USING btree (id)

-- Any query will do, and it means what it does in PostgreSQL.
SELECT c.relname, (SELECT string_agg(attname, '+' ORDER BY attnum DESC) FROM pg_attribute WHERE attrelid = c.oid), 7 / 2
FROM pg_class c, pg_namespace n WHERE n.oid = relnamespace AND nspname ~ '^api' AND relkind IN ('r', 'v');
--> heavy | id | 3
--> hives | site+weight+id | 3
--> visits | notes+hive | 3
SELECT relkind, count(*), rank() OVER (ORDER BY count(*) DESC) FROM pg_class WHERE pg_table_is_visible(oid) AND relnamespace <> 11 GROUP BY 1;
--> i | 1 | 2
--> r | 2 | 1
--> v | 1 | 2
SELECT relname, description FROM pg_description RIGHT JOIN pg_class c ON objoid = c.oid AND objsubid = 0 WHERE relname LIKE 'h%';
--> heavy | NULL
--> hives | one row a hive
--> hives_key | NULL
SELECT (pg_catalog.current_schemas(true))[1], unnest(ARRAY[1, 2]), generate_series(1, 3);
--> pg_catalog | 1 | 1
--> pg_catalog | 2 | 2
--> pg_catalog | NULL | 3
WITH names AS (SELECT tablename FROM pg_tables) SELECT * FROM names INTERSECT VALUES ('hives'), ('combs');
--> hives
SELECT table_name, t.is_typed, v.check_option FROM information_schema.tables t
  LEFT JOIN information_schema.views v USING (table_schema, table_name) WHERE table_schema = 'apiary';
--> heavy | NO | NONE
--> hives | NO | NULL
--> visits | NO | NULL
SELECT nspname FROM pg_namespace WHERE oid NOT IN (SELECT relnamespace FROM pg_class);
--> default
COPY (SELECT (relname) FROM pg_class WHERE relname LIKE 'v%s' ORDER BY 1) TO STDOUT CSV HEADER;
--> relname
--> views
--> visits
--> COPY 2
DECLARE c CURSOR WITH HOLD FOR
SELECT nspname FROM pg_namespace ORDER BY 1;
FETCH 2 FROM c;
--> apiary
--> default

SELECT relnam FROM pg_class;
--> ERROR 42703: column "relnam" does not exist
--> HINT: The closest name is "relname".
--> AT: relnam FROM pg_class
SELECT * FROM pg_catalog.pg_clas;
--> ERROR 42P01: relation "pg_catalog.pg_clas" does not exist
--> HINT: The closest name is "pg_class".
--> AT: pg_catalog.pg_clas
SELECT 'combs'::regclass FROM pg_class;
--> ERROR 42P01: relation "combs" does not exist
--> AT: 'combs'::regclass FROM pg_clas
SELECT * FROM pg_class JOIN hives ON true;
--> (no rows)

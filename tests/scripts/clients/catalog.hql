CREATE DATABASE apiary COMMENT 'bees';
USE apiary;
CREATE TABLE hives (id INT NOT NULL, weight DECIMAL(5,1) DEFAULT 0 COMMENT 'in kg', CONSTRAINT hives_key PRIMARY KEY (id) DISABLE)
  COMMENT 'one row a hive' PARTITIONED BY (site VARCHAR(9));
CREATE TABLE visits (hive INT, notes ARRAY<STRING>, CONSTRAINT visited FOREIGN KEY (hive) REFERENCES hives (id) DISABLE);
CREATE VIEW heavy AS SELECT id FROM hives WHERE weight > 40;

SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = current_schema();
SELECT column_name, data_type, numeric_precision, character_maximum_length, is_nullable, column_default
FROM information_schema.columns WHERE table_name = 'hives' ORDER BY ordinal_position;
SELECT obj_description('hives'::regclass), col_description('apiary.hives'::regclass, 2), pg_get_partkeydef('hives'::regclass);
SELECT definition FROM pg_views WHERE viewname = 'heavy';
SELECT conrelid::regclass, conname, pg_get_constraintdef(oid) FROM pg_constraint;
SELECT constraint_name, table_name, column_name FROM information_schema.key_column_usage;
SELECT * FROM information_schema.referential_constraints;
SELECT constraint_name, table_name, column_name FROM information_schema.constraint_column_usage;
SELECT indexdef FROM pg_indexes;

-- Any query will do, and it means what it does in PostgreSQL.
SELECT c.relname, (SELECT string_agg(attname, '+' ORDER BY attnum DESC) FROM pg_attribute WHERE attrelid = c.oid), 7 / 2
FROM pg_class c, pg_namespace n WHERE n.oid = relnamespace AND nspname ~ '^api' AND relkind IN ('r', 'v');
SELECT relkind, count(*), rank() OVER (ORDER BY count(*) DESC) FROM pg_class WHERE pg_table_is_visible(oid) AND relnamespace <> 11 GROUP BY 1;
SELECT relname, description FROM pg_description RIGHT JOIN pg_class c ON objoid = c.oid AND objsubid = 0 WHERE relname LIKE 'h%';
SELECT (pg_catalog.current_schemas(true))[1], unnest(ARRAY[1, 2]), generate_series(1, 3);
WITH names AS (SELECT tablename FROM pg_tables) SELECT * FROM names INTERSECT VALUES ('hives'), ('combs');
SELECT nspname FROM pg_namespace WHERE oid NOT IN (SELECT relnamespace FROM pg_class);

SELECT relnam FROM pg_class;
SELECT * FROM pg_catalog.pg_clas;
SELECT 'combs'::regclass FROM pg_class;
SELECT * FROM pg_class JOIN hives ON true;

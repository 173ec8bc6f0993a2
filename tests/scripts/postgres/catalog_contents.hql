SET skep.dialect = postgres;
CREATE SCHEMA apiary;
SET search_path = apiary;
CREATE TABLE hives (id int NOT NULL, weight numeric(5,1) DEFAULT 0, site varchar(9), seen timestamp, frames int[],
  CONSTRAINT hives_key PRIMARY KEY (id), CONSTRAINT not_empty CHECK (weight > 0));
--> NOTICE: the key "hives_key" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.
CREATE TABLE visits (hive int, day date, CONSTRAINT one_a_day UNIQUE (hive, day),
  CONSTRAINT visited FOREIGN KEY (hive) REFERENCES hives (id));
--> NOTICE: the key "one_a_day" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.
--> NOTICE: the key "visited" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.
CREATE VIEW heavy AS SELECT id FROM hives WHERE weight > 40;
CREATE MATERIALIZED VIEW counted AS SELECT count(*) AS n FROM heavy;

SELECT nspname, relkind, count(*) FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = 'apiary' GROUP BY 1, 2;
--> apiary | i | 2
--> apiary | m | 1
--> apiary | r | 2
--> apiary | v | 1
SELECT count(*) FROM pg_class WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind IN ('r', 'v');
--> 139
SELECT count(*) FROM information_schema.tables WHERE table_schema = 'information_schema' AND table_name !~ '^_';
--> 64
SELECT 'pg_rewrite'::regclass::oid, 2608::regclass, 'int4[]'::regtype, 'trigger'::regtype::oid, 'array_in'::regproc, current_user::regrole = current_user::regrole;
--> 2618 | pg_depend | integer[] | 2279 | array_in | true
SELECT count(*) FROM pg_replication_slots, pg_sequences, information_schema.routine_table_usage;
--> 0

-- Columns.
SELECT column_name, data_type, udt_name, character_maximum_length, character_octet_length, numeric_precision,
  numeric_precision_radix, numeric_scale, datetime_precision, is_nullable, column_default
FROM information_schema.columns WHERE table_name = 'hives' ORDER BY ordinal_position;
--> id | integer | int4 | NULL | NULL | 32 | 2 | 0 | NULL | NO | NULL
--> weight | numeric | numeric | NULL | NULL | 5 | 10 | 1 | NULL | YES | 0
--> site | character varying | varchar | 9 | 36 | NULL | NULL | NULL | NULL | YES | NULL
--> seen | timestamp without time zone | timestamp | NULL | NULL | NULL | NULL | NULL | 6 | YES | NULL
--> frames | ARRAY | _int4 | NULL | NULL | NULL | NULL | NULL | NULL | YES | NULL
SELECT column_name, e.data_type FROM information_schema.columns c JOIN information_schema.element_types e
  ON (c.table_name, 'TABLE', c.dtd_identifier) = (e.object_name, e.object_type, e.collection_type_identifier)
WHERE table_schema = 'apiary';
--> frames | integer
SELECT attname, format_type(atttypid, atttypmod), attlen, attbyval, attalign, attstorage, attstorage = typstorage
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = 'hives'::regclass AND attnum > 0 ORDER BY attnum;
--> id | integer | 4 | true | i | p | true
--> weight | numeric(5,1) | -1 | false | i | m | true
--> site | character varying(9) | -1 | false | i | x | true
--> seen | timestamp without time zone | 8 | true | d | p | true
--> frames | integer[] | -1 | false | i | x | true
-- The standard's relations leave out a materialized view.
SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'apiary';
--> heavy | VIEW
--> hives | BASE TABLE
--> visits | BASE TABLE
SELECT matviewname, ispopulated FROM pg_matviews;
--> counted | true

-- Keys.
SELECT conname, contype, conrelid::regclass, conindid::regclass, confrelid::regclass, confkey
FROM pg_constraint WHERE connamespace = 'apiary'::regnamespace;
--> hives_key | p | hives | hives_key | - | NULL
--> not_empty | c | hives | - | - | NULL
--> one_a_day | u | visits | one_a_day | - | NULL
--> visited | f | visits | hives_key | hives | {1}
SELECT indexrelid::regclass, indkey, indkey[0], indisprimary, pg_get_indexdef(indexrelid), pg_get_indexdef(indexrelid, 2, true)
FROM pg_index WHERE indrelid::regclass::text IN ('hives', 'visits');
--> hives_key | 1 | 1 | true | CREATE UNIQUE INDEX hives_key ON apiary.hives USING btree (id) |
--> one_a_day | 1 2 | 1 | false | CREATE UNIQUE INDEX one_a_day ON apiary.visits USING btree (hive, day) | day
SELECT 'one_a_day'::regclass::text, information_schema._pg_index_position('one_a_day'::regclass, 2::int2);
--> one_a_day | 2
SELECT constraint_name, table_name, column_name, ordinal_position, position_in_unique_constraint
FROM information_schema.key_column_usage WHERE table_schema = 'apiary';
--> hives_key | hives | id | 1 | NULL
--> one_a_day | visits | day | 2 | NULL
--> one_a_day | visits | hive | 1 | NULL
--> visited | visits | hive | 1 | 1
SELECT constraint_name, table_name FROM information_schema.constraint_table_usage WHERE table_schema = 'apiary';
--> hives_key | hives
--> one_a_day | visits
--> visited | hives
SELECT check_clause FROM information_schema.check_constraints WHERE constraint_name = 'not_empty';
--> ((weight > 0))

-- Dependencies.
SELECT DISTINCT ev_class::regclass, rulename, refobjid::regclass, deptype
FROM pg_rewrite r JOIN pg_depend ON classid = r.tableoid AND objid = r.oid WHERE ev_class::regclass::text IN ('heavy', 'counted');
--> counted | _RETURN | counted | i
--> counted | _RETURN | heavy | n
--> heavy | _RETURN | heavy | i
--> heavy | _RETURN | hives | n
SELECT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, refobjsubid), deptype
FROM pg_depend WHERE refobjid IN ('visits'::regclass, 'hives_key'::regclass) AND classid <> 'pg_type'::regclass AND deptype <> 'i'
  OR classid = 'pg_attrdef'::regclass;
--> constraint one_a_day on table visits | column day of table visits | a
--> constraint one_a_day on table visits | column hive of table visits | a
--> constraint visited on table visits | column hive of table visits | a
--> constraint visited on table visits | index hives_key | n
--> default value for column weight of table hives | column weight of table hives | a
SELECT view_name, table_name FROM information_schema.view_table_usage WHERE view_schema = 'apiary';
--> heavy | hives

-- Counts and locks.
INSERT INTO hives (id, weight) VALUES (1, 50), (2, 30);
--> INSERT 0 2
ANALYZE TABLE hives COMPUTE STATISTICS;
SELECT reltuples, n_live_tup FROM pg_class JOIN pg_stat_user_tables ON relid = oid WHERE oid = 'hives'::regclass;
--> 2 | 2
BEGIN;
LOCK TABLE hives IN ACCESS EXCLUSIVE MODE;
SELECT relation::regclass, mode, granted, pg_blocking_pids(pid) FROM pg_locks WHERE relation = 'hives'::regclass AND pid = pg_backend_pid();
--> hives | AccessExclusiveLock | true | {}

-- Settings.
SELECT set_config('statement_timeout', '1min', true);
--> 1min
SELECT current_setting('statement_timeout');
--> 1min
COMMIT;
SELECT setting, vartype FROM pg_settings WHERE name = 'statement_timeout';
--> 0 | integer

-- Temporary tables have a schema of their own while there are any.
SELECT pg_my_temp_schema();
--> 0
CREATE TEMP TABLE visits (guest text);
CREATE TEMP VIEW guests AS SELECT guest FROM visits;
SELECT relname, nspname ~ '^pg_temp', n.oid = pg_my_temp_schema(), c.oid::regclass
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relname IN ('visits', 'guests');
--> guests | true | true | guests
--> visits | false | false | apiary.visits
--> visits | true | true | visits
SELECT table_name FROM information_schema.view_table_usage WHERE view_name = 'guests';
--> visits
DISCARD TEMP;

-- Names follow the search path.
CREATE SCHEMA spare;
CREATE TABLE spare.hives (id int);
SET search_path = spare, apiary;
SELECT oid::regclass, pg_table_is_visible(oid) FROM pg_class WHERE relname IN ('hives', 'visits');
--> apiary.hives | false
--> hives | true
--> visits | true
SELECT current_schema, current_schemas(true);
--> spare | {pg_catalog,spare,apiary}
SELECT set_config('search_path', '', false);
-->
SELECT oid::regclass, current_schema() FROM pg_class WHERE relname = 'visits';
--> apiary.visits | NULL
SELECT 'visits'::regclass;
--> ERROR 42P01: relation "visits" does not exist
--> AT: 'visits'::regclass
SELECT 'elsewhere.apiary.visits'::regclass;
--> ERROR 0A000: a reference to another database, as in elsewhere.apiary.visits, is not supported
--> AT: 'elsewhere.apiary.visits'::reg
SELECT has_table_privilege('apiary.visits', 'read');
--> ERROR 22023: unrecognized privilege type: "read"

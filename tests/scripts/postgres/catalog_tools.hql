-- The forms of query that tools send.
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

-- pgAdmin.
SELECT set_config('bytea_output', 'hex', false) FROM pg_show_all_settings() WHERE name = 'bytea_output';
--> hex
SELECT gss_authenticated, encrypted FROM pg_stat_gssapi WHERE pid = pg_backend_pid();
--> false | false
SELECT current_user = ANY (ARRAY(
  WITH RECURSIVE mine AS (SELECT me.oid UNION ALL SELECT roleid FROM pg_auth_members JOIN mine ON member = mine.oid)
  SELECT rolname FROM mine JOIN pg_roles USING (oid)))
FROM pg_roles me WHERE rolname = current_user;
--> true
SELECT 'sessions' AS chart, pg_catalog.row_to_json(t)
FROM (SELECT (SELECT count(*) FROM pg_stat_activity WHERE pid = pg_backend_pid()) AS "Mine", 'a"b' AS label, ARRAY[1, NULL] AS more) t;
--> sessions | {"Mine":1,"label":"a\"b","more":[1,null]}
SELECT array_agg(privilege_type ORDER BY privilege_type)
FROM (SELECT (item).* FROM (SELECT aclexplode(coalesce(relacl, acldefault('r', relowner))) AS item FROM pg_class WHERE relname = 'hives') a) b;
--> {DELETE,INSERT,REFERENCES,SELECT,TRIGGER,TRUNCATE,UPDATE}
SELECT coalesce(pg_catalog.substring(pg_get_indexdef('hives_key'::regclass), 'USING (\w+)'), '?'),
  (string_to_array('a b c', ' '))[2:], pg_catalog.bpchar(relkind) = 'i'::bpchar, round(reltuples::numeric * 0, 2) = 0
FROM pg_class WHERE relname = 'hives_key';
--> btree | {b,c} | true | true
SELECT json_agg(json_build_object('name', attname, 'needed', attnotnull) ORDER BY attnum), json_object_agg(attname, attnum ORDER BY attnum) ->> 'day'
FROM pg_attribute WHERE attrelid = 'visits'::regclass AND attnum > 0;
--> [{"name" : "hive", "needed" : false}, {"name" : "day", "needed" : false}] | 2

-- DBeaver.
SELECT i.indkey AS keys, c.relname, pg_get_expr(i.indpred, i.indrelid), pg_stat_get_numscans(i.indexrelid)
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = 'visits'::regclass;
--> 1 2 | one_a_day | NULL | 0
SELECT typinput = 'pg_catalog.array_in'::regproc, typname FROM pg_type
  LEFT JOIN (SELECT n.oid AS space FROM pg_namespace n JOIN (SELECT (current_schemas(false))[k] AS nspname
    FROM generate_series(1, array_upper(current_schemas(false), 1)) AS s (k)) p USING (nspname)) path ON space = typnamespace
WHERE pg_type.oid IN (23, 1007);
--> false | int4
--> true | _int4

-- DataGrip.
WITH changed AS (SELECT oid AS id FROM pg_class t WHERE relname = 'hives'
  AND age(t.xmin) <= coalesce(nullif(greatest(age('0'::varchar::xid), -1), -1), 2147483647))
SELECT attname, pg_get_expr(adbin, id) FROM changed JOIN pg_attribute a ON attrelid = id
  LEFT JOIN pg_attrdef d ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum) WHERE attnum IN (1, 2);
--> id | NULL
--> weight | 0
SELECT k.number, k.place, u.options FROM pg_index CROSS JOIN unnest(indkey) WITH ORDINALITY k (number, place)
  LEFT JOIN unnest(indkey, indoption) u (number, options) ON u.number = k.number WHERE indexrelid = 'one_a_day'::regclass;
--> 1 | 1 | 0
--> 2 | 2 | 0
SELECT translate(ev_type, '1234', 'SUID'), (SELECT array_agg(inhparent::bigint)::varchar FROM pg_inherits WHERE inhrelid = ev_class)
FROM pg_rewrite WHERE ev_class = 'heavy'::regclass;
--> S | NULL
SELECT amopopr::regoperator::varchar, encode(tgargs, 'escape'), name FROM pg_amop, pg_trigger, pg_available_extension_versions() WHERE false;
--> (no rows)
SELECT age(pg_postmaster_start_time(), pg_postmaster_start_time()), now() - pg_postmaster_start_time() < interval '1 year',
  round(extract(epoch FROM pg_postmaster_start_time() AT TIME ZONE 'UTC')) > 0;
--> 00:00:00 | true | true
SELECT utc_offset, is_dst FROM pg_timezone_names WHERE name = 'Asia/Kolkata';
--> 05:30:00 | false

-- Excel and Power BI.
SELECT attname, information_schema._pg_char_max_length(information_schema._pg_truetypid(a.*, t.*), information_schema._pg_truetypmod(a.*, t.*)),
  information_schema._pg_numeric_scale(information_schema._pg_truetypid(a, t), information_schema._pg_truetypmod(a, t))
FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid WHERE attrelid = 'hives'::regclass AND attname IN ('weight', 'site');
--> site | 9 | NULL
--> weight | NULL | 1
SELECT child.column_name, parent.table_name, parent.column_name
FROM information_schema.referential_constraints r
  JOIN information_schema.key_column_usage child USING (constraint_schema, constraint_name)
  JOIN information_schema.key_column_usage parent
    ON parent.constraint_name = r.unique_constraint_name AND parent.ordinal_position = child.ordinal_position;
--> hive | hives | id

-- Tableau, through ODBC and JDBC.
SELECT relname, attname FROM (pg_class c JOIN pg_attribute a ON a.attrelid = c.oid) AS pairs
WHERE pairs.relname LIKE 'vis%' ESCAPE '!' AND attnum = 1;
--> visits | hive
SELECT (keys).n, (keys).x FROM (SELECT information_schema._pg_expandarray(indkey) AS keys FROM pg_index WHERE indrelid = 'visits'::regclass) k;
--> 1 | 1
--> 2 | 2

-- Spark asks for an array's dimensions, and for a table's indexes.
SELECT attndims FROM pg_attribute JOIN pg_class ON attrelid = pg_class.oid WHERE relname = 'hives' AND attname = 'frames';
--> 1
SELECT indexname FROM pg_indexes WHERE tablename = 'hives';
--> hives_key

-- Metabase lists the columns of materialized views apart from the others.
SELECT c.table_name, c.column_name, format('%s', c.udt_name), k.column_name IS NOT NULL
FROM information_schema.columns c LEFT JOIN (
    SELECT table_name, column_name FROM information_schema.table_constraints NATURAL JOIN information_schema.key_column_usage
    WHERE constraint_type = 'PRIMARY KEY') k USING (table_name, column_name)
WHERE c.table_schema !~ '^information_schema|pg_' AND ordinal_position = 1
UNION ALL
SELECT relname, attname, format('%s', typname), false FROM pg_class c JOIN pg_attribute ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid
WHERE relkind = 'm' AND attnum >= 1;
--> counted | n | int8 | false
--> heavy | id | int4 | false
--> hives | id | int4 | true
--> visits | hive | int4 | false

-- Grafana.
SELECT CASE WHEN quote_ident(table_schema) IN (
    SELECT trim(s[i]) FROM generate_series(1, array_upper(string_to_array(current_setting('search_path'), ','), 1)) i,
      string_to_array(current_setting('search_path'), ',') s)
  THEN quote_ident(table_name) ELSE table_schema || '.' || table_name END AS "table"
FROM information_schema.tables WHERE table_schema NOT SIMILAR TO '(pg|information)%' ORDER BY 1;
--> heavy
--> hives
--> visits

-- dbt finds which views read which relations. The names of its WITH queries may be those of tables.
WITH hives AS (SELECT ev_class AS reader, oid AS id FROM pg_rewrite), visits AS (SELECT DISTINCT objid AS id, refobjid AS source FROM pg_depend)
SELECT reader::regclass, source::regclass FROM hives JOIN visits USING (id)
WHERE reader <> source AND reader IN (SELECT oid FROM pg_class WHERE relnamespace = 'apiary'::regnamespace);
--> counted | heavy
--> heavy | hives

-- pg_dump names the schema of each operator, and follows dependencies to any depth.
SELECT relname FROM pg_class WHERE relkind OPERATOR(pg_catalog.=) ANY (ARRAY['r', 'v'])
  AND relname OPERATOR(pg_catalog.~) '^(h.*)$' COLLATE pg_catalog.default;
--> heavy
--> hives
WITH RECURSIVE reads (source, depth) AS (
  SELECT 'counted'::regclass::oid, 0
  UNION
  SELECT refobjid, depth + 1 FROM reads JOIN pg_rewrite r ON ev_class = source JOIN pg_depend ON objid = r.oid AND refobjid <> source)
SELECT source::regclass, depth FROM reads ORDER BY depth;
--> counted | 0
--> heavy | 1
--> hives | 2
SELECT * FROM (SELECT tablename AS name, 1 AS t FROM pg_tables WHERE tablename = 'hives') a
  FULL JOIN (SELECT viewname AS name, 2 AS v FROM pg_views WHERE viewname = 'heavy') b USING (name);
--> heavy | NULL | 2
--> hives | 1 | NULL
SELECT (WITH own AS (SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0) SELECT count(*) FROM own)
FROM pg_class c WHERE relname IN ('hives', 'visits') ORDER BY relname;
--> 5
--> 2

-- What people add by hand.
SELECT found[1], regexp_split_to_table(indexname, '_') FROM pg_indexes, regexp_matches(indexdef, '\((.*)\)') found
WHERE tablename = 'hives';
--> id | hives
--> id | key
SELECT key, value FROM ONLY pg_class, json_each_text(json_build_object('name', relname)) WHERE relname = 'hives';
--> name | hives
SELECT relname::varchar(3), (relnatts / 3.0)::numeric(4,1), '2024-01-02'::date::text, ROW(relnatts, 'a b', NULL, true),
  ARRAY[true]::text, pg_typeof(oid), pg_typeof(relkind)
FROM pg_class WHERE relname = 'hives';
--> hiv | 1.7 | 2024-01-02 | (5,"a b",,t) | {t} | oid | "char"
WITH RECURSIVE more (n) AS (SELECT 1 FROM pg_database UNION ALL SELECT n + 1 FROM more LIMIT 3) SELECT n FROM more;
--> ERROR 0A000: a recursive query with ORDER BY, LIMIT or no columns is not supported
--> HINT: Order and limit the query that reads it.
--> AT: more (n) AS (SELECT 1 FROM pg_

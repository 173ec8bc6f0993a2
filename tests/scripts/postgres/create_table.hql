SET skep.dialect = postgres;
CREATE UNLOGGED TABLE notes (id int PRIMARY KEY, body text COLLATE "C" NULL DEFAULT 'none', stars int CHECK (stars < 6) NOT NULL DEFAULT 1) WITH (fillfactor = 90);
--> NOTICE: the key "notes_pkey" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.
INSERT INTO notes VALUES (1, E'two\nlines'), (2, '\N');
--> INSERT 0 2
INSERT INTO notes (body) VALUES ('no key');
--> ERROR 23502: column "id" of table "notes" cannot be NULL
SELECT id, length(body), stars FROM notes;
--> 1 | 9 | 1
--> 2 | 2 | 1

CREATE TABLE firsts (n, text) AS (SELECT id, body, NULL AS nothing FROM notes WHERE id = 2);
--> SELECT 1
-- @columns
SELECT * FROM firsts;
--> n int4 | text text | nothing text
--> 2 | \N | NULL
CREATE TABLE shell AS SELECT * FROM notes WITH NO DATA;
SELECT count(*) FROM shell;
--> 0
CREATE TABLE too_many (a, b) AS SELECT 1;
--> ERROR 42601: 2 columns are named, but the query has 1
--> AT: b) AS SELECT 1
CREATE TABLE twin (extra int, LIKE notes INCLUDING DEFAULTS);
INSERT INTO twin (id) VALUES (7);
--> INSERT 0 1
INSERT INTO twin DEFAULT VALUES;
--> ERROR 23502: column "id" of table "twin" cannot be NULL
SELECT * FROM twin;
--> NULL | 7 | none | 1

WITH some_notes AS (SELECT id FROM notes) SELECT id + 1 AS next INTO TABLE nexts FROM some_notes WHERE id > 1;
--> SELECT 1
SELECT 5 AS n INTO TEMP fives;
--> SELECT 1
SELECT * FROM nexts, fives;
--> 3 | 5
SELECT 1 INTO nexts;
--> ERROR 42P07: table "nexts" already exists
--> AT: nexts

CREATE GLOBAL TEMPORARY TABLE emptied (n int) ON COMMIT DELETE ROWS;
BEGIN;
CREATE LOCAL TEMP TABLE dropped ON COMMIT DROP AS SELECT 1 AS n;
--> SELECT 1
INSERT INTO emptied VALUES (1);
--> INSERT 0 1
CREATE VIEW over_both AS SELECT * FROM dropped UNION ALL SELECT * FROM emptied;
--> NOTICE: view "over_both" will be a temporary view
SELECT * FROM over_both;
--> 1
--> 1
COMMIT;
SELECT count(*) FROM emptied;
--> 0
SELECT * FROM dropped;
--> ERROR 42P01: table "dropped" does not exist
--> AT: dropped
SELECT * FROM over_both;
--> ERROR 42P01: table "over_both" does not exist
--> AT: over_both
CREATE TABLE lasting (n int) ON COMMIT DROP;
--> ERROR 42P16: ON COMMIT is only for temporary tables
--> AT: ON COMMIT DROP
CREATE OR REPLACE TEMP VIEW recent (key) AS SELECT id, n FROM notes, fives WHERE id = 2;
ALTER TABLE fives RENAME TO five;
-- @unsorted
SHOW CREATE TABLE recent;
--> -- It has this meaning under SET skep.dialect = postgres.
--> CREATE TEMPORARY VIEW `recent`(
-->   `key`,
-->   `n`)
--> AS SELECT id, n FROM "default".notes, pg_temp.five AS fives WHERE id = 2
SELECT key, n FROM recent;
--> 2 | 5
DROP TABLE five;
--> ERROR 2BP01: cannot drop table five, since view default.recent depends on it
--> HINT: Add CASCADE to drop the views and foreign keys that depend on it.
--> AT: five

COMMENT ON TABLE notes IS 'it''s mine';
COMMENT ON COLUMN notes.body IS $$free text$$;
SELECT obj_description('notes'::regclass, 'pg_class'), col_description('notes'::regclass, 2);
--> it's mine | free text
COMMENT ON TABLE notes IS NULL;
SELECT obj_description('notes'::regclass, 'pg_class');
--> NULL
COMMENT ON VIEW notes IS 'no';
--> ERROR 42809: "notes" is a table, not a view
--> AT: notes IS 'no'
COMMENT ON COLUMN notes.absent IS 'no';
--> ERROR 42703: there is no column "absent"
--> AT: absent IS 'no'

CREATE INDEX IF NOT EXISTS by_body ON notes USING btree (lower(body) DESC, id) WHERE stars > 1;
--> NOTICE: skep has no indexes, so none was created
--> HINT: To read less of a table, partition, bucket or sort it.
CREATE INDEX ON notes (absent);
--> ERROR 42703: column "absent" does not exist
--> AT: absent)
DROP INDEX IF EXISTS by_body CASCADE;
--> NOTICE: skep has no indexes, so none was dropped
ANALYZE notes (id), twin;
ANALYZE;
VACUUM (VERBOSE false, ANALYZE) notes;
VACUUM FULL absent;
--> ERROR 42P01: table "absent" does not exist
--> AT: absent
TRUNCATE ONLY notes, twin RESTART IDENTITY CASCADE;
SELECT (SELECT count(*) FROM notes) + (SELECT count(*) FROM twin);
--> 0

-- What skep cannot do.
CREATE UNIQUE INDEX ON notes (id);
--> ERROR 0A000: a unique index is not supported
--> HINT: Declare a PRIMARY KEY or UNIQUE, and write with INSERT ... ON CONFLICT.
--> AT: CREATE UNIQUE INDEX ON notes (
CREATE TABLE counted (id serial);
--> ERROR 0A000: a serial, identity or generated column is not supported
--> HINT: For keys, give a bigint column DEFAULT surrogate_key(). For computed values, use a view.
--> AT: serial)
CREATE TABLE counted (id int GENERATED ALWAYS AS IDENTITY);
--> ERROR 0A000: a serial, identity or generated column is not supported
--> HINT: For keys, give a bigint column DEFAULT surrogate_key(). For computed values, use a view.
--> AT: GENERATED ALWAYS AS IDENTITY)
CREATE TABLE waits (span interval);
--> ERROR 0A000: storing an interval, as column "span" would, is not supported
--> HINT: Store its seconds, from extract(epoch FROM ...), or its text.
--> AT: waits (span interval)
CREATE TABLE heirs (n int) INHERITS (notes);
--> ERROR 0A000: PostgreSQL's inheritance or partitioning is not supported
--> HINT: Partition the table as Hive does, with PARTITIONED BY (column type).
--> AT: INHERITS (notes)
CREATE TABLE owned (note int REFERENCES notes ON DELETE CASCADE);
--> ERROR 0A000: a foreign key that changes rows is not supported
--> DETAIL: Keys are only recorded.
--> AT: ON DELETE CASCADE)
CREATE MATERIALIZED VIEW later AS SELECT 1 AS n WITH NO DATA;
--> ERROR 0A000: a materialized view WITH NO DATA is not supported
--> AT: WITH NO DATA

-- In HiveQL too, a table that was surely written for PostgreSQL holds any string.
SET skep.dialect = hive;
CREATE TABLE "quoted" (s string);
CREATE TABLE typed (s text);
CREATE TABLE hives (s string);
INSERT INTO quoted VALUES (E'a\nb');
--> INSERT 0 1
INSERT INTO typed VALUES (E'a\nb');
--> INSERT 0 1
INSERT INTO hives VALUES (E'a\nb');
--> ERROR 22000: a value for column "s" holds a line break, which would corrupt the row
--> DETAIL: The value is "a\nb".
--> HINT: Declare the table with ESCAPED BY '\\' or another delimiter, store it as ORC or PARQUET, or replace() the character.

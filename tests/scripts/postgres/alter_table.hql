SET skep.dialect = postgres;
CREATE TABLE jars (id int NOT NULL, kind text, grams int CHECK (grams > 0), label varchar(8));
INSERT INTO jars VALUES (1, 'clover', 450, '12'), (2, 'lime', 250, '7'), (3, NULL, 900, NULL);
--> INSERT 0 3

-- A new column's default reaches the rows that are there.
ALTER TABLE jars ADD COLUMN shelf int DEFAULT 4 NOT NULL, ADD note text;
ALTER TABLE jars ADD COLUMN IF NOT EXISTS shelf text;
--> NOTICE: column "shelf" already exists, skipping
ALTER TABLE jars ADD COLUMN shelf text;
--> ERROR 42701: column "shelf" is named more than once
--> AT: ADD COLUMN shelf text
ALTER TABLE jars ADD COLUMN price int NOT NULL;
--> ERROR 23502: column "price" of table "jars" cannot be NULL
--> AT: ADD COLUMN price int NOT NULL
SELECT * FROM jars;
--> 1 | clover | 450 | 12 | 4 | NULL
--> 2 | lime | 250 | 7 | 4 | NULL
--> 3 | NULL | 900 | NULL | 4 | NULL

-- Parquet matches columns by name, so these write the rows again.
ALTER TABLE ONLY jars RENAME COLUMN grams TO weight;
ALTER TABLE jars RENAME kind TO flower;
ALTER TABLE jars RENAME flower TO id;
--> ERROR 42701: column "id" is named more than once
--> AT: id
INSERT INTO jars (id, weight) VALUES (4, -1);
--> ERROR 23514: a row for table "jars" fails the check "jars_grams_check": (weight > 0)
ALTER TABLE jars ALTER COLUMN label TYPE int USING label::int + id, ALTER weight SET DATA TYPE bigint;
-- @columns
SELECT id, flower, weight, label FROM jars;
--> id int4 | flower text | weight int8 | label int4
--> 1 | clover | 450 | 13
--> 2 | lime | 250 | 9
--> 3 | NULL | 900 | NULL
ALTER TABLE jars DROP COLUMN flower;
ALTER TABLE jars DROP IF EXISTS flower;
--> NOTICE: column "flower" does not exist, skipping
ALTER TABLE jars ADD flower text;
SELECT * FROM jars;
--> 1 | 450 | 13 | 4 | NULL | NULL
--> 2 | 250 | 9 | 4 | NULL | NULL
--> 3 | 900 | NULL | 4 | NULL | NULL

-- New constraints hold for old rows, and a list of actions happens whole or not at all.
ALTER TABLE jars ALTER label SET NOT NULL;
--> ERROR 23502: column "label" of table "jars" cannot be NULL
--> AT: ALTER label SET NOT NULL
ALTER TABLE jars ADD COLUMN lid text, ADD CONSTRAINT heavy CHECK (weight > 300);
--> ERROR 23514: a row for table "jars" fails the check "heavy": (weight > 300)
--> AT: ADD CONSTRAINT heavy CHECK (we
SELECT lid FROM jars;
--> ERROR 42703: column "lid" does not exist
--> HINT: The closest name is "id".
--> AT: lid FROM jars
ALTER TABLE jars ADD CONSTRAINT heavy CHECK (weight > 300) NOT VALID;
ALTER TABLE jars VALIDATE CONSTRAINT heavy;
--> ERROR 23514: a row for table "jars" fails the check "heavy": (weight > 300)
--> AT: VALIDATE CONSTRAINT heavy
INSERT INTO jars (id, weight) VALUES (4, 100);
--> ERROR 23514: a row for table "jars" fails the check "heavy": (weight > 300)
ALTER TABLE jars RENAME CONSTRAINT heavy TO full_jar;
ALTER TABLE jars DROP CONSTRAINT full_jar, DROP CONSTRAINT IF EXISTS heavy, DROP CONSTRAINT jars_grams_check;
--> NOTICE: table "jars" has no constraint "heavy", skipping
ALTER TABLE jars ALTER shelf DROP DEFAULT, ALTER shelf DROP NOT NULL, ALTER note SET DEFAULT 'new';
INSERT INTO jars (id, weight) VALUES (4, -1);
--> INSERT 0 1
SELECT id, shelf, note FROM jars;
--> 1 | 4 | NULL
--> 2 | 4 | NULL
--> 3 | 4 | NULL
--> 4 | NULL | new

-- A view is not broken unasked.
CREATE VIEW weights AS SELECT id, weight FROM jars;
ALTER TABLE jars DROP COLUMN weight;
--> ERROR 2BP01: cannot drop column "weight", since view default.weights depends on it
--> HINT: Add CASCADE to drop the view too.
--> AT: DROP COLUMN weight
ALTER TABLE jars ALTER weight TYPE text;
--> ERROR 0A000: changing the type of column "weight", which view default.weights uses, is not supported
--> HINT: Drop the view first, and then create it again.
--> AT: ALTER weight TYPE text
CREATE VIEW by_position AS SELECT third FROM jars j (first, second, third);
ALTER TABLE jars DROP COLUMN label;
--> ERROR 2BP01: cannot drop column "label", since view default.by_position depends on it
--> HINT: Add CASCADE to drop the view too.
--> AT: DROP COLUMN label
DROP VIEW by_position;
ALTER TABLE jars DROP COLUMN note;
ALTER TABLE weights RENAME COLUMN weight TO grams;
SELECT grams FROM weights WHERE id = 1;
--> 450
ALTER TABLE jars DROP COLUMN weight CASCADE;
--> NOTICE: drop cascades to view default.weights
SELECT * FROM weights;
--> ERROR 42P01: table "weights" does not exist
--> AT: weights

ALTER TABLE IF EXISTS absent ADD COLUMN n int;
--> NOTICE: table "absent" does not exist, skipping
ALTER TABLE absent ADD COLUMN n int;
--> ERROR 42P01: table "absent" does not exist
--> AT: absent ADD COLUMN n int
ALTER TABLE jars OWNER TO CURRENT_USER;
ALTER TABLE jars SET (fillfactor = 70);
BEGIN;
ALTER TABLE jars RENAME label TO tag;
ALTER TABLE jars RENAME TO pots;
UPDATE pots SET tag = 0 WHERE id = 1;
--> UPDATE 1
SELECT id, tag FROM pots;
--> 1 | 0
--> 2 | 9
--> 3 | NULL
--> 4 | NULL
ROLLBACK;
SELECT id, label FROM jars;
--> 1 | 13
--> 2 | 9
--> 3 | NULL
--> 4 | NULL

-- What skep has and PostgreSQL lacks: delimited text, partitions, buckets, and files that are not the table's own.
CREATE TABLE visits (page text, ms int, agent text) PARTITIONED BY (day date) STORED AS TEXTFILE;
INSERT INTO visits VALUES ('/', 5, 'curl', DATE '2025-01-01'), ('/a', 9, 'wget', DATE '2025-01-02');
--> INSERT 0 2
ALTER TABLE visits RENAME agent TO client;
ALTER TABLE visits DROP COLUMN ms, ADD COLUMN is_seen boolean DEFAULT true;
UPDATE visits SET client = 'lynx' WHERE page = '/';
--> UPDATE 1
SELECT * FROM visits;
--> / | lynx | true | 2025-01-01
--> /a | wget | true | 2025-01-02
ALTER TABLE visits DROP COLUMN day;
--> ERROR 0A000: dropping, renaming or retyping a partition column is not supported
--> HINT: Copy the rows to a new table, with CREATE TABLE ... AS SELECT.
--> AT: day
CREATE TABLE sorted (k int, v text) CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS STORED AS ORC;
INSERT INTO sorted VALUES (1, 'a'), (2, 'b'), (3, 'c');
--> INSERT 0 3
ALTER TABLE sorted RENAME k TO id;
ALTER TABLE sorted ALTER id TYPE bigint;
SELECT * FROM sorted WHERE id = 2;
--> 2 | b
SELECT k FROM sorted FOR SYSTEM_VERSION AS OF 2 WHERE v = 'b';
--> 2
ALTER TABLE sorted DROP id;
--> ERROR 2BP01: the table is bucketed, sorted or skewed by column "id"
--> HINT: First ALTER TABLE ... NOT CLUSTERED or NOT SKEWED.
--> AT: DROP id
CREATE EXTERNAL TABLE theirs (n int) STORED AS PARQUET;
INSERT INTO theirs VALUES (1);
--> INSERT 0 1
ALTER TABLE theirs RENAME n TO m;
--> ERROR 55000: the change would rewrite the files of the external table "theirs"
--> HINT: To change only the definition, use Hive's ADD COLUMNS or CHANGE COLUMN.
--> AT: RENAME n TO m
ALTER TABLE jars ENABLE ROW LEVEL SECURITY;
--> ERROR 0A000: row-level security is not supported
--> HINT: Grant a view of the rows.
--> AT: ENABLE ROW LEVEL SECURITY

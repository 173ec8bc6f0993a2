-- Every format holds uuid, json, jsonb and time as strings.
SET skep.dialect = postgres;
CREATE TABLE events (id uuid, raw json, doc jsonb, at time);
INSERT INTO events VALUES ('A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', '{"b": 1,  "a": [2]}', '{"b": 1,  "a": [2]}', '9:05'), (NULL, NULL, NULL, NULL);
--> INSERT 0 2
INSERT INTO events (id) VALUES ('not a uuid');
--> ERROR 22P02: invalid input syntax for type uuid: "not a uuid"
--> DETAIL: It is the value for column "id".
--> AT: 'not a uuid')
INSERT INTO events (raw) VALUES ('{');
--> ERROR 22P02: invalid input syntax for type json: "{"
--> DETAIL: It is the value for column "raw".
--> AT: '{')
--| b0eebc999c0b4ef8bb6d6bb9bd380a11<TAB>[]<TAB>[ 1 ]<TAB>23:59:59.5
COPY events FROM STDIN;
--> COPY 1
--| zero<TAB>[]<TAB>[]<TAB>12:00
COPY events FROM STDIN;
--> ERROR 22P02: COPY events, line 1, column id: "zero" is not a valid uuid
--> DETAIL: No rows were loaded.
SELECT * FROM events;
--> NULL | NULL | NULL | NULL
--> a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | {"b": 1,  "a": [2]} | {"a": [2], "b": 1} | 09:05:00
--> b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | [] | [1] | 23:59:59.5

CREATE TABLE in_parquet STORED AS PARQUET AS SELECT * FROM events;
--> SELECT 3
UPDATE in_parquet SET at = '10:00' WHERE id = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
--> UPDATE 1
DELETE FROM in_parquet WHERE id IS NULL;
--> DELETE 1
-- @columns
SELECT * FROM in_parquet;
--> id uuid | raw json | doc jsonb | at time
--> a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | {"b": 1,  "a": [2]} | {"a": [2], "b": 1} | 10:00:00
--> b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | [] | [1] | 23:59:59.5

CREATE TABLE in_orc STORED AS ORC AS SELECT * FROM events;
--> SELECT 3
UPDATE in_orc SET at = '10:00' WHERE id = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
--> UPDATE 1
DELETE FROM in_orc WHERE id IS NULL;
--> DELETE 1
-- @columns
SELECT * FROM in_orc;
--> id uuid | raw json | doc jsonb | at time
--> a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | {"b": 1,  "a": [2]} | {"a": [2], "b": 1} | 10:00:00
--> b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | [] | [1] | 23:59:59.5

CREATE TABLE in_avro STORED AS AVRO AS SELECT * FROM events;
--> SELECT 3
UPDATE in_avro SET at = '10:00' WHERE id = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
--> UPDATE 1
DELETE FROM in_avro WHERE id IS NULL;
--> DELETE 1
-- @columns
SELECT * FROM in_avro;
--> id uuid | raw json | doc jsonb | at time
--> a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | {"b": 1,  "a": [2]} | {"a": [2], "b": 1} | 10:00:00
--> b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | [] | [1] | 23:59:59.5

CREATE TABLE in_textfile STORED AS TEXTFILE AS SELECT * FROM events;
--> SELECT 3
UPDATE in_textfile SET at = '10:00' WHERE id = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
--> UPDATE 1
DELETE FROM in_textfile WHERE id IS NULL;
--> DELETE 1
-- @columns
SELECT * FROM in_textfile;
--> id uuid | raw json | doc jsonb | at time
--> a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | {"b": 1,  "a": [2]} | {"a": [2], "b": 1} | 10:00:00
--> b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | [] | [1] | 23:59:59.5

CREATE TABLE in_jsonfile STORED AS JSONFILE AS SELECT * FROM events;
--> SELECT 3
UPDATE in_jsonfile SET at = '10:00' WHERE id = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
--> UPDATE 1
DELETE FROM in_jsonfile WHERE id IS NULL;
--> DELETE 1
-- @columns
SELECT * FROM in_jsonfile;
--> id uuid | raw json | doc jsonb | at time
--> a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | {"b": 1,  "a": [2]} | {"a": [2], "b": 1} | 10:00:00
--> b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | [] | [1] | 23:59:59.5

CREATE TABLE in_sequencefile STORED AS SEQUENCEFILE AS SELECT * FROM events;
--> SELECT 3
UPDATE in_sequencefile SET at = '10:00' WHERE id = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
--> UPDATE 1
DELETE FROM in_sequencefile WHERE id IS NULL;
--> DELETE 1
-- @columns
SELECT * FROM in_sequencefile;
--> id uuid | raw json | doc jsonb | at time
--> a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | {"b": 1,  "a": [2]} | {"a": [2], "b": 1} | 10:00:00
--> b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | [] | [1] | 23:59:59.5

CREATE TABLE in_rcfile STORED AS RCFILE AS SELECT * FROM events;
--> SELECT 3
UPDATE in_rcfile SET at = '10:00' WHERE id = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
--> UPDATE 1
DELETE FROM in_rcfile WHERE id IS NULL;
--> DELETE 1
-- @columns
SELECT * FROM in_rcfile;
--> id uuid | raw json | doc jsonb | at time
--> a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | {"b": 1,  "a": [2]} | {"a": [2], "b": 1} | 10:00:00
--> b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | [] | [1] | 23:59:59.5

CREATE TABLE by_id (n int) PARTITIONED BY (id uuid);
--> ERROR 0A000: a partition column of type uuid is not supported
--> HINT: Declare "id" as text.
--> AT: by_id (n int) PARTITIONED BY (

-- Hive is told of strings.
EXPORT TABLE events TO 'exported';
IMPORT TABLE imported FROM 'exported';
-- @columns
SELECT * FROM imported WHERE id IS NULL;
--> id text | raw text | doc text | at text
--> NULL | NULL | NULL | NULL

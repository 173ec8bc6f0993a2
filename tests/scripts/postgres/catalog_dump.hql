-- What pg_dump is told, PostgreSQL will run. So it is told HiveQL only where that means the same.
CREATE DATABASE apiary;
USE apiary;
CREATE TABLE hives (id INT, `order` STRING DEFAULT "it's a\tb", frames ARRAY<INT>, half DOUBLE DEFAULT CAST(2.7 AS INT),
  CONSTRAINT positive CHECK (`id` > 0), CONSTRAINT halved CHECK (id / 2 > 1) DISABLE);
INSERT INTO hives (id, frames) SELECT 1, array(1, 2);
--> INSERT 0 1
CREATE TABLE odd (id INT, seen TIMESTAMP);
INSERT INTO odd VALUES (1, '2024-05-01 10:00:00.123456'), (2, '2024-05-01 10:00:00.123456789');
--> INSERT 0 2
CREATE VIEW plain AS SELECT * FROM hives WHERE `order` <> "a\\b";
CREATE VIEW renamed (site, hives) AS WITH kept AS (SELECT * FROM hives) SELECT `order`, count(*) FROM kept GROUP BY `order`;
CREATE VIEW divided AS SELECT id / 2 AS half FROM hives;
CREATE VIEW indexed AS SELECT frames[1] AS frame FROM hives;
SET skep.dialect = postgres;
CREATE VIEW own AS SELECT id / 2 AS half FROM hives;

SELECT viewname, definition FROM pg_views WHERE viewname IN ('divided', 'own');
--> divided |  /* HiveQL */ SELECT id / 2 AS half FROM hives;
--> own |  SELECT id / 2 AS half FROM apiary.hives;
SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'hives'::regclass AND attname = 'frames';
--> integer[]
COPY hives (frames) TO STDOUT;
--> {1,2}
--> COPY 1

SET application_name = pg_dump;
SET search_path = '';
SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'apiary.hives'::regclass AND attname = 'frames';
--> text
COPY apiary.hives (frames) TO STDOUT;
--> [1,2]
--> COPY 1
SELECT pg_get_viewdef('apiary.own');
-->  SELECT id / 2 AS half FROM apiary.hives;
SELECT pg_get_viewdef('apiary.plain');
-->  SELECT "apiary"."hives"."id", "apiary"."hives"."order", "apiary"."hives"."frames", "apiary"."hives"."half" FROM apiary.hives WHERE "order" <> 'a\b';
SELECT pg_get_viewdef('apiary.renamed');
-->  SELECT * FROM (WITH kept AS (SELECT "apiary"."hives"."id", "apiary"."hives"."order", "apiary"."hives"."frames", "apiary"."hives"."half" FROM apiary.hives) SELECT "order", count(*) FROM kept GROUP BY "order") AS renamed (site, hives);
SELECT pg_get_viewdef('apiary.divided');
--> ERROR 0A000: dumping the query of apiary.divided for PostgreSQL is not supported
--> DETAIL: PostgreSQL would refuse it, or might give it another meaning.
--> HINT: Define it again after SET skep.dialect = postgres, or dump with -T apiary.divided.
SELECT pg_get_viewdef('apiary.indexed');
--> ERROR 0A000: dumping the query of apiary.indexed for PostgreSQL is not supported
--> DETAIL: PostgreSQL would refuse it, or might give it another meaning.
--> HINT: Define it again after SET skep.dialect = postgres, or dump with -T apiary.indexed.
SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adnum = 2;
--> 'it''s a	b'
SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adnum = 4;
--> ERROR 0A000: dumping the expression CAST(2.7 AS INT) of apiary.hives for PostgreSQL is not supported
--> DETAIL: PostgreSQL would refuse it, or might give it another meaning.
--> HINT: Define it again after SET skep.dialect = postgres, or dump with -T apiary.hives.
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'positive';
--> CHECK (("id" > 0))
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'halved';
--> ERROR 0A000: dumping the expression (id / 2 > 1) of apiary.hives for PostgreSQL is not supported
--> DETAIL: PostgreSQL would refuse it, or might give it another meaning.
--> HINT: Define it again after SET skep.dialect = postgres, or dump with -T apiary.hives.

-- A value that PostgreSQL cannot hold is not cut in silence.
COPY apiary.odd (seen) TO STDOUT;
--> WARNING: the dump of column "seen" keeps only whole microseconds
--> 2024-05-01 10:00:00.123456
--> 2024-05-01 10:00:00.123456
--> COPY 2
COPY (SELECT seen FROM apiary.odd WHERE id = 1) TO STDOUT;
--> 2024-05-01 10:00:00.123456
--> COPY 1

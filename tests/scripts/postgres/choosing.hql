-- How a session chooses its dialect, and what is refused while it has not.
CREATE TABLE picks (id INT, kilos DECIMAL(5,1), tags ARRAY<STRING>, note STRING) STORED AS PARQUET;
INSERT INTO picks VALUES (7, 2.5, array('a', 'b'), NULL);
--> INSERT 0 1
SELECT id / 2, log(100), id ^ 2, tags[1], CAST(kilos AS INT), concat('x', note) FROM picks;
--> 3.5 | 4.605170185988092 | 5 | b | 2 | NULL
-- What only PostgreSQL could have written has its meaning in HiveQL too.
SELECT kilos::int, (ARRAY['a', 'b'])[1], string_to_array('a,b', ',')[1], pg_catalog.log(100), left('bee', 1) FROM picks;
--> 3 | a | a | 2.0 | b
SELECT 'seven'::int;
--> ERROR 22P02: invalid input syntax for type integer: "seven"
--> AT: 'seven'::int
SELECT TIMESTAMP '2024-01-31 00:00:00' + '1 day'::interval, TIMESTAMP '2024-01-31 00:00:00' + INTERVAL '1 month 2 days';
--> 2024-02-01 00:00:00 | 2024-03-02 00:00:00
-- A name in double quotes suggests a tool that means PostgreSQL.
SET standard_conforming_strings = on;
SELECT "id" / 2 FROM picks;
--> ERROR 42601: this means one thing to Hive and another to PostgreSQL
--> DETAIL: 7 / 2 is 3.5 in Hive, and 3 in PostgreSQL. The statement quotes a name as PostgreSQL does.
--> HINT: Choose with SET skep.dialect = postgres, or SET skep.dialect = hive.
--> AT: "id" / 2 FROM picks
SELECT log("id") FROM picks;
--> ERROR 42601: this means one thing to Hive and another to PostgreSQL
--> DETAIL: log has the base e in Hive, and 10 in PostgreSQL. The statement quotes a name as PostgreSQL does.
--> HINT: Choose with SET skep.dialect = postgres, or SET skep.dialect = hive.
--> AT: log("id") FROM picks
SELECT "id" ^ 2 FROM picks;
--> ERROR 42601: this means one thing to Hive and another to PostgreSQL
--> DETAIL: ^ is exclusive or in Hive, and a power in PostgreSQL. The statement quotes a name as PostgreSQL does.
--> HINT: Choose with SET skep.dialect = postgres, or SET skep.dialect = hive.
--> AT: "id" ^ 2 FROM picks
SELECT stddev("id") FROM picks;
--> ERROR 42601: this means one thing to Hive and another to PostgreSQL
--> DETAIL: It is that of a population in Hive, and of a sample in PostgreSQL. The statement quotes a name as PostgreSQL does.
--> HINT: Choose with SET skep.dialect = postgres, or SET skep.dialect = hive.
--> AT: stddev("id") FROM picks
SELECT "tags"[1] FROM picks;
--> ERROR 42601: this means one thing to Hive and another to PostgreSQL
--> DETAIL: Arrays count from 0 in Hive, and from 1 in PostgreSQL. The statement quotes a name as PostgreSQL does.
--> HINT: Choose with SET skep.dialect = postgres, or SET skep.dialect = hive.
--> AT: "tags"[1] FROM picks
SELECT CAST("kilos" AS INT) FROM picks;
--> ERROR 42601: this means one thing to Hive and another to PostgreSQL
--> DETAIL: A cast to an integer drops the fraction in Hive, and rounds in PostgreSQL. The statement quotes a name as PostgreSQL does.
--> HINT: Choose with SET skep.dialect = postgres, or SET skep.dialect = hive.
--> AT: CAST("kilos" AS INT) FROM pick
SELECT concat('x', "note") FROM picks;
--> ERROR 42601: this means one thing to Hive and another to PostgreSQL
--> DETAIL: A NULL argument gives NULL in Hive, and is skipped in PostgreSQL. The statement quotes a name as PostgreSQL does.
--> HINT: Choose with SET skep.dialect = postgres, or SET skep.dialect = hive.
--> AT: concat('x', "note") FROM picks
SELECT "id" * 2, "kilos" / 2, id / 2.0 FROM picks;
--> 14 | 1.250000 | 3.500000
SELECT id / 2 FROM picks;
--> 3.5
CREATE VIEW halves AS SELECT id / 2 AS half FROM picks;
SELECT "half" FROM halves;
--> 3.5
SET skep.dialect = hive;
SELECT "id" / 2 FROM picks;
--> 3.5
SET skep.dialect = mysql;
--> ERROR 22023: invalid value "mysql" for skep.dialect
--> HINT: It takes one of hive, postgres.
-- A console's quoting becomes standard with the dialect.
RESET ALL;
SET skep.dialect = postgres;
SHOW standard_conforming_strings;
--> on
SELECT "id" / 2, log(100), id ^ 2, tags[1], CAST(kilos AS INT), concat('x', note), '\n' FROM picks;
--> 3 | 2 | 49 | a | 3 | x | \n
-- Hive's own functions and syntax still work.
SELECT nvl(note, 'none'), size(tags), tag FROM picks LATERAL VIEW explode(tags) t AS tag;
--> none | 2 | a
--> none | 2 | b
-- A view, a default and a check keep the dialect that they were written in.
CREATE VIEW whole_halves AS SELECT id / 2 AS "Half", $$it's \$$ AS text FROM picks;
CREATE TABLE even (n INT CHECK (n / 2 * 2 = n), third INT DEFAULT 2.5::int / 2) STORED AS PARQUET;
SELECT half FROM halves;
--> 3.5
-- @restart
SELECT * FROM whole_halves;
--> 3 | it's \
INSERT INTO even (n) VALUES (3);
--> ERROR 23514: a row for table "even" fails the check "even_n_check": (n / 2 * 2 = n)
INSERT INTO even (n) VALUES (4);
--> INSERT 0 1
SELECT * FROM even;
--> 4 | 1

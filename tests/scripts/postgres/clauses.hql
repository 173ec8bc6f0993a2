SET skep.dialect = postgres;
CREATE TABLE hives (id int, site text, frames int, parent int, honey numeric(6,2), seen timestamp, crops text);
INSERT INTO hives VALUES (1, 'orchard', 3, NULL, 12.50, '2024-01-31 08:00:00', 'apple,pear'), (2, 'orchard', 2, 1, 12.75, '2024-02-29 08:00:00', 'plum'),
  (3, 'heath', 0, 1, 13.25, '2024-03-01 09:30:00', NULL), (4, 'heath', NULL, 2, NULL, NULL, 'ling,gorse,ling'), (5, NULL, 2, 4, 20.00, '2024-03-31 08:00:00', 'clover');
--> INSERT 0 5

-- DISTINCT ON.
SELECT DISTINCT ON (site) site, id FROM hives ORDER BY site, honey DESC;
--> heath | 4
--> orchard | 2
--> NULL | 5
SELECT DISTINCT ON (1) upper(site) AS place, id FROM hives ORDER BY upper(site) DESC, id DESC;
--> NULL | 5
--> ORCHARD | 2
--> HEATH | 4
SELECT DISTINCT ON (frames, id > 3) id FROM hives ORDER BY id > 3, frames, id LIMIT 3;
--> 3
--> 2
--> 1
SELECT DISTINCT ON (count(*)) count(*), site FROM hives GROUP BY site ORDER BY count(*), site;
--> 1 | NULL
--> 2 | heath
SELECT count(*) FROM (SELECT DISTINCT ON (frames) * FROM hives) s;
--> 4
SELECT DISTINCT ON (site) id FROM hives ORDER BY id;
--> ERROR 42P10: ORDER BY must begin with the expressions of DISTINCT ON
--> AT: id

-- Limits.
SELECT id FROM hives ORDER BY id OFFSET 1 ROW FETCH NEXT ROW ONLY;
--> 2
SELECT id FROM hives ORDER BY id FETCH FIRST 2 ROWS ONLY OFFSET 2 ROWS;
--> 3
--> 4
SELECT id FROM hives ORDER BY id LIMIT ALL OFFSET 3;
--> 4
--> 5
SELECT id FROM hives ORDER BY id OFFSET NULL LIMIT NULL;
--> 1
--> 2
--> 3
--> 4
--> 5
SELECT id FROM hives ORDER BY id USING > LIMIT 1.5 OFFSET '1';
--> 4
--> 3
SELECT id FROM hives ORDER BY id LIMIT (SELECT max(frames) FROM hives) OFFSET (SELECT 1);
--> 2
--> 3
--> 4
SELECT frames FROM hives ORDER BY frames FETCH FIRST 2 ROWS WITH TIES;
--> 0
--> 2
--> 2
SELECT frames FROM hives ORDER BY frames OFFSET 1 FETCH FIRST ROW WITH TIES;
--> 2
--> 2
SELECT frames FROM hives ORDER BY frames FETCH FIRST 0 ROWS WITH TIES;
--> (no rows)
SELECT id FROM hives FETCH FIRST 2 ROWS WITH TIES;
--> ERROR 42601: WITH TIES needs an ORDER BY
--> AT: FETCH FIRST 2 ROWS WITH TIES
SELECT id FROM hives LIMIT -1;
--> ERROR 2201W: LIMIT must be a number that is not negative
--> AT: -1
SELECT id FROM hives OFFSET (SELECT -min(id) FROM hives);
--> ERROR 2201X: OFFSET must be a number that is not negative

-- Set operations.
SELECT 1 UNION SELECT 2 INTERSECT SELECT 3;
--> 1
SELECT id FROM hives EXCEPT SELECT frames FROM hives INTERSECT SELECT parent FROM hives ORDER BY 1;
--> 1
--> 3
--> 4
--> 5
-- @columns
SELECT id, seen FROM hives WHERE id = 1 UNION ALL SELECT '7', '2025-01-01' UNION ALL SELECT 2.5, NULL;
--> id numeric(11,1) | seen timestamp
--> 1.0 | 2024-01-31 08:00:00
--> 2.5 | NULL
--> 7.0 | 2025-01-01 00:00:00
SELECT id FROM hives UNION SELECT 'seven';
--> ERROR 22P02: invalid input syntax for type integer: "seven"
--> AT: UNION SELECT 'seven'
SELECT id FROM hives UNION SELECT site FROM hives;
--> ERROR 42804: the two sides' types integer and text cannot be matched
--> HINT: Cast them to one type.
--> AT: UNION SELECT site FROM hives
SELECT id FROM hives WHERE id IN (SELECT site FROM hives);
--> ERROR 42883: operator does not exist: integer = text
--> HINT: Cast one side to the type of the other.
--> AT: id IN (SELECT site FROM hives)
SELECT id FROM hives WHERE '2' = ANY (SELECT frames FROM hives) AND '13' < ALL (SELECT honey FROM hives WHERE id IN (3, 5)) AND id < 2;
--> 1

-- WITH. A query sees only those before it.
WITH early AS (SELECT count(*) AS n FROM hives), hives AS MATERIALIZED (SELECT 1 AS id) SELECT n, (SELECT count(*) FROM hives) FROM early;
--> 5 | 1
WITH c(a) AS NOT MATERIALIZED (SELECT id, site FROM hives) SELECT a, site FROM c WHERE a = 1;
--> 1 | orchard
WITH gone AS (DELETE FROM hives WHERE false RETURNING id) SELECT * FROM gone;
--> ERROR 0A000: changing a table inside WITH is not supported
--> HINT: Run the statements one after the other in a transaction.
--> AT: DELETE FROM hives WHERE false

-- Names.
-- @columns
SELECT count(*), max(id)::text, 1 + 1, 'a'::varchar(3), CASE WHEN true THEN 1 END, CASE WHEN true THEN 1 ELSE min(id) END, (SELECT 1 AS one), EXISTS (SELECT), DATE '2024-01-01', true FROM hives;
--> count int8 | max text | ?column? int4 | varchar varchar(3) | case int4 | min int4 | one int4 | exists bool | date date | ?column? bool
--> 5 | 5 | 2 | a | 1 | 1 | 1 | true | 2024-01-01 | true
-- @columns
SELECT trim(site), position('a' IN site), extract(year FROM seen)::int, site ~* 'a', (ARRAY[id])[1], seen AT TIME ZONE 'UTC', INTERVAL '1 day', coalesce(id, 0) FROM hives WHERE id = 1;
--> btrim text | position int4 | extract int4 | ?column? bool | array int4 | timezone timestamptz | interval interval | coalesce int4
--> orchard | 5 | 2024 | true | 1 | 2024-01-31 08:00:00+00 | 1 day | 1
SELECT "Total", total, TOTAL FROM (SELECT sum(id) AS "Total", count(*) AS total FROM hives) s;
--> 15 | 5 | 5
SELECT id AS "A", -id AS a FROM hives ORDER BY a LIMIT 2;
--> 5 | -5
--> 4 | -4
SELECT -id AS id FROM hives ORDER BY id LIMIT 2;
--> -5
--> -4
SELECT -id AS id FROM hives ORDER BY id + 0 LIMIT 2;
--> -1
--> -2
SELECT frames % 2 AS frames, count(*) FROM hives GROUP BY frames;
--> 0 | 1
--> 0 | 2
--> 1 | 1
--> NULL | 1
SELECT upper(site), count(*) FROM hives GROUP BY upper ORDER BY count, upper;
--> NULL | 1
--> HEATH | 2
--> ORCHARD | 2
SELECT 'one' FROM hives HAVING true;
--> one

-- Hive's settings change no meaning.
SET hive.default.nulls.last = false;
SET hive.groupby.position.alias = false;
SET hive.orderby.position.alias = false;
SELECT frames, count(*), rank() OVER (ORDER BY frames DESC) FROM hives GROUP BY 1 ORDER BY 1;
--> 0 | 1 | 4
--> 2 | 2 | 3
--> 3 | 1 | 2
--> NULL | 1 | 1
SELECT id FROM hives ORDER BY (frames, id) DESC;
--> 4
--> 1
--> 5
--> 2
--> 3
-- @unsorted
SELECT id FROM (SELECT id FROM hives ORDER BY honey DESC) s;
--> 4
--> 5
--> 3
--> 2
--> 1
-- So many rows are worked on by several threads.
WITH sorted AS (SELECT n FROM generate_series(1, 1100000) n WHERE n % 20 = 0 ORDER BY n DESC)
  SELECT (SELECT md5(string_agg(n::text, ',')) FROM sorted) = (SELECT md5(string_agg(n::text, ',' ORDER BY n DESC)) FROM sorted);
--> true

-- Grouping sets.
-- @columns
SELECT site, frames, grouping(site, frames), count(*) FROM hives WHERE id < 4 GROUP BY site, ROLLUP (frames);
--> site text | frames int4 | grouping int4 | count int8
--> heath | 0 | 0 | 1
--> heath | NULL | 1 | 1
--> orchard | 2 | 0 | 1
--> orchard | 3 | 0 | 1
--> orchard | NULL | 1 | 2
SELECT site, frames, parent, count(*) FROM hives WHERE id < 3 GROUP BY ROLLUP (site, (frames, parent));
--> NULL | NULL | NULL | 2
--> orchard | 2 | 1 | 1
--> orchard | 3 | NULL | 1
--> orchard | NULL | NULL | 2
SELECT site, frames, count(*) FROM hives WHERE id < 3 GROUP BY GROUPING SETS (CUBE (site), GROUPING SETS (frames, ()));
--> NULL | 2 | 1
--> NULL | 3 | 1
--> NULL | NULL | 2
--> NULL | NULL | 2
--> orchard | NULL | 2
SELECT site, count(*) FROM hives WHERE id < 3 GROUP BY DISTINCT ROLLUP (site), ROLLUP (site);
--> NULL | 2
--> orchard | 2
SELECT site, count(*) FROM hives WHERE id < 3 GROUP BY ALL ROLLUP (1), ROLLUP (site);
--> NULL | 2
--> orchard | 2
--> orchard | 2
--> orchard | 2
SELECT count(*) FROM hives WHERE false GROUP BY GROUPING SETS ((), (), site);
--> 0
--> 0
SELECT count(*) FROM hives GROUP BY ();
--> 5
SELECT count(*) FROM hives GROUP BY CUBE (id, id, id, id, id, id, id), CUBE (id, id, id, id, id, id, id);
--> ERROR 54000: a GROUP BY takes at most 4096 grouping sets
--> AT: SELECT count(*) FROM hives GRO
-- A constant is no key: it is more likely a name in the wrong quotes.
SELECT 1 AS name ORDER BY 'name';
--> ERROR 42601: a constant that is not an integer cannot be a key
--> HINT: Write a column's name or its position.
--> AT: 'name'
SELECT count(*) GROUP BY true;
--> ERROR 42601: a constant that is not an integer cannot be a key
--> HINT: Write a column's name or its position.
--> AT: true

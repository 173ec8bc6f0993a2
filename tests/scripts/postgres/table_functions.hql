SET skep.dialect = postgres;
CREATE TABLE hives (id int, site text, frames int, parent int, honey numeric(6,2), seen timestamp, crops text);
INSERT INTO hives VALUES (1, 'orchard', 3, NULL, 12.50, '2024-01-31 08:00:00', 'apple,pear'), (2, 'orchard', 2, 1, 12.75, '2024-02-29 08:00:00', 'plum'),
  (3, 'heath', 0, 1, 13.25, '2024-03-01 09:30:00', NULL), (4, 'heath', NULL, 2, NULL, NULL, 'ling,gorse,ling'), (5, NULL, 2, 4, 20.00, '2024-03-31 08:00:00', 'clover');
--> INSERT 0 5

-- Series.
-- @columns
SELECT * FROM generate_series(1, 3);
--> generate_series int4
--> 1
--> 2
--> 3
-- @columns
SELECT n, n.n FROM generate_series(10::bigint, 1, -4) n;
--> n int8 | n int8
--> 10 | 10
--> 2 | 2
--> 6 | 6
SELECT * FROM generate_series(0.5, 1.6, 0.25) AS s(x);
--> 0.50
--> 0.75
--> 1.00
--> 1.25
--> 1.50
SELECT count(*) FROM generate_series(3, 1);
--> 0
SELECT count(*) FROM generate_series(1, NULL);
--> 0
SELECT * FROM generate_series(2147483646, 2147483647);
--> 2147483646
--> 2147483647
SELECT * FROM generate_series(9223372036854775805, 9223372036854775807, 2);
--> 9223372036854775805
--> 9223372036854775807
SELECT count(*), sum(n), max(place) FROM generate_series(1, 100000, 3) WITH ORDINALITY s(n, place);
--> 33334 | 1666716667 | 33334
SELECT * FROM generate_series(1, 100000000000) LIMIT 2;
--> 1
--> 2
-- Each value is a step after the one before it, so the 31st does not come back.
-- @columns
SELECT * FROM generate_series(TIMESTAMP '2024-01-31', '2024-04-30', '1 month') m;
--> m timestamp
--> 2024-01-31 00:00:00
--> 2024-02-29 00:00:00
--> 2024-03-29 00:00:00
--> 2024-04-29 00:00:00
-- @columns
SELECT * FROM generate_series(DATE '2024-01-03', DATE '2024-01-01', INTERVAL '-1 day') d;
--> d timestamptz
--> 2024-01-01 00:00:00+00
--> 2024-01-02 00:00:00+00
--> 2024-01-03 00:00:00+00
SET TIME ZONE 'Europe/Oslo';
SELECT * FROM generate_series(TIMESTAMPTZ '2024-03-30 12:00:00', TIMESTAMPTZ '2024-04-01 12:00:00', '1 day') d;
--> 2024-03-30 12:00:00+01
--> 2024-03-31 12:00:00+02
--> 2024-04-01 12:00:00+02
SET TIME ZONE 'UTC';
SELECT * FROM generate_series(1, 3, 0);
--> ERROR 22023: step size cannot equal zero
SELECT * FROM generate_series(DATE '2024-01-01', DATE '2024-01-03');
--> ERROR 42883: function generate_series(date, date) does not exist
--> HINT: A series of times needs a step, such as INTERVAL '1 day'.
--> AT: generate_series(DATE '2024-01-
SELECT * FROM generate_series(1, 2.5::float8);
--> ERROR 42883: function generate_series(integer, double precision) does not exist
--> HINT: It takes integers, numerics, or two times and an interval.
--> AT: generate_series(1, 2.5::float8
SELECT * FROM generate_series(1, 'many');
--> ERROR 22P02: invalid input syntax for type integer: "many"
--> AT: generate_series(1, 'many')

-- Functions beside tables see the sources before them.
SELECT id, n FROM hives, generate_series(1, frames) n;
--> 1 | 1
--> 1 | 2
--> 1 | 3
--> 2 | 1
--> 2 | 2
--> 5 | 1
--> 5 | 2
SELECT id, n, place FROM hives LEFT JOIN generate_series(2, frames) WITH ORDINALITY s(n, place) ON true;
--> 1 | 2 | 1
--> 1 | 3 | 2
--> 2 | 2 | 1
--> 3 | NULL | NULL
--> 4 | NULL | NULL
--> 5 | 2 | 1
SELECT id, n FROM hives LEFT JOIN generate_series(1, frames) n ON n > id;
--> 1 | 2
--> 1 | 3
--> 2 | NULL
--> 3 | NULL
--> 4 | NULL
--> 5 | NULL
SELECT id, n FROM hives JOIN LATERAL generate_series(1, frames) n ON n = id;
--> 1 | 1
--> 2 | 2
SELECT a.id, n, b.site FROM hives a, generate_series(1, a.frames) n JOIN hives b ON b.id = n + 2;
--> 1 | 1 | heath
--> 1 | 2 | heath
--> 1 | 3 | NULL
--> 2 | 1 | heath
--> 2 | 2 | heath
--> 5 | 1 | heath
--> 5 | 2 | heath
SELECT id, crop, ordinality FROM hives CROSS JOIN unnest(string_to_array(crops, ',')) WITH ORDINALITY AS crop WHERE id > 2;
--> 4 | gorse | 2
--> 4 | ling | 1
--> 4 | ling | 3
--> 5 | clover | 1
SELECT id, (SELECT sum(n) FROM generate_series(1, frames) n) FROM hives;
--> 1 | 6
--> 2 | 3
--> 3 | NULL
--> 4 | NULL
--> 5 | 3
SELECT id FROM hives WHERE EXISTS (SELECT FROM unnest(string_to_array(crops, ',')) crop WHERE crop LIKE 'p%');
--> 1
--> 2
SELECT count(*), sum(b), sum(place) FROM generate_series(1, 3) a, generate_series(1, a * 4096) WITH ORDINALITY s(b, place);
--> 24576 | 117452800 | 117452800
SELECT n, id FROM generate_series(4, 6) n FULL JOIN hives ON id = n;
--> 4 | 4
--> 5 | 5
--> 6 | NULL
--> NULL | 1
--> NULL | 2
--> NULL | 3
SELECT * FROM hives RIGHT JOIN generate_series(1, frames) n ON true;
--> ERROR 42703: column "frames" does not exist
--> AT: frames) n ON true

-- Several functions side by side.
-- @columns
SELECT * FROM unnest(ARRAY[1, NULL, 3], ARRAY['a', 'b']) WITH ORDINALITY;
--> unnest int4 | unnest text | ordinality int8
--> 1 | a | 1
--> 3 | NULL | 3
--> NULL | b | 2
SELECT * FROM ROWS FROM (generate_series(1, 3), unnest(ARRAY['x']), upper('y')) AS t(a, b, c);
--> 1 | x | Y
--> 2 | NULL | NULL
--> 3 | NULL | NULL
SELECT * FROM unnest(ARRAY[ARRAY[1, 2], ARRAY[3, 4]]);
--> 1
--> 2
--> 3
--> 4
SELECT * FROM generate_subscripts(ARRAY[ARRAY[1, 2, 3], ARRAY[4, 5, 6]], 2, true) WITH ORDINALITY;
--> 1 | 3
--> 2 | 2
--> 3 | 1
SELECT count(*) FROM generate_subscripts(ARRAY[1, 2], 2);
--> 0
SELECT * FROM unnest(7);
--> ERROR 42883: function unnest(integer) does not exist
--> HINT: It takes an array.
--> AT: unnest(7)
SELECT * FROM generate_series(1, 2) s(a, b);
--> ERROR 42P10: 2 names are given for 1 columns
--> AT: b)
SELECT * FROM generate_series(1, 2) s(a int);
--> ERROR 0A000: declaring the types of a function's columns is not supported
--> HINT: Name the columns here, and cast them in the select list.
--> AT: (a int)

-- A scalar function gives one row.
-- @columns
SELECT * FROM upper('wax'), lower('COMB') AS comb, coalesce(NULL, 4) WITH ORDINALITY AS c(n);
--> upper text | comb text | n int4 | ordinality int8
--> WAX | comb | 4 | 1
SELECT id, size FROM hives, length(site) size;
--> 1 | 7
--> 2 | 7
--> 3 | 5
--> 4 | 5
--> 5 | NULL
SELECT * FROM hives, sum(id);
--> ERROR 42803: the aggregate function sum cannot be used here
--> HINT: Aggregates belong in the select list, HAVING and ORDER BY, and not inside each other.
--> AT: sum(id)

-- In the select list.
-- @columns
SELECT id, generate_series(1, frames) FROM hives;
--> id int4 | generate_series int4
--> 1 | 1
--> 1 | 2
--> 1 | 3
--> 2 | 1
--> 2 | 2
--> 5 | 1
--> 5 | 2
SELECT 10 * generate_series(1, 3) + 1, unnest(ARRAY['a', 'b']);
--> 11 | a
--> 21 | b
--> 31 | NULL
SELECT generate_series(1, generate_series(1, 3));
--> 1
--> 1
--> 1
--> 2
--> 2
--> 3
SELECT id, generate_series(1, frames) AS n FROM hives ORDER BY n DESC, id LIMIT 3;
--> 1 | 3
--> 1 | 2
--> 2 | 2
SELECT DISTINCT unnest(string_to_array(crops, ',')) FROM hives ORDER BY unnest(string_to_array(crops, ','));
--> apple
--> clover
--> gorse
--> ling
--> pear
--> plum
SELECT upper(unnest(string_to_array(crops, ','))) AS crop, count(*) FROM hives GROUP BY crop;
--> APPLE | 1
--> CLOVER | 1
--> GORSE | 1
--> LING | 2
--> PEAR | 1
--> PLUM | 1
SELECT site, generate_series(1, count(*)) FROM hives GROUP BY site;
--> NULL | 1
--> heath | 1
--> heath | 2
--> orchard | 1
--> orchard | 2
SELECT id, row_number() OVER (ORDER BY id), generate_series(1, 2) FROM hives WHERE id < 3;
--> 1 | 1 | 1
--> 1 | 1 | 2
--> 2 | 2 | 1
--> 2 | 2 | 2
SELECT id FROM hives WHERE id IN (SELECT generate_series(1, frames));
--> 1
--> 2
SELECT id FROM hives WHERE generate_series(1, 2) = id;
--> ERROR 0A000: the set-returning function generate_series in this place is not supported
--> HINT: It belongs in FROM, the select list, GROUP BY or ORDER BY, and not inside an aggregate.
--> AT: generate_series(1, 2) = id
SELECT sum(generate_series(1, 2));
--> ERROR 0A000: the set-returning function generate_series in this place is not supported
--> HINT: It belongs in FROM, the select list, GROUP BY or ORDER BY, and not inside an aggregate.
--> AT: generate_series(1, 2))
SELECT CASE WHEN id > 1 THEN generate_series(1, 2) END FROM hives;
--> ERROR 0A000: a set-returning function inside CASE or coalesce is not supported
--> HINT: Move the function into the FROM clause.
--> AT: CASE WHEN id > 1 THEN generate

-- A function of several columns gives a struct there.
SELECT (json_each_text('{"a": 1, "b": 2}')).key, (json_each_text('{"a": 1, "b": 2}')).value;
--> a | 1
--> b | 2
-- @columns
SELECT id, (json_each_text(json_build_object('site', site, 'frames', frames))).* FROM hives WHERE id = 1;
--> id int4 | key text | value text
--> 1 | frames | 3
--> 1 | site | orchard
SELECT e, value, e.value FROM json_array_elements_text('["x"]') e;
--> x | x | x

-- A long series can be stopped.
SET statement_timeout = 200;
SELECT count(*) FROM generate_series(1, 100000000000);
--> ERROR 57014: canceling statement due to statement timeout

SET skep.dialect = postgres;
CREATE TABLE hives (id int, site text, frames int, parent int, honey numeric(6,2), seen timestamp, crops text);
INSERT INTO hives VALUES (1, 'orchard', 3, NULL, 12.50, '2024-01-31 08:00:00', 'apple,pear'), (2, 'orchard', 2, 1, 12.75, '2024-02-29 08:00:00', 'plum'),
  (3, 'heath', 0, 1, 13.25, '2024-03-01 09:30:00', NULL), (4, 'heath', NULL, 2, NULL, NULL, 'ling,gorse,ling'), (5, NULL, 2, 4, 20.00, '2024-03-31 08:00:00', 'clover');
--> INSERT 0 5

-- @columns
SELECT id, row_number() OVER w, rank() OVER (ORDER BY frames), dense_rank() OVER (ORDER BY frames), ntile(2) OVER w FROM hives WINDOW w AS (ORDER BY id);
--> id int4 | row_number int8 | rank int8 | dense_rank int8 | ntile int4
--> 1 | 1 | 4 | 3 | 1
--> 2 | 2 | 2 | 2 | 1
--> 3 | 3 | 1 | 1 | 1
--> 4 | 4 | 5 | 4 | 2
--> 5 | 5 | 2 | 2 | 2
SELECT id, nth_value(site, 3) OVER (ORDER BY id), nth_value(id, 2) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND 2 FOLLOWING) FROM hives;
--> 1 | NULL | 2
--> 2 | NULL | 3
--> 3 | heath | 4
--> 4 | heath | 5
--> 5 | heath | NULL
SELECT id, lag(id, -1) OVER w, lead(id, -2, '0') OVER w, lag(id, 1, 0.5) OVER w FROM hives WINDOW w AS (ORDER BY id);
--> 1 | 2 | 0 | 0.5
--> 2 | 3 | 0 | 1.0
--> 3 | 4 | 1 | 2.0
--> 4 | 5 | 2 | 3.0
--> 5 | NULL | 3 | 4.0
SELECT nth_value(id, 0) OVER () FROM hives;
--> ERROR 22016: nth_value counts from 1
--> AT: nth_value(id, 0) OVER () FROM
SELECT id, lag(id, NULL, 0) OVER (ORDER BY id) FROM hives WHERE id < 3;
--> 1 | NULL
--> 2 | NULL
SELECT lag(id, frames) OVER (ORDER BY id) FROM hives WHERE id < 3;
--> ERROR 0A000: a distance of lag that is not a constant is not supported
--> AT: lag(id, frames) OVER (ORDER BY
-- FILTER leaves a row out, also where a NULL would count.
SELECT id, array_agg(frames) FILTER (WHERE id > 2) OVER w, count(*) FILTER (WHERE frames = 2) OVER w, sum(6 / frames) FILTER (WHERE frames > 0) OVER w FROM hives WINDOW w AS (ORDER BY id);
--> 1 | NULL | 0 | 2
--> 2 | NULL | 1 | 5
--> 3 | {0} | 1 | 5
--> 4 | {0,NULL} | 1 | 5
--> 5 | {0,NULL,2} | 2 | 8

-- Distances.
SELECT id, count(*) OVER (ORDER BY seen RANGE INTERVAL '1 month' PRECEDING), count(*) OVER (ORDER BY seen DESC RANGE BETWEEN '26 hours' PRECEDING AND '1 mon' FOLLOWING) FROM hives;
--> 1 | 1 | 1
--> 2 | 2 | 3
--> 3 | 2 | 2
--> 4 | 1 | 1
--> 5 | 3 | 3
SELECT id, sum(id) OVER (ORDER BY seen::date RANGE BETWEEN INTERVAL '1 day' PRECEDING AND INTERVAL '30 days' FOLLOWING) FROM hives;
--> 1 | 6
--> 2 | 5
--> 3 | 10
--> 4 | 4
--> 5 | 5
SELECT id, count(*) OVER (ORDER BY honey RANGE BETWEEN 0.25 PRECEDING AND 0.499 FOLLOWING), count(*) OVER (ORDER BY honey::float8 RANGE 0.5 PRECEDING) FROM hives;
--> 1 | 2 | 1
--> 2 | 2 | 2
--> 3 | 1 | 2
--> 4 | 1 | 1
--> 5 | 1 | 1
SELECT id, sum(id) OVER (ORDER BY id ROWS BETWEEN 1 + 1 PRECEDING AND 1 PRECEDING), count(*) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 2 PRECEDING EXCLUDE NO OTHERS) FROM hives;
--> 1 | NULL | 0
--> 2 | 1 | 0
--> 3 | 3 | 0
--> 4 | 5 | 0
--> 5 | 7 | 0
SELECT id, sum(id) OVER (ORDER BY frames GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW), sum(id) OVER (PARTITION BY id > 1 ORDER BY site DESC, frames GROUPS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM hives;
--> 1 | 8 | NULL
--> 2 | 10 | 7
--> 3 | 3 | 4
--> 4 | 5 | NULL
--> 5 | 10 | 5
-- The day on which the clocks go forward has 23 hours.
SET TIME ZONE 'Europe/Oslo';
SELECT n, count(*) OVER (ORDER BY at RANGE '1 day' PRECEDING), count(*) OVER (ORDER BY at RANGE '24 hours' PRECEDING)
  FROM (VALUES (1, TIMESTAMPTZ '2024-03-30 11:30:00'), (2, TIMESTAMPTZ '2024-03-31 12:00:00')) v(n, at);
--> 1 | 1 | 1
--> 2 | 1 | 2
SET TIME ZONE 'UTC';

SELECT count(*) OVER (ORDER BY id ROWS -1 PRECEDING) FROM hives;
--> ERROR 22013: a frame's distance cannot be negative
--> AT: -1 PRECEDING) FROM hives
SELECT count(*) OVER (ORDER BY id ROWS NULL PRECEDING) FROM hives;
--> ERROR 22004: a frame's distance cannot be NULL
--> AT: NULL PRECEDING) FROM hives
SELECT count(*) OVER (ORDER BY id RANGE INTERVAL '1 day' PRECEDING) FROM hives;
--> ERROR 0A000: an interval as a distance from int is not supported
--> AT: INTERVAL '1 day' PRECEDING) FR
SELECT count(*) OVER (ORDER BY site RANGE 1 PRECEDING) FROM hives;
--> ERROR 0A000: a RANGE frame with a distance over a key of type string is not supported
--> AT: count(*) OVER (ORDER BY site R
SELECT count(*) OVER (RANGE 1 PRECEDING) FROM hives;
--> ERROR 42P20: a RANGE frame with a distance needs exactly one sort key
--> AT: count(*) OVER (RANGE 1 PRECEDI
SELECT count(*) OVER (GROUPS 1 PRECEDING) FROM hives;
--> ERROR 42P20: a GROUPS frame needs an ORDER BY
--> AT: count(*) OVER (GROUPS 1 PRECED
SELECT count(*) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND 1 PRECEDING) FROM hives;
--> ERROR 42P20: a window frame cannot start after its end
--> AT: count(*) OVER (ORDER BY id ROW
SELECT count(*) OVER (ORDER BY id ROWS 1 PRECEDING EXCLUDE CURRENT ROW) FROM hives;
--> ERROR 0A000: EXCLUDE in a window frame is not supported
--> HINT: Aggregate the rows before and the rows after in two frames.
--> AT: EXCLUDE CURRENT ROW) FROM hive

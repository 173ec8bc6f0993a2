-- Dates, times and intervals, around the end of summer time.
SET skep.dialect = postgres;
SET TIME ZONE 'Europe/Oslo';
CREATE TABLE e (d DATE, t TIMESTAMP, z TIMESTAMPTZ, c TIME) STORED AS PARQUET;
INSERT INTO e VALUES ('Jan 31, 2024', '2024-03-01 23:59:59.5', '2024-10-26 12:00+02', '8:15 pm');
--> INSERT 0 1
-- @columns
SELECT d + 1, d - DATE '2024-01-01', d + INTERVAL '1 month 1 day', t - d, d + c, c + INTERVAL '5 hours' FROM e;
--> ?column? date | ?column? int4 | ?column? timestamp | ?column? interval | ?column? timestamp | ?column? time
--> 2024-02-01 | 30 | 2024-03-01 00:00:00 | 30 days 23:59:59.5 | 2024-01-31 20:15:00 | 01:15:00
SELECT z + INTERVAL '1 day', z + INTERVAL '24 hours', z AT TIME ZONE 'UTC+3', TIMESTAMPTZ '2024-10-27 02:30' FROM e;
--> 2024-10-27 12:00:00+01 | 2024-10-27 11:00:00+01 | 2024-10-26 07:00:00 | 2024-10-27 02:30:00+01
SELECT INTERVAL '1.75 months', INTERVAL '-1 day 2:03', INTERVAL 'P1Y2M3DT4H', INTERVAL '1 month' / 7, INTERVAL '90' MINUTE;
--> 1 mon 22 days 12:00:00 | -1 days +02:03:00 | 1 year 2 mons 3 days 04:00:00 | 4 days 06:51:25.6896 | 01:30:00
SELECT INTERVAL '1 day' = INTERVAL '24 hours', INTERVAL '1 month' > '29 days', justify_interval('100 days 25 hours');
--> true | true | 3 mons 11 days 01:00:00
SELECT sum(t - d), avg(t - d), max(age(t, d)), percentile_cont(0.5) WITHIN GROUP (ORDER BY t - d) FROM e;
--> 30 days 23:59:59.5 | 30 days 23:59:59.5 | 1 mon 1 day 23:59:59.5 | 30 days 23:59:59.5
-- @columns
SELECT extract(second FROM t), extract(epoch FROM z), date_part('isodow', d), date_trunc('week', d), t::timestamp(0) FROM e;
--> extract numeric(20,6) | extract numeric(20,6) | date_part float8 | date_trunc timestamptz | t timestamp
--> 59.500000 | 1729936800.000000 | 3 | 2024-01-29 00:00:00+01 | 2024-03-02 00:00:00
SELECT to_char(z, 'FMDay, FMDDth Mon YYYY HH12:MI am TZ'), to_char(t - d, 'DD HH24:MI'), to_timestamp('5.3.24 7 PM', 'DD.MM.YY HH PM') FROM e;
--> Saturday, 26th Oct 2024 12:00 pm CEST | 30 23:59 | 2024-03-05 19:00:00+01
SELECT '2024-02-30'::date;
--> ERROR 22008: date/time field value out of range: "2024-02-30"
--> AT: '2024-02-30'::date
SELECT 'soon'::timestamp;
--> ERROR 22007: invalid input syntax for type timestamp without time zone: "soon"
--> AT: 'soon'::timestamp
SELECT 'infinity'::date;
--> ERROR 0A000: the date "infinity" is not supported
--> AT: 'infinity'::date
SELECT INTERVAL '1 fortnight';
--> ERROR 22007: invalid input syntax for type interval: "1 fortnight"
--> HINT: Write it like '1 month 2 days 03:00:00'.
--> AT: INTERVAL '1 fortnight'
SELECT to_date('2024-13-01', 'YYYY-MM-DD');
--> ERROR 22008: date/time field value out of range: "2024-13-01"
SELECT extract(hour FROM d) FROM e;
--> ERROR 0A000: the unit "hour" for type date is not supported
--> AT: extract(hour FROM d) FROM e
SELECT date_trunc('moment', t) FROM e;
--> ERROR 22023: unit "moment" not recognized
--> AT: date_trunc('moment', t) FROM e
SELECT t AT TIME ZONE 'Mars/Olympus' FROM e;
--> ERROR 22023: time zone "Mars/Olympus" is not known
--> AT: t AT TIME ZONE 'Mars/Olympus'
SELECT d + d FROM e;
--> ERROR 42883: operator does not exist: date + date
--> HINT: Cast one side to the type of the other.
--> AT: d + d FROM e
SELECT INTERVAL '200000 years' * 100;
--> ERROR 22008: interval out of range
CREATE TABLE rounded (t TIMESTAMP(0));
--> ERROR 0A000: a column whose seconds are rounded is not supported
--> HINT: Leave the precision out.
--> AT: TIMESTAMP(0))
SELECT (d, d + 1) OVERLAPS (d + 1, d + 2), (d, d) OVERLAPS (d, d + 1), (d + 5, NULL) OVERLAPS (d, d + 1) FROM e;
--> false | true | NULL
-- Intervals of one length are one key, and a group shows a spelling that it has.
CREATE VIEW spans AS SELECT * FROM (VALUES (1, INTERVAL '1 day'), (2, '24 hours'), (3, '1 month'), (4, '45 days'), (5, NULL)) v(n, s);
SELECT s, count(*) FROM spans GROUP BY s ORDER BY s;
--> 24:00:00 | 2
--> 1 mon | 1
--> 45 days | 1
--> NULL | 1
SELECT s, sum(n), grouping(s) FROM spans GROUP BY ROLLUP (s) ORDER BY 3, 1;
--> 24:00:00 | 3 | 0
--> 1 mon | 3 | 0
--> 45 days | 4 | 0
--> NULL | 5 | 0
--> NULL | 15 | 1
SELECT DISTINCT s FROM spans ORDER BY s DESC;
--> NULL
--> 45 days
--> 1 mon
--> 24:00:00
SELECT count(*) FROM (SELECT INTERVAL '1 day' UNION SELECT INTERVAL '24 hours') u;
--> 1
SELECT s FROM spans INTERSECT SELECT INTERVAL '30 days';
--> 1 mon
SELECT n, count(*) OVER (PARTITION BY s), rank() OVER (ORDER BY s) FROM spans ORDER BY s, n;
--> 1 | 2 | 1
--> 2 | 2 | 1
--> 3 | 1 | 3
--> 4 | 1 | 4
--> 5 | 1 | 5
SELECT count(DISTINCT s), array_agg(n ORDER BY s, n) FROM spans;
--> 3 | {1,2,3,4,5}
SELECT sum(DISTINCT s) FROM spans;
--> ERROR 0A000: sum of DISTINCT intervals is not supported
--> HINT: Select them with DISTINCT in a subquery.
--> AT: sum(DISTINCT s) FROM spans
SELECT extract(epoch FROM '1970-01-02Z'::timestamptz)::int;
--> 86400

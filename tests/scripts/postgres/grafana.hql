-- The forms of query that Grafana's PostgreSQL data source writes: its macros once expanded, and its query builders'.
SET skep.dialect = postgres;
SET standard_conforming_strings = on;
CREATE TABLE scales (at timestamptz, local timestamp, epoch bigint, nanos bigint, hive text, kilos float8, visits int, note text);
INSERT INTO scales VALUES
  ('2024-06-01 10:00:10+00', '2024-06-01 10:00:10', 1717236010, 1717236010000000000, 'east', 41.5, 100, NULL),
  ('2024-06-01 10:04:59.5+00', '2024-06-01 10:04:59.5', 1717236299, 1717236299500000000, 'east', 42.5, 160, 'fed'),
  ('2024-06-01 10:05:10+00', '2024-06-01 10:05:10', 1717236310, 1717236310000000000, 'east', 43, 20, NULL),
  ('2024-06-01 10:01:00+00', '2024-06-01 10:01:00', 1717236060, 1717236060000000000, 'west''s', 38.25, 7, 'swarmed'),
  ('2024-06-01 10:16:00+00', '2024-06-01 10:16:00', 1717236960, 1717236960000000000, 'west''s', NULL, 97, NULL);
--> INSERT 0 5

-- $__time, $__timeEpoch, $__timeFilter, $__timeFrom and $__timeTo.
-- @columns
SELECT at AS "time", kilos FROM scales WHERE at BETWEEN '2024-06-01T10:00:30Z' AND '2024-06-01T10:04:59.512Z' ORDER BY 1;
--> time timestamptz | kilos float8
--> 2024-06-01 10:01:00+00 | 38.25
--> 2024-06-01 10:04:59.5+00 | 42.5
SELECT extract(epoch from local) as "time", kilos FROM scales WHERE local BETWEEN '2024-06-01T10:00:30.123456789Z' AND '2024-06-01T10:05:00Z' ORDER BY time;
--> 1717236060.000000 | 38.25
--> 1717236299.500000 | 42.5
SELECT count(*) FROM scales WHERE at > '2024-06-01T10:05:00Z'::timestamptz - interval '1m' AND local::date <= '2024-06-01T23:00:00Z';
--> 3
-- $__timeGroup and $__timeGroupAlias. The longest and shortest steps are written as Go prints a float.
SELECT floor(extract(epoch from at)/300)*300 AS "time", hive AS metric, avg(kilos) AS "kilos" FROM scales GROUP BY 1, 2 ORDER BY 1, 2;
--> 1717236000 | east | 42
--> 1717236000 | west's | 38.25
--> 1717236300 | east | 43
--> 1717236900 | west's | NULL
SELECT floor(extract(epoch from at)/2.592e+06)*2.592e+06 AS "time", count(*) FROM scales GROUP BY time ORDER BY time;
--> 1715904000 | 5
SELECT floor(extract(epoch from local)/0.2)*0.2 AS "time", max(visits) FROM scales WHERE visits > 99 GROUP BY floor(extract(epoch from local)/0.2)*0.2 ORDER BY 1;
--> 1717236010.0 | 100
--> 1717236299.4 | 160
-- $__unixEpochFilter, $__unixEpochNanoFilter and $__unixEpochGroup.
SELECT floor((epoch)/300)*300 AS "time", sum(visits) FROM scales WHERE epoch >= 1717236000 AND epoch <= 1717236400 GROUP BY 1 ORDER BY 1;
--> 1717236000 | 267
--> 1717236300 | 20
SELECT nanos AS "time", visits FROM scales WHERE nanos >= 1717236299000000000 AND nanos <= 1717236310000000000 ORDER BY 1;
--> 1717236299500000000 | 160
--> 1717236310000000000 | 20

-- The builder.
SELECT hive, COUNT(*), AVG(kilos) AS "Mean weight", MIN(kilos), MAX(at), SUM(visits), ROUND(STDDEV(visits), 2), ROUND(VARIANCE(visits), 2) FROM scales GROUP BY hive ORDER BY hive DESC LIMIT 50;
--> west's | 2 | 38.25 | 38.25 | 2024-06-01 10:16:00+00 | 104 | 63.64 | 4050
--> east | 3 | 42.333333333333336 | 41.5 | 2024-06-01 10:05:10+00 | 280 | 70.24 | 4933.33
SELECT visits FROM scales WHERE (hive IN ('east', 'west''s') AND (note LIKE '%arm%' OR note IS NULL) AND NOT (visits BETWEEN 90 AND 99) AND hive NOT LIKE 'n%' AND COALESCE(note, '') <> 'fed') ORDER BY visits ASC LIMIT 50;
--> 7
--> 20
--> 100
SELECT * FROM scales LIMIT 0;
--> (no rows)
-- The older builder's increase, rate, running total, moving mean and percentiles.
SELECT at AS "time", hive AS metric, visits - lag(visits) OVER (PARTITION BY hive ORDER BY at) AS "change",
  (CASE WHEN visits >= lag(visits) OVER (PARTITION BY hive ORDER BY at) THEN visits - lag(visits) OVER (PARTITION BY hive ORDER BY at)
    WHEN lag(visits) OVER (PARTITION BY hive ORDER BY at) IS NULL THEN NULL ELSE visits END) AS "increase" FROM scales ORDER BY 1, 2;
--> 2024-06-01 10:00:10+00 | east | NULL | NULL
--> 2024-06-01 10:01:00+00 | west's | NULL | NULL
--> 2024-06-01 10:04:59.5+00 | east | 60 | 60
--> 2024-06-01 10:05:10+00 | east | -140 | 20
--> 2024-06-01 10:16:00+00 | west's | 90 | 90
SELECT floor(extract(epoch from at)/300)*300 AS "time", round((CASE WHEN max(visits) >= lag(max(visits)) OVER (ORDER BY floor(extract(epoch from at)/300)*300)
    THEN max(visits) - lag(max(visits)) OVER (ORDER BY floor(extract(epoch from at)/300)*300) ELSE max(visits) END)
    /extract(epoch from min(at) - lag(min(at)) OVER (ORDER BY floor(extract(epoch from at)/300)*300)), 4) AS "rate" FROM scales GROUP BY 1 ORDER BY 1;
--> 1717236000 | NULL
--> 1717236300 | 0.0667
--> 1717236900 | 0.1185
SELECT at AS "time", sum(visits) OVER (ORDER BY at), avg(kilos) OVER (PARTITION BY hive ORDER BY at ROWS 1 PRECEDING) FROM scales ORDER BY 1;
--> 2024-06-01 10:00:10+00 | 100 | 41.5
--> 2024-06-01 10:01:00+00 | 107 | 38.25
--> 2024-06-01 10:04:59.5+00 | 267 | 42
--> 2024-06-01 10:05:10+00 | 287 | 42.75
--> 2024-06-01 10:16:00+00 | 384 | 38.25
SELECT hive, percentile_cont(0.5) WITHIN GROUP (ORDER BY kilos), percentile_disc(0.95) WITHIN GROUP (ORDER BY visits) FROM scales GROUP BY 1;
--> east | 42.5 | 160
--> west's | 38.25 | 97

-- Variables and annotations.
SELECT DISTINCT hive AS __text, upper(hive) AS __value FROM scales WHERE hive LIKE 'we%' OR hive ~ '^(east|north)$' ORDER BY 1;
--> east | EAST
--> west's | WEST'S
SELECT extract(epoch from at) AS time, extract(epoch from at + '90s') AS timeend, note as text, concat_ws(', ', hive, note) as tags FROM scales WHERE note IS NOT NULL;
--> 1717236060.000000 | 1717236150.000000 | swarmed | west's, swarmed
--> 1717236299.500000 | 1717236389.500000 | fed | east, fed
-- A panel that fills its own gaps, and one of the latest values.
SELECT slot AS time, coalesce(sum(visits), 0) AS visits FROM generate_series('2024-06-01T10:00:00Z'::timestamptz, '2024-06-01T10:15:00Z', '5m') slot
  LEFT JOIN scales ON at >= slot AND at < slot + '5m' GROUP BY 1 ORDER BY 1;
--> 2024-06-01 10:00:00+00 | 267
--> 2024-06-01 10:05:00+00 | 20
--> 2024-06-01 10:10:00+00 | 0
--> 2024-06-01 10:15:00+00 | 97
SELECT DISTINCT ON (hive) at AS time, hive, visits FROM scales ORDER BY hive, at DESC;
--> 2024-06-01 10:05:10+00 | east | 20
--> 2024-06-01 10:16:00+00 | west's | 97
-- The way in which its table picker walks a list.
SELECT trim(s[i]) FROM generate_series(array_lower(string_to_array('a, b', ','), 1), array_upper(string_to_array('a, b', ','), 1)) as i, string_to_array('a, b', ',') s;
--> a
--> b

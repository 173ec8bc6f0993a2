-- The forms of query that Metabase's query builder writes for PostgreSQL. It quotes every name, and binds strings and times.
SET skep.dialect = postgres;
SET standard_conforming_strings = on;
CREATE SCHEMA shop;
CREATE TABLE shop.buyers (id int, "Name" text, town text, member uuid, opens time);
CREATE TABLE shop.jars (id int, buyer int, kind varchar(20), grams int, price numeric(8,2), water float8, sold timestamp, shipped timestamptz, filled date, paid boolean, stamp bigint, code text, label jsonb);
INSERT INTO shop.buyers VALUES (1, 'Ines', 'Porto', '3f2b8c1e-0000-4000-8000-00000000000a', '08:45:30'), (2, 'Tom', NULL, NULL, '17:05:00'), (3, 'Uma', 'Leeds', NULL, NULL);
--> INSERT 0 3
INSERT INTO shop.jars VALUES
  (1, 1, 'Heather', 450, 12.50, 17.5, '2024-01-31 10:17:42', '2024-02-01 23:30:00+00', '2023-09-03', true, 1706696262, '20240131101742', '{"hive": {"id": 7, "site": "moor"}, "raw": true}'),
  (2, 1, 'clover', 225, 5.25, 18.25, '2024-02-29 23:59:59', '2024-03-04 08:00:00+00', '2023-12-31', false, 1709251199, '20240229235959', '{"hive": {"id": 9}}'),
  (3, 2, ' lime_50% ', 0, 8.00, NULL, '2024-03-31 01:30:00', NULL, '2024-01-01', true, 1711848600, NULL, NULL),
  (4, NULL, NULL, 900, NULL, 16.0, '2024-12-30 00:00:00', '2025-01-02 12:00:00+00', NULL, NULL, NULL, NULL, '{}');
--> INSERT 0 4

-- Rows, pages, and the probes of a sync.
-- @columns
SELECT "shop"."buyers"."id" AS "id", "shop"."buyers"."Name" AS "Name" FROM "shop"."buyers" ORDER BY "shop"."buyers"."Name" DESC LIMIT 2 OFFSET 1;
--> id int4 | Name text
--> 2 | Tom
--> 1 | Ines
SELECT TRUE AS "_" FROM "shop"."jars" WHERE 1 <> 1 LIMIT 0;
--> (no rows)
SELECT "source"."substring12" AS "substring12" FROM (SELECT SUBSTRING("shop"."jars"."kind", 1, 4) AS "substring12" FROM "shop"."jars") AS "source" LIMIT 10000;
-->  lim
--> Heat
--> NULL
--> clov
SELECT "shop"."jars"."label" FROM "shop"."jars" INNER JOIN ((SELECT "shop"."jars"."id" FROM "shop"."jars" ORDER BY "shop"."jars"."id" ASC LIMIT 1)
  UNION (SELECT "shop"."jars"."id" FROM "shop"."jars" ORDER BY "shop"."jars"."id" DESC LIMIT 1)) AS "result" ON "result"."id" = "shop"."jars"."id" WHERE LENGTH(CAST("shop"."jars"."label" AS text)) < 50000;
--> {"raw": true, "hive": {"id": 7, "site": "moor"}}
--> {}

-- Aggregations.
-- @columns
SELECT COUNT(*) AS "count", count(distinct "jars"."buyer") AS "count_2", SUM("jars"."grams") AS "sum", MIN("jars"."sold") AS "min", MAX("jars"."price") AS "max" FROM "shop"."jars";
--> count int8 | count_2 int8 | sum int8 | min timestamp | max numeric(8,2)
--> 4 | 2 | 1575 | 2024-01-31 10:17:42 | 12.50
SELECT ROUND(AVG("jars"."grams"), 3) AS "avg", ROUND(STDDEV_POP("jars"."price"), 3) AS "stddev", VAR_POP("jars"."water") > 0.87 AS "var",
  PERCENTILE_CONT(0.5) within group (order by "jars"."grams") AS "median", PERCENTILE_CONT(0.75) within group (order by "jars"."price") AS "p75" FROM "shop"."jars";
--> 393.750 | 2.988 | true | 337.5 | 10.25
SELECT SUM(CASE WHEN "jars"."paid" = TRUE THEN 1 ELSE 0.0 END) AS "count_where", SUM(CASE WHEN "jars"."grams" > 300 THEN "jars"."price" ELSE 0.0 END) AS "sum_where",
  CAST(SUM(CASE WHEN "jars"."paid" THEN 1 ELSE 0.0 END) / COUNT(*) AS DOUBLE PRECISION) AS "share", count(distinct CASE WHEN "jars"."paid" THEN "jars"."buyer" END) AS "distinct_where" FROM "shop"."jars";
--> 2.0 | 12.50 | 0.5 | 2
SELECT "jars"."buyer" AS "buyer", CAST(SUM("jars"."price") AS DOUBLE PRECISION) / NULLIF(CAST(COUNT(*) AS DOUBLE PRECISION), 0.0) AS "Mean price" FROM "shop"."jars" GROUP BY "jars"."buyer" ORDER BY "Mean price" DESC, "jars"."buyer" ASC;
--> NULL | NULL
--> 1 | 8.875
--> 2 | 8
-- Cumulative aggregations and offsets.
SELECT "source"."sold" AS "sold", SUM(COUNT(*)) OVER (ORDER BY "source"."sold" ASC ROWS UNBOUNDED PRECEDING) AS "count",
  SUM(SUM("source"."grams")) OVER (PARTITION BY "source"."paid" ORDER BY "source"."sold" ASC ROWS UNBOUNDED PRECEDING) AS "sum", LAG(SUM("source"."grams"), 1) OVER (ORDER BY "source"."sold" ASC) AS "before",
  LEAD(COUNT(*), 2) OVER (ORDER BY "source"."sold" ASC) AS "after"
  FROM (SELECT DATE_TRUNC('month', "shop"."jars"."sold") AS "sold", "shop"."jars"."paid" AS "paid", "shop"."jars"."grams" AS "grams" FROM "shop"."jars") AS "source" GROUP BY "source"."sold", "source"."paid" ORDER BY "source"."sold" ASC;
--> 2024-01-01 00:00:00 | 1 | 450 | NULL | 1
--> 2024-02-01 00:00:00 | 2 | 225 | 450 | 1
--> 2024-03-01 00:00:00 | 3 | 450 | 225 | NULL
--> 2024-12-01 00:00:00 | 4 | 900 | 0 | NULL
-- Bins, and a level of a pivot table.
SELECT FLOOR((("jars"."price" - 5.0) / 2.5)) * 2.5 + 5.0 AS "price", COUNT(*) AS "count" FROM "shop"."jars" GROUP BY FLOOR((("jars"."price" - 5.0) / 2.5)) * 2.5 + 5.0 ORDER BY FLOOR((("jars"."price" - 5.0) / 2.5)) * 2.5 + 5.0 ASC;
--> 5.0 | 1
--> 7.5 | 1
--> 12.5 | 1
--> NULL | 1
SELECT "source"."paid" AS "paid", "source"."pivot-grouping" AS "pivot-grouping", COUNT(*) AS "count" FROM (SELECT "jars"."paid" AS "paid", ABS(1) AS "pivot-grouping" FROM "shop"."jars") AS "source"
  GROUP BY "source"."paid", "source"."pivot-grouping" ORDER BY "source"."paid" ASC, "source"."pivot-grouping" ASC;
--> false | 1 | 1
--> true | 1 | 2
--> NULL | 1 | 1

-- Grouping by time.
SELECT DATE_TRUNC('minute', "sold"), DATE_TRUNC('hour', "shipped"), CAST("sold" AS date), DATE_TRUNC('quarter', "sold"), CAST(DATE_TRUNC('year', "filled") AS date), CAST(CAST("shipped" AS date) AS timestamptz) FROM "shop"."jars";
--> 2024-01-31 10:17:00 | 2024-02-01 23:00:00+00 | 2024-01-31 | 2024-01-01 00:00:00 | 2023-01-01 | 2024-02-01 00:00:00+00
--> 2024-02-29 23:59:00 | 2024-03-04 08:00:00+00 | 2024-02-29 | 2024-01-01 00:00:00 | 2023-01-01 | 2024-03-04 00:00:00+00
--> 2024-03-31 01:30:00 | NULL | 2024-03-31 | 2024-01-01 00:00:00 | 2024-01-01 | NULL
--> 2024-12-30 00:00:00 | 2025-01-02 12:00:00+00 | 2024-12-30 | 2024-10-01 00:00:00 | NULL | 2025-01-02 00:00:00+00
SELECT (DATE_TRUNC('week', ("jars"."sold" + INTERVAL '1 day')) + INTERVAL '-1 day') AS "sold", COUNT(*) AS "count" FROM "shop"."jars"
  GROUP BY (DATE_TRUNC('week', ("jars"."sold" + INTERVAL '1 day')) + INTERVAL '-1 day') ORDER BY (DATE_TRUNC('week', ("jars"."sold" + INTERVAL '1 day')) + INTERVAL '-1 day') ASC;
--> 2024-01-28 00:00:00 | 1
--> 2024-02-25 00:00:00 | 1
--> 2024-03-31 00:00:00 | 1
--> 2024-12-29 00:00:00 | 1
SELECT CAST(extract(second from "sold") AS integer), CAST(extract(minute from "sold") AS integer), CAST(extract(hour from "shipped") AS integer), CAST(extract(day from "filled") AS integer),
  CAST(extract(doy from "sold") AS integer), CAST(extract(week from "sold") AS integer), CAST(extract(month from "sold") AS integer), CAST(extract(quarter from "sold") AS integer), CAST(extract(year from "sold") AS integer) FROM "shop"."jars";
--> 0 | 0 | 12 | NULL | 365 | 1 | 12 | 4 | 2024
--> 0 | 30 | NULL | 1 | 91 | 13 | 3 | 1 | 2024
--> 42 | 17 | 23 | 3 | 31 | 5 | 1 | 1 | 2024
--> 59 | 59 | 8 | 31 | 60 | 9 | 2 | 1 | 2024
SELECT COALESCE(NULLIF(((CAST(extract(dow from "sold") AS integer) + 1) + 6) % 7, 0), 7) AS "weekday",
  CAST(CEIL((CAST(extract(doy from (DATE_TRUNC('week', ("sold" + INTERVAL '1 day')) + INTERVAL '-1 day')) AS integer) / 7.0)) AS integer) AS "week" FROM "shop"."jars";
--> 1 | 52
--> 3 | 4
--> 4 | 8
--> 7 | 13
SELECT MAKE_TIME(extract(hour from "opens")::integer, extract(minute from "opens")::integer, 0.0), MAKE_TIME(extract(hour from "opens")::integer, 0, extract(second from "opens")::double precision) FROM "shop"."buyers";
--> 08:45:00 | 08:00:30
--> 17:05:00 | 17:00:00
--> NULL | NULL

-- Columns that are read as times, and time zones.
SELECT TO_TIMESTAMP("stamp"), TO_TIMESTAMP(("stamp" * 1000 / 1000.0)), TO_TIMESTAMP("code", 'YYYYMMDDHH24MISS'), CAST(CONVERT_FROM(CAST('2024-05-06T07:08:09' AS bytea), 'UTF8') AS timestamp) FROM "shop"."jars";
--> 2024-01-31 10:17:42+00 | 2024-01-31 10:17:42+00 | 2024-01-31 10:17:42+00 | 2024-05-06 07:08:09
--> 2024-02-29 23:59:59+00 | 2024-02-29 23:59:59+00 | 2024-02-29 23:59:59+00 | 2024-05-06 07:08:09
--> 2024-03-31 01:30:00+00 | 2024-03-31 01:30:00+00 | NULL | 2024-05-06 07:08:09
--> NULL | NULL | NULL | 2024-05-06 07:08:09
SELECT TIMEZONE('Asia/Tokyo', TIMEZONE('Europe/Lisbon', "sold")), TIMEZONE('America/Lima', "shipped") FROM "shop"."jars";
--> 2024-01-31 19:17:42 | 2024-02-01 18:30:00
--> 2024-03-01 08:59:59 | 2024-03-04 03:00:00
--> 2024-03-31 10:30:00 | NULL
--> 2024-12-30 09:00:00 | 2025-01-02 07:00:00
SET SESSION TIMEZONE TO 'Australia/Perth';
SELECT DATE_TRUNC('day', "shipped"), CAST("shipped" AS date) FROM "shop"."jars";
--> 2024-02-02 00:00:00+08 | 2024-02-02
--> 2024-03-04 00:00:00+08 | 2024-03-04
--> 2025-01-02 00:00:00+08 | 2025-01-02
--> NULL | NULL
SET SESSION TIMEZONE TO 'UTC';

-- Differences between times.
SELECT CAST(extract(year from AGE(DATE_TRUNC('day', "sold"), DATE_TRUNC('day', "filled"))) AS integer) AS "years",
  CAST(extract(month from AGE(DATE_TRUNC('day', "sold"), DATE_TRUNC('day', "filled"))) + (extract(year from AGE(DATE_TRUNC('day', "sold"), DATE_TRUNC('day', "filled"))) * 12) AS integer) / 3 AS "quarters",
  (CAST("sold" AS DATE) - CAST("filled" AS DATE)) / 7 AS "weeks", CAST(TRUNC(extract(epoch from "shipped") - extract(epoch from "sold")) AS integer) / 3600 AS "hours" FROM "shop"."jars";
--> 0 | 0 | 12 | NULL
--> 0 | 0 | 8 | 80
--> 0 | 1 | 21 | 37
--> NULL | NULL | NULL | 84

-- Filters.
SELECT "id" FROM "shop"."jars" WHERE ("sold" >= DATE_TRUNC('month', (NOW() + INTERVAL '-1200 month'))) AND ("sold" < DATE_TRUNC('month', NOW())) AND ("filled" < CAST((NOW() + INTERVAL '1 day') AS date));
--> 1
--> 2
--> 3
SELECT "id" FROM "shop"."jars" WHERE ("shipped" >= timestamp with time zone '2024-02-02 00:00:00.000+01:00') AND ("filled" BETWEEN date '2023-01-01' AND date '2023-12-31') AND "sold" < timestamp '2024-03-01 00:00:00.000';
--> 1
--> 2
SELECT "id" FROM "shop"."jars" WHERE (("kind" <> 'clover') OR ("kind" IS NULL)) AND (NOT (LOWER("kind") LIKE '%eat%') OR ("kind" IS NULL));
--> 3
--> 4
SELECT "id" FROM "shop"."jars" WHERE "kind" LIKE '%\_50\%%' OR "kind" ILIKE 'HEA%' OR (("code" IS NULL) OR ("code" = '')) AND "buyer" IN (7, 8);
--> 1
--> 3
SELECT "id" FROM "shop"."buyers" WHERE "member" = CAST('3F2B8C1E-0000-4000-8000-00000000000A' AS uuid) AND CAST("member" AS text) LIKE '3f2b%' AND "opens" BETWEEN time '08:00:00' AND time '09:00:00';
--> 1

-- Custom columns.
SELECT CAST("price" AS DOUBLE PRECISION) / NULLIF(CAST("grams" AS DOUBLE PRECISION), 0.0) > 0.025, CAST("grams" AS float) / CASE WHEN "id" - 1 = 0 THEN NULL ELSE "id" - 1 END,
  ROUND("price"), CEIL("water"), FLOOR("price"), ABS(0 - "grams"), POWER("id", 2), ROUND(SQRT("grams")), ROUND(EXP("id")), ROUND(LOG(10, "price"), 4) FROM "shop"."jars";
--> NULL | 0 | 8 | NULL | 8 | 0 | 9 | 0 | 20 | 0.9031
--> NULL | 300 | NULL | 16 | NULL | 900 | 16 | 30 | 55 | NULL
--> false | 225 | 5 | 19 | 5 | 225 | 4 | 15 | 7 | 0.7202
--> true | NULL | 13 | 18 | 12 | 450 | 1 | 21 | 3 | 1.0969
SELECT CONCAT("kind", '/', "grams"), TRIM("kind"), LTRIM("kind"), RTRIM("kind"), UPPER("kind"), LENGTH("kind"), REPLACE("kind", 'e', 'E'), substring("kind" FROM '[a-z]+'),
  CASE WHEN "id" - 1 < 1 THEN '' ELSE SPLIT_PART("kind", 'e', "id" - 1) END, COALESCE("kind", 'none'), CAST("price" AS TEXT), CAST(ROUND("water") AS BIGINT) FROM "shop"."jars";
-->  lime_50% /0 | lime_50% | lime_50%  |  lime_50% |  LIME_50%  | 10 |  limE_50%  | lime | _50%  |  lime_50%  | 8.00 | NULL
--> /900 | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | none | NULL | 16
--> Heather/450 | Heather | Heather | Heather | HEATHER | 7 | HEathEr | eather |  | Heather | 12.50 | 18
--> clover/225 | clover | clover | clover | CLOVER | 6 | clovEr | clover | clov | clover | 5.25 | 18
-- The fields of a JSON column.
SELECT ("jars"."label"#>> array['hive', 'id']::text[])::decimal > 8 AS "label → hive → id", ("jars"."label"#>> (array['raw']::text[]))::boolean AS "label → raw", COUNT(*) AS "count"
  FROM "shop"."jars" GROUP BY "label → hive → id", "label → raw" ORDER BY "label → hive → id" ASC, "label → raw" ASC;
--> false | true | 1
--> true | NULL | 1
--> NULL | NULL | 2

-- Joins, saved questions and later stages.
SELECT "buyers__via__buyer"."town" AS "buyers__via__buyer__town", COUNT(*) AS "count" FROM "shop"."jars" LEFT JOIN "shop"."buyers" AS "buyers__via__buyer" ON "shop"."jars"."buyer" = "buyers__via__buyer"."id"
  GROUP BY "buyers__via__buyer"."town" ORDER BY "buyers__via__buyer"."town" ASC;
--> Porto | 2
--> NULL | 2
SELECT "shop"."buyers"."Name" AS "Name", "Question 4"."sum" AS "Question 4__sum" FROM "shop"."buyers"
  FULL JOIN (SELECT "shop"."jars"."buyer" AS "buyer", SUM("shop"."jars"."grams") AS "sum" FROM "shop"."jars" GROUP BY "shop"."jars"."buyer" ORDER BY "shop"."jars"."buyer" ASC) AS "Question 4" ON "shop"."buyers"."id" = "Question 4"."buyer";
--> Ines | 675
--> NULL | 900
--> Tom | 0
--> Uma | NULL
SELECT "shop"."jars"."id", "Jars - Sold"."id" FROM "shop"."jars" RIGHT JOIN "shop"."jars" AS "Jars - Sold" ON (DATE_TRUNC('quarter', "shop"."jars"."sold") = DATE_TRUNC('quarter', "Jars - Sold"."sold")) AND ("shop"."jars"."grams" < "Jars - Sold"."grams");
--> 2 | 1
--> 3 | 1
--> 3 | 2
--> NULL | 3
--> NULL | 4
SELECT "source".* FROM (WITH big AS (SELECT buyer, count(*) FROM shop.jars GROUP BY 1) SELECT * FROM big ORDER BY count DESC) AS "source" WHERE "source"."count" > 1 LIMIT 2000;
--> 1 | 2

-- Columns and constants take different paths through the arithmetic, so both are here.
CREATE TABLE n (i INT, d DECIMAL(10,2), wide DECIMAL(38,18), f DOUBLE, s STRING) STORED AS PARQUET;
INSERT INTO n VALUES (2147483647, 2.00, 100, 1.005, '1.9'), (-7, -0.05, 99999999999999999999.5, 0, 'x'), (NULL, NULL, NULL, NULL, NULL);

-- @columns
SELECT i + 1, i / 2, i % 3, pmod(i, -3), i DIV 2 FROM n;
-- @columns
SELECT d + 1, 1 - d, d * d, d / 3, d % 0.3, d / 0 FROM n;
-- @columns
SELECT wide + wide, wide * wide, wide / 7, wide * 2 FROM n;
-- @columns
SELECT round(d, 1), round(f, 2), round(i, -1), bround(d, 1), floor(d), ceil(f), abs(d), -d FROM n;
-- @columns
SELECT sum(d), avg(d), sum(wide), avg(i), sum(s), max(f), count(s) FROM n;
SELECT CAST(s AS INT), CAST(s AS BOOLEAN), CAST(i AS TINYINT), CAST(f AS DECIMAL(3,2)), CAST(wide AS BIGINT) FROM n;
SELECT 1e7, 0.0001D, 100D, CAST(0.1 AS FLOAT) * 1D, 1e308 * 10, -0D, sqrt(-1);

-- A sum past 38 digits is NULL, and a frame recovers once the rows that overflowed have left it.
SELECT k, sum(v) OVER (ORDER BY k ROWS 1 PRECEDING)
FROM (VALUES (1 k, 9e37BD v), (2, 9e37BD), (3, 1), (4, 2)) t ORDER BY k;

-- All NaNs are one, and it sorts last.
SELECT max(x), min(x), count(DISTINCT x) FROM (SELECT explode(array(double('NaN'), 1e308 * 10 - 1e308 * 10, 0D, -0D)) AS x) t;

-- A constant that the column cannot hold must not be rounded to fit it.
SELECT count(if(d = 2.004, 1, NULL)), count(if(i = '-7', 1, NULL)), count(if(i IN (-7.5, 2147483647), 1, NULL)) FROM n;
SELECT count(*) FROM n WHERE d = s;

SELECT 1 DIV 0;
SELECT true + 1;
SELECT 1.5 & 1;
SELECT abs(array(1));
SELECT round();
SELECT CAST(1 AS TIMESTAMP);
SELECT percentile(i, 2) FROM n;

-- Arithmetic, casts and comparisons, with their errors.
SET skep.dialect = postgres;
CREATE TABLE n (i INT, b BIGINT, d NUMERIC(6,2), f FLOAT8, s TEXT) STORED AS PARQUET;
INSERT INTO n VALUES (7, 9223372036854775807, 2.50, 2.5, '12'), (-7, 9223372036854775807, -0.49, 1e308, 'x'), (0, NULL, NULL, NULL, NULL);
--> INSERT 0 3
-- @columns
SELECT i / 2, i % 2, i / 2.0, d * 2, d::int, round(d), i ^ 2, 1.50 FROM n WHERE i <> 0;
--> ?column? int4 | ?column? int4 | ?column? numeric(27,16) | ?column? numeric(8,2) | d int4 | round numeric(5,0) | ?column? float8 | ?column? numeric(3,2)
--> -3 | -1 | -3.5000000000000000 | -0.98 | 0 | 0 | 49 | 1.50
--> 3 | 1 | 3.5000000000000000 | 5.00 | 3 | 3 | 49 | 1.50
SELECT f::int, round(f), f::numeric, f::text, 1e15::float8, 1e-5::float8 FROM n WHERE i = 7;
--> 2 | 2 | 2.5 | 2.5 | 1e+15 | 1e-05
SELECT 2 + 3 << 1, 1 | 2 & 4, -2 ^ 2, 1 < 2 = true;
--> 10 | 0 | 4 | true
-- @columns
SELECT sum(i), sum(b), avg(i), avg(d), sum(i) / count(*) FROM n;
--> sum int8 | sum numeric(29,0) | avg numeric(38,16) | avg numeric(38,16) | ?column? int8
--> 0 | 18446744073709551614 | 0.0000000000000000 | 1.0050000000000000 | 0
SELECT 1 / i FROM n;
--> ERROR 22012: division by zero
--> HINT: Divide by nullif(divisor, 0) to get NULL.
SELECT d / (i - 7) FROM n;
--> ERROR 22012: division by zero
--> HINT: Divide by nullif(divisor, 0) to get NULL.
SELECT f / 0 FROM n;
--> ERROR 22012: division by zero
--> HINT: Divide by nullif(divisor, 0) to get NULL.
SELECT b + 1 FROM n;
--> ERROR 22003: bigint out of range
SELECT i * 2000000000 FROM n;
--> ERROR 22003: integer out of range
SELECT f * 10 FROM n;
--> ERROR 22003: double precision out of range
SELECT b::numeric * b * b FROM n;
--> ERROR 22003: numeric field overflow
--> DETAIL: A value of numeric(38,18) has at most 20 digits before the point.
SELECT d::numeric(1,1) FROM n;
--> ERROR 22003: numeric field overflow
--> DETAIL: A value of numeric(1,1) has at most 0 digits before the point.
SELECT s::int FROM n;
--> ERROR 22P02: invalid input syntax for type integer: "x"
SELECT 'NaN'::numeric;
--> ERROR 0A000: a numeric that is NaN or infinite is not supported
--> HINT: Use double precision.
--> AT: 'NaN'::numeric
SELECT sqrt(i) FROM n;
--> ERROR 2201F: cannot take square root of a negative number
SELECT ln(i) FROM n WHERE i = 0;
--> ERROR 2201E: cannot take logarithm of zero
-- A guard keeps a row from the operation that would fail on it.
SELECT CASE WHEN i <> 0 THEN 14 / i END, 14 / nullif(i, 0), coalesce(i, 1 / 0) FROM n;
--> -2 | -2 | -7
--> 2 | 2 | 7
--> NULL | NULL | 0
SELECT sum(14 / i) FILTER (WHERE i <> 0) FROM n;
--> 0
SELECT s::int FROM n WHERE s ~ '^\d+$';
--> 12
-- A text constant takes the other side's type, but a text column does not.
SELECT i FROM n WHERE i = '7' AND d > '2.499' AND i IN ('7', '8');
--> 7
SELECT i FROM n WHERE s = 12;
--> ERROR 42883: operator does not exist: text = integer
--> HINT: Cast one side to the type of the other.
--> AT: s = 12
SELECT s + 1 FROM n;
--> ERROR 42883: operator does not exist: text + integer
--> HINT: Cast one side to the type of the other.
--> AT: s + 1 FROM n
SELECT i FROM n WHERE i;
--> ERROR 42804: a condition must be boolean, not integer
--> AT: i
SELECT coalesce(i, s) FROM n;
--> ERROR 42804: COALESCE types integer and text cannot be matched
--> HINT: Cast them to one type.
--> AT: coalesce(i, s) FROM n
SELECT DATE '2024-01-01'::int;
--> ERROR 42846: cannot cast type date to integer
--> AT: DATE '2024-01-01'::int
SELECT (1, 2) < (1, 3), (1, NULL) = (1, 2), (2, NULL) > (1, 2), (i, s) IN ((7, '12')) FROM n WHERE i = 7;
--> true | NULL | true | true
SELECT greatest(i, d, NULL), least(NULL, i), i BETWEEN SYMMETRIC 8 AND 0 FROM n;
--> -0.49 | -7 | false
--> 0.00 | 0 | true
--> 7.00 | 7 | true
-- Storing rounds, and never cuts or wraps.
CREATE TABLE kept (i SMALLINT, v VARCHAR(2), any_size NUMERIC) STORED AS PARQUET;
INSERT INTO kept SELECT d, s, d / 8 FROM n WHERE i = 7;
--> INSERT 0 1
INSERT INTO kept (i) SELECT b FROM n;
--> ERROR 22003: smallint out of range
INSERT INTO kept (v) SELECT s || '!' FROM n;
--> ERROR 22001: value too long for type varchar(2)
INSERT INTO kept (i) VALUES (true);
--> ERROR 42804: column "i" is smallint, and cannot take boolean
--> HINT: Cast the value.
--> AT: true)
SELECT * FROM kept;
--> 3 | 12 | 0.3125
SELECT 1::money;
--> ERROR 0A000: the type money is not supported
--> AT: money
-- Each column's length is checked by itself.
CREATE TABLE two (long VARCHAR(5), short VARCHAR(1)) STORED AS PARQUET;
INSERT INTO two SELECT s, s FROM n;
--> ERROR 22001: value too long for type varchar(1)

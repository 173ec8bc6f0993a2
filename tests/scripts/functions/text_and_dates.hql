CREATE TABLE t (s STRING, c CHAR(5), at TIMESTAMP) STORED AS PARQUET;
INSERT INTO t VALUES ('façade 50%', 'ab', '2020-03-08 02:30:00.123456789'), ('', 'abcdefg', '0001-01-31'), (NULL, NULL, NULL);

SELECT substr(s, 0, 3), substr(s, -3), substr(s, -99, 2), locate('d', s), lpad(s, 2, '*'), upper(s) FROM t;
SELECT s LIKE '%a%d%', s LIKE 'fa_a%', s LIKE '%0\%', s LIKE '', s LIKE s, s RLIKE '^\\w+ ', s RLIKE '(?<=5)0' FROM t;
SELECT concat('[', c, ']'), length(c), c = 'ab  ', array(c), concat_ws('-', s, c) FROM t;
SELECT split('a.b.', '\\.'), split('ab', ''), regexp_replace('ab', '(a)', '$1x\\$'), str_to_map(NULL), map('k', 1, 'k', 2);
SELECT printf('%5d|%-6s|%,.1f|%x|%e', 42, NULL, 1234.55, -1, 1234.5D), format_number(-0.125, '#0.0%;(#)');

SELECT at + INTERVAL '1' MONTH, at - TIMESTAMP '2020-01-01 00:00:00', to_date(at), weekofyear(at), add_months(at, -1) FROM t;
SELECT CAST(at AS STRING FORMAT 'FMDay DD-MON-YYYY HH12:MI:SS.FF3 AM'), date_format(at, "yyyy-DDD'T'kk") FROM t;
SELECT CAST('1/feb/2020' AS DATE FORMAT 'DD-MON-YYYY'), CAST('2020-02-30' AS DATE), unix_timestamp('1970-01-01', 'yyyy-MM-dd HH');

-- 02:30 on that day is skipped in Los Angeles.
SET TIME ZONE 'America/Los_Angeles';
SELECT CAST(at AS TIMESTAMP WITH LOCAL TIME ZONE), unix_timestamp(at), to_utc_timestamp(at, 'PST') FROM t WHERE year(at) > 1;

SHOW FUNCTIONS LIKE 'shift%';
DESCRIBE FUNCTION EXTENDED ucase;

SELECT s RLIKE '(' FROM t;
SELECT regexp_extract('a', 'a', 2);
SELECT repeat('x', 2000000000);
SELECT date_format(at, 'yyyy-BB') FROM t WHERE false;
SELECT CAST('2020' AS DATE FORMAT 'YYYY');
SELECT DATE '2020-13-01';
SELECT array(1, DATE '2020-01-01');
SELECT named_struct('wing', 1).wng;
SELECT reflect('java.lang.Math', 'abs', 1);

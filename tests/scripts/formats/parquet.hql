-- Columns that take each path of the encoder, over several pages: with a dictionary, without, and with one that
-- overflows; with no NULLs, some, and whole pages of them. ORC holds the same rows.
CREATE TABLE model STORED AS ORC AS
SELECT n, tinyint(n % 3 - 1) AS tiny, if(n % 5 = 0, NULL, n DIV 4 * 5000000000) AS big,
    if(n < 9000, NULL, CAST((n % 700 - 350) / 8 AS DECIMAL(9,3))) AS price, CAST(-n * 1e30 AS DECIMAL(38,0)) AS huge,
    if(n = 17, double('NaN'), n / 2) AS real, float(n % 2) AS small, date_add('2020-01-01', n DIV 100) AS day,
    elt(n % 4 + 1, '', 'twelve bytes', 'thirteen byte') AS word, concat(repeat('é', 80), n DIV 2) AS long, array(n) AS list
FROM (SELECT pos AS n FROM (SELECT posexplode(split(space(19999), ' '))) s) numbers;
CREATE TABLE snappy STORED AS PARQUET AS SELECT * FROM model;
CREATE TABLE zstd STORED AS PARQUET TBLPROPERTIES ('parquet.compression'='ZSTD') AS SELECT * FROM model;
SELECT count(*), sum(hash(*)) FROM model UNION ALL SELECT count(*), sum(hash(*)) FROM snappy UNION ALL SELECT count(*), sum(hash(*)) FROM zstd;
--> 20000 | 230586502736
--> 20000 | 230586502736
--> 20000 | 230586502736

-- The bounds of pages must hold their values, also where long text is cut.
SELECT n FROM snappy WHERE n IN (0, 8191, 8192, 19999);
--> 0
--> 19999
--> 8191
--> 8192
SELECT n FROM snappy WHERE long = concat(repeat('é', 80), 9999);
--> 19998
--> 19999
SELECT count(*) FROM snappy WHERE price = -43.75;
--> 16
SELECT count(*) FROM snappy WHERE price IS NULL;
--> 9000
SELECT count(*) FROM snappy WHERE day = '2020-07-18' AND word = '' AND tiny < 0;
--> 8

-- A tour of skep. Serve it with `skep serve --init examples/tour.hql`, and paste its queries into psql;
-- or watch all of it run with `skep sql -f examples/tour.hql`. It can be run again.

-- 1. Tables, in Hive's formats and layouts.

CREATE TABLE IF NOT EXISTS keepers (
  id    INT,
  name  STRING,
  home  STRUCT<town: STRING, country: STRING>,
  sells ARRAY<STRING>
)
COMMENT 'Delimited text, which is the default format';

INSERT OVERWRITE TABLE keepers VALUES
  (1, 'Ada',   named_struct('town', 'Ludlow',    'country', 'UK'), array('honey', 'wax')),
  (2, 'Anton', named_struct('town', 'Breznica',  'country', 'SI'), array('honey', 'queens')),
  (3, 'Eva',   named_struct('town', 'Dulwich',   'country', 'UK'), array('mead')),
  (4, 'Jan',   named_struct('town', 'Lowkowice', 'country', 'PL'), array('honey', 'wax', 'mead'));

CREATE TABLE IF NOT EXISTS hives (id INT, keeper_id INT, frames INT)
CLUSTERED BY (id) SORTED BY (id) INTO 4 BUCKETS
STORED AS PARQUET;

INSERT OVERWRITE TABLE hives
SELECT n + 1, n % 4 + 1, 8 + n % 5
FROM (SELECT posexplode(split(space(199), ' ')) AS (n, blank)) numbers;

CREATE TABLE IF NOT EXISTS harvests (hive_id INT, day DATE, kilos DECIMAL(5, 1))
PARTITIONED BY (season INT)
CLUSTERED BY (hive_id) SORTED BY (hive_id) INTO 4 BUCKETS
STORED AS PARQUET;

CREATE TABLE IF NOT EXISTS visits (hive_id INT, visitor STRING)
COMMENT 'Hive 7 is the one on show, and gets most visits'
SKEWED BY (hive_id) ON (7)
STORED AS PARQUET;

-- One pass over the source fills two tables. The seasons become partitions as the rows arrive.
FROM (
  SELECT id, frames, season, month
  FROM hives
  LATERAL VIEW explode(array(2023, 2024, 2025)) seasons AS season
  LATERAL VIEW explode(array(6, 7, 8)) months AS month
) rounds
INSERT OVERWRITE TABLE harvests PARTITION (season)
  SELECT id, concat(season, '-', month, '-15'), frames * (1 + id * month * season % 17 / 10), season
INSERT OVERWRITE TABLE visits
  SELECT if(id % 10 < 7, 7, id), concat('visitor ', id * month % 97);

-- 2. Queries.

SELECT k.name, k.home.country, count(DISTINCT h.id) AS hives, sum(v.kilos) AS kilos
FROM keepers k
JOIN hives h ON h.keeper_id = k.id
JOIN harvests v ON v.hive_id = h.id
WHERE v.season = 2025
GROUP BY k.name, k.home.country
ORDER BY kilos DESC;

SELECT product, sort_array(collect_list(name)) AS sold_by
FROM keepers LATERAL VIEW explode(sells) offers AS product
GROUP BY product
ORDER BY product;

SELECT season, month(day) AS month, sum(kilos) AS kilos
FROM harvests
WHERE season >= 2024
GROUP BY season, month(day) WITH ROLLUP
ORDER BY season, month;

SELECT season, hive_id, kilos
FROM (SELECT *, row_number() OVER (PARTITION BY season ORDER BY kilos DESC, hive_id) AS place FROM harvests) ranked
WHERE place = 1
ORDER BY season;

-- 3. Strategies. EXPLAIN says why each was taken, and why the ones before it were not.

-- Both tables are bucketed and sorted on the key, so they are merged, and the GROUP BY needs no shuffle either.
EXPLAIN SELECT h.id, sum(v.kilos) FROM hives h JOIN harvests v ON v.hive_id = h.id GROUP BY h.id;

-- Without the merge, matching buckets still meet one at a time.
SET hive.auto.convert.sortmerge.join=false;
EXPLAIN SELECT count(*) FROM hives h JOIN harvests v ON v.hive_id = h.id;
RESET;

-- A small table is held in memory, and its keys filter the scan of the large one.
EXPLAIN SELECT count(*) FROM hives h JOIN keepers k ON h.keeper_id = k.id WHERE k.name = 'Ada';

-- The same choice can wait until the real size is known.
SET hive.auto.convert.join.noconditionaltask=false;
EXPLAIN ANALYZE SELECT count(*) FROM hives h JOIN keepers k ON h.keeper_id = k.id;

-- A join that must shuffle spreads the key that SKEWED BY declares over all partitions...
SET hive.auto.convert.join=false;
SET mapreduce.job.reduces=4;
EXPLAIN ANALYZE SELECT count(*) FROM visits v JOIN hives h ON v.hive_id = h.id;

-- ...which the common join does not: see its rows by partition.
SET hive.optimize.skewjoin=false;
SET hive.optimize.skewjoin.compiletime=false;
EXPLAIN ANALYZE SELECT count(*) FROM visits v JOIN hives h ON v.hive_id = h.id;

-- A hint gets a map join whatever the sizes.
EXPLAIN SELECT /*+ MAPJOIN(h) */ count(*) FROM visits v JOIN hives h ON v.hive_id = h.id;

-- A GROUP BY can spread a hot key too, with a first shuffle at random.
SET hive.groupby.skewindata=true;
EXPLAIN SELECT hive_id, count(*) FROM visits GROUP BY hive_id;
RESET;

-- A filter on the partition and bucket columns reads one file of twelve.
EXPLAIN SELECT day, kilos FROM harvests WHERE season = 2025 AND hive_id = 7;

DESCRIBE FORMATTED harvests;

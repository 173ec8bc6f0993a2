-- Several threads fill the hash table of a large map join. Each kind of key has its own kind of table.
CREATE TABLE n AS SELECT pos AS n FROM (SELECT posexplode(split(space(299), ' '))) t;
CREATE TABLE keys STORED AS PARQUET AS
SELECT n, md5(string(n)) AS digest, if(n % 1000 = 0, NULL, bigint(n) * 1000003) AS sparse, n div 3 AS third
FROM (SELECT a.n * 300 + b.n AS n FROM n a, n b) t;
SET hive.ignore.mapjoin.hint=false;

-- One word, with NULLs.
SELECT /*+ MAPJOIN(b) */ count(*), sum(a.n - b.n) FROM keys a JOIN keys b ON a.sparse = b.sparse;
--> 89910 | 0
SELECT /*+ MAPJOIN(b) */ count(*) FROM keys a JOIN keys b ON a.sparse <=> b.sparse;
--> 98010

-- Two words, each key in three rows.
SELECT /*+ MAPJOIN(b) */ count(*), sum(a.n - b.n), sum(abs(a.n - b.n)) FROM keys a JOIN keys b
ON a.third * 1000003L = b.third * 1000003L AND a.third * 7L = b.third * 7L;
--> 270000 | 0 | 240000

-- Wide keys, text of which some is too long to pack, and text that is never packed.
SELECT /*+ MAPJOIN(b) */ count(*), sum(a.n - b.n) FROM keys a JOIN keys b ON a.digest = b.digest AND a.sparse = b.sparse;
--> 89910 | 0
SELECT /*+ MAPJOIN(b) */ count(*), sum(abs(a.n - b.n)) FROM keys a JOIN keys b
ON concat(a.n, if(a.n > 80000, repeat('long', 30), '')) = concat(b.n, if(b.n > 80000, repeat('long', 30), ''));
--> 90000 | 0
SELECT /*+ MAPJOIN(b) */ count(*), sum(abs(a.n - b.n)) FROM keys a JOIN keys b
ON concat(repeat('long', 30), a.third) = concat(repeat('long', 30), b.third);
--> 270000 | 240000
SELECT /*+ MAPJOIN(b) */ count(*) FROM keys a LEFT SEMI JOIN keys b ON a.digest = md5(string(b.n * 2));
--> 45000

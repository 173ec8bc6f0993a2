-- 0.0 equals -0.0 and NaN equals NaN in a join, though the zeros differ in their bits and their buckets.
CREATE TABLE f (d DOUBLE, e FLOAT) CLUSTERED BY (d) SORTED BY (d) INTO 3 BUCKETS;
INSERT INTO f VALUES (0.0D, 0.0D), (-0.0D, -0.0D), (double('NaN'), float('NaN'));
--> INSERT 0 3
SELECT count(*) FROM f a, f b WHERE a.d = b.d;
--> 5
SELECT count(*) FROM f a JOIN f b ON a.e <=> b.e;
--> 5
SELECT count(*) FROM f WHERE d IN (SELECT 0.0D);
--> 2
SELECT count(*) FROM f WHERE d NOT IN (SELECT 0.0D);
--> 1

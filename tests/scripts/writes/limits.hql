-- Past a limit a statement fails, and writes nothing.
CREATE TABLE most (k INT) CLUSTERED BY (k) INTO 100000 BUCKETS;
INSERT INTO most VALUES (1), (2);
--> INSERT 0 2
SELECT * FROM most WHERE k = 2;
--> 2
ALTER TABLE most INTO 100001 BUCKETS;
--> ERROR 54000: a table can have 1 to 100000 buckets, not 100001
--> AT: INTO 100001 BUCKETS
CREATE TABLE t (n INT) PARTITIONED BY (p STRING);
INSERT INTO t SELECT pos, pos FROM (SELECT posexplode(split(space(1000), ' '))) s;
--> ERROR 54000: the statement writes more than 1000 partitions
--> HINT: Check that the partition columns come last in the SELECT list, or raise hive.exec.max.dynamic.partitions.
INSERT INTO t VALUES (1, repeat('x', 254));
--> ERROR 54000: the partition "p=xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx..." has a name longer than 255 bytes
--> HINT: Partition columns come last in the SELECT list.
SHOW PARTITIONS t;
--> (no rows)

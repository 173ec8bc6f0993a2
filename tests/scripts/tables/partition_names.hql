CREATE TABLE visits (n INT) PARTITIONED BY (at STRING COMMENT 'old', hour INT);
INSERT INTO visits VALUES (1, '10:30', 10), (2, NULL, 11), (3, 'noon', NULL);
--> INSERT 0 3
SHOW PARTITIONS visits;
--> at=10%3A30/hour=10
--> at=__HIVE_DEFAULT_PARTITION__/hour=11
--> at=noon/hour=__HIVE_DEFAULT_PARTITION__
SET hive.decode.partition.name=true;
SHOW PARTITIONS visits;
--> at=10:30/hour=10
--> at=__HIVE_DEFAULT_PARTITION__/hour=11
--> at=noon/hour=__HIVE_DEFAULT_PARTITION__
-- The default partition's name stands for it in a column of any type.
SHOW PARTITIONS visits WHERE at = '__HIVE_DEFAULT_PARTITION__' OR hour = '__HIVE_DEFAULT_PARTITION__';
--> at=__HIVE_DEFAULT_PARTITION__/hour=11
--> at=noon/hour=__HIVE_DEFAULT_PARTITION__
ALTER TABLE visits PARTITION COLUMN (at VARCHAR(9) COMMENT 'new');
DESCRIBE visits;
--> n | int |
--> at | varchar(9) | new
--> hour | int |
-->  |  |
--> # Partition Information |  |
--> # col_name | data_type | comment
--> at | varchar(9) | new
--> hour | int |

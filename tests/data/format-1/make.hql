-- One of every kind of object that a catalog holds.
CREATE USER keeper PASSWORD 'honey';
CREATE USER viewer PASSWORD 'wax';
CREATE ROLE readers;
GRANT ROLE readers TO USER viewer;
CREATE DATABASE farm COMMENT 'bees' WITH DBPROPERTIES ('season'='summer');
GRANT SELECT ON DATABASE farm TO ROLE readers;

CREATE TABLE farm.hives (id INT NOT NULL COMMENT 'painted on the lid', name STRING DEFAULT 'unnamed',
    CONSTRAINT positive CHECK (id > 0), CONSTRAINT hive_key PRIMARY KEY (id) DISABLE NOVALIDATE RELY,
    CONSTRAINT one_name UNIQUE (name) DISABLE NOVALIDATE)
COMMENT 'all hives' STORED AS ORC TBLPROPERTIES ('keeper'='Jan');
INSERT INTO farm.hives VALUES (1, 'north'), (2, 'south');
CREATE TABLE farm.harvests (hive INT, kilos DECIMAL(5,1),
    CONSTRAINT of_hive FOREIGN KEY (hive) REFERENCES farm.hives (id) DISABLE NOVALIDATE)
PARTITIONED BY (day DATE) CLUSTERED BY (hive) SORTED BY (hive) INTO 2 BUCKETS STORED AS PARQUET;
INSERT INTO farm.harvests VALUES (1, 2.5, '2025-06-01'), (2, 4, '2025-06-01'), (1, 3, '2025-07-01'), (2, 1, NULL);
ALTER TABLE farm.harvests ADD PARTITION (day='2025-08-01');
CREATE VIEW farm.named AS SELECT name, kilos FROM farm.hives JOIN farm.harvests ON id = hive;
CREATE MATERIALIZED VIEW farm.totals AS SELECT hive, sum(kilos) AS kilos FROM farm.harvests GROUP BY hive;

CREATE TABLE every_type STORED AS ORC AS SELECT true AS a, 1Y AS b, 2S AS c, 3 AS d, 4L AS e, float(0.5) AS f, 1e10 AS g,
    1.25BD AS h, 'é' AS i, CAST('x' AS CHAR(2)) AS j, CAST('y' AS VARCHAR(2)) AS k, binary('z') AS l, DATE '2025-01-02' AS m,
    TIMESTAMP '2025-01-02 03:04:05.123456789' AS n, array(1, 2) AS o, map('k', 1) AS p, named_struct('x', 1) AS q,
    create_union(0, 1, 'u') AS r;
CREATE TABLE as_text ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' AS SELECT * FROM farm.hives;
CREATE TABLE as_json STORED AS JSONFILE AS SELECT * FROM farm.hives;
CREATE TABLE as_avro STORED AS AVRO AS SELECT * FROM farm.hives;
CREATE TABLE as_rcfile STORED AS RCFILE AS SELECT * FROM farm.hives;
CREATE TABLE as_sequencefile STORED AS SEQUENCEFILE AS SELECT * FROM farm.hives;
CREATE TABLE skewed (k INT, v STRING) SKEWED BY (k) ON (1) STORED AS DIRECTORIES;
INSERT INTO skewed VALUES (1, 'hot'), (2, 'cold');

CREATE TABLE evolved (n INT) PARTITIONED BY (p STRING);
INSERT INTO evolved VALUES (1, 'a/b');
ALTER TABLE evolved ADD COLUMNS (added STRING);
ALTER TABLE evolved SET FILEFORMAT PARQUET;
INSERT INTO evolved VALUES (2, 'new', 'c');

INSERT OVERWRITE DIRECTORY 'warehouse/outside' SELECT 5;
CREATE EXTERNAL TABLE analyzed (n INT) LOCATION 'warehouse/outside';
ANALYZE TABLE analyzed COMPUTE STATISTICS;
CREATE EXTERNAL TABLE lodger (n INT) PARTITIONED BY (p INT);
ALTER TABLE lodger ADD PARTITION (p=1) LOCATION 'warehouse/as_text/_lodger';
INSERT INTO lodger VALUES (7, 1);

CREATE TABLE halfway (n INT);

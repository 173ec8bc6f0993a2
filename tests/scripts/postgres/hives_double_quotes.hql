-- Under Hive's own setting, a name in double quotes changes neither a table's format nor what is refused.
SET hive.support.quoted.identifiers=standard;
CREATE TABLE "a/b" ("n" INT);
INSERT INTO "a/b" VALUES (7);
--> INSERT 0 1
SELECT "n" / 2 FROM "a/b";
--> 3.5
SHOW CREATE TABLE "a/b";
--> CREATE TABLE `a/b`(
-->   `n` int)
--> ROW FORMAT SERDE
-->   'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
--> STORED AS INPUTFORMAT
-->   'org.apache.hadoop.mapred.TextInputFormat'
--> OUTPUTFORMAT
-->   'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'
--> LOCATION
-->   'file:$TMP/warehouse/a%2Fb'
--> TBLPROPERTIES (
-->   'bucketing_version'='2')

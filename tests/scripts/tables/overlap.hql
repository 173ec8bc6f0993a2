-- Tables that share a folder, or live inside one another's, never delete each other's files.
-- @file shared/theirs.txt
--| theirs
CREATE EXTERNAL TABLE elder (line STRING) LOCATION '${hivevar:tmp}/shared';
CREATE TABLE same (line STRING) LOCATION '${hivevar:tmp}/shared';
TRUNCATE TABLE same;
--> ERROR 55006: emptying table "same" would delete a file of table "elder"
--> DETAIL: Both read "$TMP/shared/theirs.txt".
--> HINT: Give one of them another folder with ALTER TABLE ... SET LOCATION, or drop one.
INSERT OVERWRITE TABLE same VALUES ('mine');
--> ERROR 55006: emptying table "same" would delete a file of table "elder"
--> DETAIL: Both read "$TMP/shared/theirs.txt".
--> HINT: Give one of them another folder with ALTER TABLE ... SET LOCATION, or drop one.
DROP TABLE same;
SELECT * FROM elder;
--> theirs

-- A managed table inside an older table's folder deletes only what it wrote.
-- @file shared/inner/theirs.txt
--| theirs too
CREATE TABLE inside (line STRING) LOCATION '${hivevar:tmp}/shared/inner';
INSERT INTO inside VALUES ('mine');
--> INSERT 0 1
TRUNCATE TABLE inside;
--> ERROR 55006: emptying table "inside" would delete a file of table "elder"
--> DETAIL: Both read "$TMP/shared/inner/theirs.txt".
--> HINT: Give one of them another folder with ALTER TABLE ... SET LOCATION, or drop one.
DROP TABLE inside;
SELECT * FROM elder;
--> theirs
--> theirs too

-- A table and a partition in subfolders are spared, and keep a renamed folder where it is.
CREATE TABLE host (line STRING);
CREATE EXTERNAL TABLE lodgers (line STRING) PARTITIONED BY (p INT);
ALTER TABLE lodgers ADD PARTITION (p = 1) LOCATION '${hivevar:tmp}/warehouse/host/_lodger';
INSERT INTO lodgers VALUES ('lodger', 1);
--> INSERT 0 1
INSERT OVERWRITE TABLE host VALUES ('host');
--> INSERT 0 1
ALTER TABLE host RENAME TO landlord;
SELECT * FROM landlord UNION ALL SELECT line FROM lodgers;
--> host
--> lodger
CREATE EXTERNAL TABLE guest (line STRING) LOCATION '${hivevar:tmp}/warehouse/host/guest';
INSERT INTO guest VALUES ('guest');
--> INSERT 0 1
TRUNCATE TABLE landlord;
DROP TABLE landlord;
SELECT * FROM guest UNION ALL SELECT line FROM lodgers;
--> guest
--> lodger

-- Two partitions in one folder: its files go with the last.
CREATE TABLE twins (line STRING) PARTITIONED BY (p INT);
INSERT INTO twins VALUES ('twin', 1);
--> INSERT 0 1
ALTER TABLE twins ADD PARTITION (p = 2) LOCATION '${hivevar:tmp}/warehouse/twins/p=1';
ALTER TABLE twins PARTITION (p = 1) RENAME TO PARTITION (p = 3);
SELECT * FROM twins;
--> twin | 2
--> twin | 3
ALTER TABLE twins DROP PARTITION (p = 3);
SELECT * FROM twins;
--> twin | 2
ALTER TABLE twins DROP PARTITION (p = 2);
ALTER TABLE twins ADD PARTITION (p = 1);
SELECT count(*) FROM twins;
--> 0

-- A managed table may empty its own folder, though a newer table reads it.
CREATE TABLE original AS SELECT 'old' AS line;
CREATE EXTERNAL TABLE mirror (line STRING) LOCATION '${hivevar:tmp}/warehouse/original';
INSERT OVERWRITE TABLE original VALUES ('new');
--> INSERT 0 1
SELECT * FROM mirror;
--> new

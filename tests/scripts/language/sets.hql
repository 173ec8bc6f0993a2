-- Set operators, order and limits.
CREATE TABLE l AS VALUES (1 n), (1), (1), (2), (NULL), (NULL);
CREATE TABLE r AS VALUES (1 n), (3), (NULL);
SELECT n FROM l EXCEPT ALL SELECT n FROM r ORDER BY n;
--> 1
--> 1
--> 2
--> NULL
SELECT n FROM l INTERSECT ALL SELECT n FROM r ORDER BY n;
--> 1
--> NULL
SELECT n FROM l MINUS SELECT n FROM r;
--> 2

-- The operators apply from left to right, and the types widen.
SELECT n FROM l UNION SELECT 3.5 INTERSECT SELECT n FROM r ORDER BY n;
--> 1.0
--> NULL
(SELECT n FROM l ORDER BY n DESC LIMIT 1) UNION ALL (SELECT n FROM r ORDER BY n LIMIT 1, 1) ORDER BY n NULLS FIRST;
--> NULL
--> 3
SELECT n FROM r ORDER BY -n OFFSET 1 ROWS FETCH FIRST 1 ROW ONLY;
--> 1
SELECT n FROM r SORT BY n DESC LIMIT 2;
--> NULL
--> 3
SET hive.default.nulls.last=false;
SELECT n FROM r ORDER BY n;
--> NULL
--> 1
--> 3
SELECT n FROM l UNION ALL SELECT n, n FROM r;
--> ERROR 42601: the queries on the two sides have 1 and 2 columns
--> AT: UNION ALL SELECT n, n FROM r
SELECT n FROM l UNION ALL SELECT array(n) FROM r;
--> ERROR 42804: column 1 is int on one side and array<int> on the other
--> HINT: Cast them to one type.
--> AT: UNION ALL SELECT array(n) FROM
SELECT n FROM l ORDER BY n SORT BY n;
--> ERROR 42601: ORDER BY cannot be combined with CLUSTER, DISTRIBUTE or SORT BY
--> AT: SORT BY n
SELECT n FROM l LIMIT -1;
--> ERROR 2201W: LIMIT must be a number that is not negative
--> AT: -1

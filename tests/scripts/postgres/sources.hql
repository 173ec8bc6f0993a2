SET skep.dialect = postgres;
CREATE TABLE hives (id int, site text, frames int, parent int, honey numeric(6,2), seen timestamp, crops text);
INSERT INTO hives VALUES (1, 'orchard', 3, NULL, 12.50, '2024-01-31 08:00:00', 'apple,pear'), (2, 'orchard', 2, 1, 12.75, '2024-02-29 08:00:00', 'plum'),
  (3, 'heath', 0, 1, 13.25, '2024-03-01 09:30:00', NULL), (4, 'heath', NULL, 2, NULL, NULL, 'ling,gorse,ling'), (5, NULL, 2, 4, 20.00, '2024-03-31 08:00:00', 'clover');
--> INSERT 0 5

CREATE TABLE sites (site text, id bigint, height int);
INSERT INTO sites VALUES ('orchard', 1, 40), ('heath', 3, 310), ('moor', 9, 520);
--> INSERT 0 3

-- ARRAY(SELECT ...) keeps the order, and the NULLs.
SELECT array_to_string(ARRAY(SELECT frames FROM hives ORDER BY id DESC), ',', '?');
--> 2,?,0,2,3
SELECT array_to_string(ARRAY(SELECT id FROM hives ORDER BY honey DESC LIMIT 3 OFFSET 1), ',');
--> 5,3,2
SELECT id, array_to_string(ARRAY(SELECT c.id FROM hives c WHERE c.parent = h.id ORDER BY c.honey DESC), ',') FROM hives h;
--> 1 | 3,2
--> 2 | 4
--> 3 |
--> 4 | 5
--> 5 |
SELECT id, array_to_string(ARRAY(SELECT c.id FROM hives c WHERE c.id < h.id ORDER BY c.id DESC LIMIT 2), ',') FROM hives h;
--> 1 |
--> 2 | 1
--> 3 | 2,1
--> 4 | 3,2
--> 5 | 4,3
SELECT id, array_to_string(ARRAY(SELECT upper(crop) FROM unnest(string_to_array(crops, ',')) crop), ' ') FROM hives;
--> 1 | APPLE PEAR
--> 2 | PLUM
--> 3 |
--> 4 | LING GORSE LING
--> 5 | CLOVER
SELECT array_to_string(ARRAY(SELECT site FROM hives UNION SELECT site FROM sites ORDER BY 1), ',');
--> heath,moor,orchard
SELECT ARRAY(SELECT id FROM hives WHERE false) IS NULL;
--> false
SELECT ARRAY(SELECT id, site FROM hives);
--> ERROR 42601: the subquery has 2 columns, but it needs 1
--> AT: ARRAY(SELECT id, site FROM hiv

-- Lateral and correlated subqueries.
SELECT h.id, best.id, best.one FROM hives h LEFT JOIN LATERAL (SELECT id, 1 AS one FROM hives WHERE parent = h.id ORDER BY honey DESC LIMIT 1) best ON true;
--> 1 | 3 | 1
--> 2 | 4 | 1
--> 3 | NULL | NULL
--> 4 | 5 | 1
--> 5 | NULL | NULL
SELECT id, twice, more FROM hives, LATERAL (SELECT frames * 2 AS twice) a, LATERAL (SELECT twice + 1 AS more WHERE twice > 0) b;
--> 1 | 6 | 7
--> 2 | 4 | 5
--> 5 | 4 | 5
SELECT id, b.* FROM hives LEFT JOIN LATERAL (SELECT 7 AS seven, frames AS same WHERE frames > 0) b ON true;
--> 1 | 7 | 3
--> 2 | 7 | 2
--> 3 | NULL | NULL
--> 4 | NULL | NULL
--> 5 | 7 | 2
SELECT id, b.* FROM hives LEFT JOIN LATERAL (SELECT 7 AS seven, generate_series(2, frames)) b ON true;
--> 1 | 7 | 2
--> 1 | 7 | 3
--> 2 | 7 | 2
--> 3 | NULL | NULL
--> 4 | NULL | NULL
--> 5 | 7 | 2
SELECT id, v.* FROM hives, LATERAL (VALUES ('frames', frames), ('parent', parent)) v(what, n) WHERE id < 3;
--> 1 | frames | 3
--> 1 | parent | NULL
--> 2 | frames | 2
--> 2 | parent | 1
SELECT s.site, t.* FROM sites s, LATERAL (SELECT count(*), max(honey) FROM hives h WHERE h.site = s.site) t;
--> heath | 2 | 13.25
--> moor | 0 | NULL
--> orchard | 2 | 12.75
SELECT id, (SELECT e.id FROM hives e WHERE e.seen < h.seen ORDER BY e.seen DESC LIMIT 1) FROM hives h;
--> 1 | NULL
--> 2 | 1
--> 3 | 2
--> 4 | NULL
--> 5 | 3
SELECT id, (SELECT id FROM (SELECT e.id FROM hives e WHERE e.id < h.id ORDER BY e.honey DESC) s LIMIT 1) FROM hives h;
--> 1 | NULL
--> 2 | 1
--> 3 | 2
--> 4 | 3
--> 5 | 4
SELECT h.id, n.id FROM hives h, LATERAL (SELECT id FROM hives ORDER BY id DESC LIMIT h.frames) n WHERE h.id < 4;
--> 1 | 3
--> 1 | 4
--> 1 | 5
--> 2 | 4
--> 2 | 5

-- Joins.
-- @columns
SELECT * FROM (VALUES (1, 'a'), (2.5, NULL), ('3', 'c')) v;
--> column1 numeric(11,1) | column2 text
--> 1.0 | a
--> 2.5 | NULL
--> 3.0 | c
-- @columns
SELECT * FROM sites NATURAL JOIN hives;
--> site text | id int8 | height int4 | frames int4 | parent int4 | honey numeric(6,2) | seen timestamp | crops text
--> heath | 3 | 310 | 0 | 1 | 13.25 | 2024-03-01 09:30:00 | NULL
--> orchard | 1 | 40 | 3 | NULL | 12.50 | 2024-01-31 08:00:00 | apple,pear
SELECT site, id, height, frames FROM hives NATURAL FULL JOIN sites;
--> NULL | 5 | NULL | 2
--> heath | 3 | 310 | 0
--> heath | 4 | NULL | NULL
--> moor | 9 | 520 | NULL
--> orchard | 1 | 40 | 3
--> orchard | 2 | NULL | 2
SELECT count(*) FROM sites NATURAL JOIN (VALUES (1), (2)) v(n);
--> 6
-- @columns
SELECT id, j.id, h.id FROM hives h LEFT JOIN sites USING (id) AS j WHERE id < 3;
--> id int8 | id int8 | id int4
--> 1 | 1 | 1
--> 2 | 2 | 2
-- @columns
SELECT j.* FROM (sites JOIN (VALUES ('heath', 'acid')) v(site, soil) USING (site)) AS j(place);
--> place text | id int8 | height int4 | soil text
--> heath | 3 | 310 | acid
SELECT sites.site FROM (sites JOIN hives USING (site)) j;
--> ERROR 42P01: the FROM clause has no table "sites"
--> HINT: Here that table is called "j".
--> AT: sites.site FROM (sites JOIN hi
SELECT * FROM sites JOIN hives USING (site, site);
--> ERROR 42701: USING names "site" twice
--> AT: site)
-- The joins after a comma come first.
SELECT n, h.id, s.site FROM (VALUES (1), (2)) v(n), hives h RIGHT JOIN sites s ON s.id = h.id;
--> 1 | 1 | orchard
--> 1 | 3 | heath
--> 1 | NULL | moor
--> 2 | 1 | orchard
--> 2 | 3 | heath
--> 2 | NULL | moor
SELECT count(*) FROM hives a, hives b JOIN sites USING (site);
--> 20
SELECT count(*) FROM hives a, hives b JOIN sites s ON s.id = a.id;
--> ERROR 42P01: the FROM clause has no table "a"
--> AT: a.id
SELECT s.site, a.id, b.id FROM sites s LEFT JOIN hives a JOIN hives b ON b.parent = a.id ON a.site = s.site;
--> heath | 4 | 5
--> moor | NULL | NULL
--> orchard | 1 | 2
--> orchard | 1 | 3
--> orchard | 2 | 4

-- Other ways to name a table, a column or a row.
TABLE sites ORDER BY height DESC LIMIT 1;
--> moor | 9 | 520
SELECT count(*) FROM (TABLE sites UNION ALL TABLE ONLY sites) s, ONLY (hives), sites * t;
--> 90
SELECT h.id, s IS NULL FROM hives h LEFT JOIN sites s ON s.id = h.id;
--> 1 | false
--> 2 | true
--> 3 | false
--> 4 | true
--> 5 | true
SELECT count(s), count(h) FROM hives h LEFT JOIN sites s ON s.id = h.id;
--> 2 | 5
SELECT (SELECT count(*) FROM hives TABLESAMPLE BERNOULLI (100)), (SELECT count(*) FROM hives h TABLESAMPLE SYSTEM (0));
--> 5 | 0
SELECT count(*) FROM (SELECT FROM hives) s;
--> 5
SELECT FROM sites;
-->
-->
-->
--> SELECT 3
SELECT count(*) FROM hives TABLESAMPLE SYSTEM (50) REPEATABLE (1);
--> ERROR 0A000: a REPEATABLE sample is not supported
--> HINT: TABLESAMPLE (BUCKET 1 OUT OF 10 ON id) gives the same rows each time.
--> AT: REPEATABLE (1)
SELECT id FROM hives WHERE id = 1 FOR UPDATE;
--> ERROR 0A000: locking rows with FOR UPDATE is not supported
--> HINT: To keep other writers out, run LOCK TABLE in the transaction.
--> AT: FOR UPDATE
SELECT id FROM hives ORDER BY id LIMIT 1 FOR KEY SHARE;
--> ERROR 0A000: locking rows with FOR KEY SHARE is not supported
--> HINT: To keep other writers out, run LOCK TABLE in the transaction.
--> AT: FOR KEY SHARE

-- A table's name is its row.
SELECT row_to_json(s) FROM (SELECT id AS "Id", site FROM hives WHERE id > 3) s;
--> {"Id":4,"site":"heath"}
--> {"Id":5,"site":null}
SELECT count(h.*), count(s.*), count(to_json(h.*)) FROM hives h LEFT JOIN sites s ON s.id = h.id;
--> 5 | 2 | 5
SELECT (s).height, (s).* FROM sites s WHERE id = 1;
--> 40 | orchard | 1 | 40
SELECT (id).* FROM sites;
--> ERROR 42809: bigint has no fields
--> AT: (id).* FROM sites
CREATE VIEW places AS TABLE sites;
SELECT count(*) FROM places;
--> 3
SELECT count(*) FROM current_date today, current_user WHERE today > '2020-01-01';
--> 1

-- More uses of subqueries.
SELECT id FROM hives WHERE (site, frames) = (SELECT site, max(frames) FROM hives WHERE id < 3 GROUP BY site);
--> 1
SELECT id FROM hives WHERE crops LIKE ANY (SELECT '%' || substr(site, 1, 2) || '%' FROM sites);
--> 4
SELECT id, (SELECT string_agg(id::text, '>') FROM (SELECT e.id FROM hives e WHERE e.id <= h.id ORDER BY e.id DESC) s) FROM hives h;
--> 1 | 1
--> 2 | 2>1
--> 3 | 3>2>1
--> 4 | 4>3>2>1
--> 5 | 5>4>3>2>1
SELECT (SELECT max(h.id)) FROM hives h;
--> ERROR 0A000: an aggregate in a subquery that takes only columns of the query around it is not supported
--> HINT: Compute it in a derived table, and name its column here.
--> AT: max(h.id)) FROM hives h

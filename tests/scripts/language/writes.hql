-- Defaults and constraints apply to every kind of write, and a statement that breaks one changes nothing.
CREATE TABLE stock (id INT NOT NULL, item STRING DEFAULT 'tea', count INT CHECK (count >= 0));
INSERT INTO stock (id) VALUES (1);
--> INSERT 0 1
INSERT INTO stock VALUES (2, DEFAULT, 5), (3, 'jam', (SELECT count(*) FROM stock));
--> INSERT 0 2
INSERT INTO stock VALUES (4, 'ok', 1), (NULL, 'no', 1);
--> ERROR 23502: column "id" of table "stock" cannot be NULL
UPDATE stock SET count = count - 2;
--> ERROR 23514: a row for table "stock" fails the check "ch_stock_1": (count >= 0)
UPDATE stock s SET item = DEFAULT, count = (SELECT max(count) FROM stock o WHERE o.id < s.id) WHERE item = 'jam';
--> UPDATE 1
SELECT * FROM stock ORDER BY id;
--> 1 | tea | NULL
--> 2 | tea | 5
--> 3 | tea | 5
MERGE INTO stock USING (VALUES (1, 0), (2, 7), (9, 1)) s (id, n) ON stock.id = s.id WHEN MATCHED AND n = 0 THEN
  DELETE WHEN MATCHED THEN UPDATE SET count = count + n WHEN NOT MATCHED THEN INSERT (id, count) VALUES (id, n);
--> MERGE 3
DELETE FROM stock WHERE id IN (SELECT min(id) + 1 FROM stock);
--> DELETE 1
SELECT * FROM stock ORDER BY id;
--> 2 | tea | 12
--> 9 | tea | 1
MERGE INTO stock USING stock s ON true WHEN MATCHED THEN DELETE WHEN MATCHED AND s.id = 1 THEN DELETE;
--> ERROR 42601: this clause can never apply, since one before it has no condition
--> AT: WHEN MATCHED AND s.id = 1 THEN

-- Each branch of a multi-insert has its own clauses.
CREATE TABLE parts (id INT) PARTITIONED BY (hour STRING, kind STRING);
CREATE TABLE totals (n BIGINT);
FROM stock INSERT INTO parts PARTITION (hour = 08, kind) SELECT id, item WHERE count > 1 INSERT OVERWRITE TABLE
  totals SELECT sum(count);
--> INSERT 0 2
SELECT * FROM parts, totals;
--> 2 | 08 | tea | 13

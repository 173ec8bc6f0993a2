-- Defaults and constraints apply to every kind of write, and a statement that breaks one changes nothing.
CREATE TABLE stock (id INT NOT NULL, item STRING DEFAULT 'tea', count INT CHECK (count >= 0));
INSERT INTO stock (id) VALUES (1);
INSERT INTO stock VALUES (2, DEFAULT, 5), (3, 'jam', (SELECT count(*) FROM stock));
INSERT INTO stock VALUES (4, 'ok', 1), (NULL, 'no', 1);
UPDATE stock SET count = count - 2;
UPDATE stock s SET item = DEFAULT, count = (SELECT max(count) FROM stock o WHERE o.id < s.id) WHERE item = 'jam';
SELECT * FROM stock ORDER BY id;
MERGE INTO stock USING (VALUES (1, 0), (2, 7), (9, 1)) s (id, n) ON stock.id = s.id WHEN MATCHED AND n = 0 THEN
  DELETE WHEN MATCHED THEN UPDATE SET count = count + n WHEN NOT MATCHED THEN INSERT (id, count) VALUES (id, n);
DELETE FROM stock WHERE id IN (SELECT min(id) + 1 FROM stock);
SELECT * FROM stock ORDER BY id;
MERGE INTO stock USING stock s ON true WHEN MATCHED THEN DELETE WHEN MATCHED AND s.id = 1 THEN DELETE;

-- Each branch of a multi-insert has its own clauses.
CREATE TABLE parts (id INT) PARTITIONED BY (hour STRING, kind STRING);
CREATE TABLE totals (n BIGINT);
FROM stock INSERT INTO parts PARTITION (hour = 08, kind) SELECT id, item WHERE count > 1 INSERT OVERWRITE TABLE
  totals SELECT sum(count);
SELECT * FROM parts, totals;

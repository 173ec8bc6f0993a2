SET skep.dialect = postgres;
CREATE TABLE stock (item text PRIMARY KEY, qty int DEFAULT 0, price int);
--> NOTICE: the key "stock_pkey" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.
CREATE TABLE moves (item text, qty int);
INSERT INTO stock VALUES ('fig', 1, 10), ('lime', 2, 20), ('plum', 3, 30);
--> INSERT 0 3
INSERT INTO moves VALUES ('fig', 5), ('fig', 5), ('lime', 7), ('sloe', 1);
--> INSERT 0 4

-- A row that matches twice changes once.
UPDATE ONLY stock s SET qty = s.qty + m.qty FROM moves m WHERE m.item = s.item;
--> UPDATE 2
UPDATE stock AS s SET (qty, price) = ROW(s.price, DEFAULT) WHERE item = 'plum';
--> UPDATE 1
UPDATE stock SET (qty, price) = (SELECT count(*), max(m.qty) FROM moves m WHERE m.item = stock.item) WHERE item = 'fig';
--> UPDATE 1
UPDATE stock SET (qty, price) = (1, 2, 3);
--> ERROR 42601: 2 columns are given 3 values
--> AT: (1, 2, 3)
UPDATE stock SET qty = 0 FROM stock;
--> ERROR 42712: table "stock" is named twice
--> HINT: To join the table with itself, give it an alias.
--> AT: stock
UPDATE stock SET qty = qty FROM moves;
--> ERROR 42702: column "qty" is ambiguous
--> HINT: Write stock.qty or moves.qty.
--> AT: qty FROM moves
SELECT * FROM stock;
--> fig | 2 | 5
--> lime | 9 | 20
--> plum | 30 | NULL
WITH gone AS (SELECT item FROM moves WHERE qty = 5) DELETE FROM stock USING gone, moves WHERE stock.item = gone.item;
--> DELETE 1
SELECT item FROM stock;
--> lime
--> plum

MERGE INTO stock s USING (VALUES ('lime', 0), ('plum', 1), ('pear', 0), ('sloe', 4)) m (item, qty) ON s.item = m.item
WHEN MATCHED AND m.qty = 0 THEN DO NOTHING
WHEN MATCHED THEN UPDATE SET (qty, price) = (m.qty, 9)
WHEN NOT MATCHED AND qty = 0 THEN DO NOTHING
WHEN NOT MATCHED THEN INSERT VALUES (m.item);
--> MERGE 2
MERGE INTO stock s USING moves m ON s.item = m.item WHEN MATCHED THEN DO NOTHING;
--> MERGE 0
SELECT * FROM stock;
--> lime | 9 | 20
--> plum | 1 | 9
--> sloe | 0 | NULL

INSERT INTO stock VALUES ('lime', 100), ('kiwi', 1), ('kiwi', 2) ON CONFLICT DO NOTHING;
--> INSERT 0 1
INSERT INTO stock AS s (item, qty) VALUES ('kiwi', 10), ('plum', 10), ('date', 10)
ON CONFLICT (item) DO UPDATE SET qty = s.qty + excluded.qty WHERE s.price IS NULL;
--> INSERT 0 2
INSERT INTO stock SELECT item, sum(qty) FROM moves GROUP BY item ON CONFLICT ON CONSTRAINT stock_pkey DO UPDATE SET price = excluded.qty;
--> INSERT 0 3
SELECT * FROM stock;
--> date | 10 | NULL
--> fig | 10 | NULL
--> kiwi | 11 | NULL
--> lime | 9 | 7
--> plum | 1 | 9
--> sloe | 0 | 1
INSERT INTO stock VALUES ('fig', 1), ('fig', 2) ON CONFLICT (item) DO UPDATE SET qty = excluded.qty;
--> ERROR 21000: ON CONFLICT DO UPDATE cannot change a row twice: two of the new rows have the same key
INSERT INTO stock VALUES ('yam', 1), ('yam', 2) ON CONFLICT (item) DO UPDATE SET qty = excluded.qty;
--> ERROR 21000: ON CONFLICT DO UPDATE cannot change a row twice: two of the new rows have the same key
INSERT INTO stock VALUES ('fig', 1) ON CONFLICT (item) DO UPDATE SET qty = qty + 1;
--> ERROR 42702: column "qty" is ambiguous
--> HINT: Write stock.qty or excluded.qty.
--> AT: qty + 1
INSERT INTO stock VALUES ('fig', 1) ON CONFLICT (qty) DO NOTHING;
--> ERROR 42P10: table "stock" has no PRIMARY KEY or UNIQUE constraint on these columns
--> HINT: Declare one: ALTER TABLE stock ADD UNIQUE (qty).
--> AT: ON CONFLICT (qty) DO NOTHING
INSERT INTO stock VALUES ('fig', 1) ON CONFLICT DO UPDATE SET qty = 1;
--> ERROR 42601: ON CONFLICT DO UPDATE needs the key's columns or its constraint
--> AT: ON CONFLICT DO UPDATE SET qty

-- NULL conflicts with nothing, and with no key named, every key counts.
CREATE TABLE seats (guest int UNIQUE, seat int UNIQUE);
--> NOTICE: the key "seats_guest_key" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.
--> NOTICE: the key "seats_seat_key" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.
BEGIN;
INSERT INTO seats VALUES (1, 1);
--> INSERT 0 1
INSERT INTO seats VALUES (1, 2), (2, 1), (NULL, 3), (NULL, 4), (5, 4), (6, 6), (6, 6) ON CONFLICT DO NOTHING;
--> INSERT 0 3
INSERT INTO seats VALUES (NULL, 8), (NULL, 9) ON CONFLICT (guest) DO UPDATE SET seat = 0;
--> INSERT 0 2
COMMIT;
SELECT * FROM seats;
--> 1 | 1
--> 6 | 6
--> NULL | 3
--> NULL | 4
--> NULL | 8
--> NULL | 9

PREPARE restock (int) AS UPDATE stock SET qty = $1 WHERE item = $2;
EXECUTE restock ('42', 'fig');
--> UPDATE 1
PREPARE above AS SELECT item FROM stock WHERE qty > $1;
EXECUTE above ('40');
--> fig
EXECUTE above (1, 2);
--> ERROR 42601: "above" takes 1 parameters, not 2
--> AT: above (1, 2)

-- What skep cannot do.
INSERT INTO seats VALUES (20, 20), (21, 20), (21, 22) ON CONFLICT DO NOTHING;
--> ERROR 0A000: ON CONFLICT DO NOTHING is not supported for new rows that conflict in a chain of different keys
DELETE FROM stock RETURNING item;
--> ERROR 0A000: RETURNING is not supported
--> HINT: SELECT the rows in the same transaction.
--> AT: RETURNING item
INSERT INTO moves SELECT * FROM moves RETURNING *;
--> ERROR 0A000: RETURNING is not supported
--> HINT: SELECT the rows in the same transaction.
--> AT: RETURNING *
UPDATE stock SET (qty, price) = (SELECT qty, qty FROM moves LIMIT 1);
--> ERROR 0A000: setting several columns from a query that has a LIMIT, or does not list one value for each, is not supported
--> HINT: Use UPDATE ... FROM.
--> AT: SELECT qty, qty FROM moves LIM

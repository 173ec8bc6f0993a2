-- What has no meaning is refused, at its place and with a way out.
CREATE TABLE orders (id INT, customer_id INT, amount DOUBLE) PARTITIONED BY (day STRING);
CREATE TABLE customers (id INT, name STRING);
SELECT custmer_id FROM orders;
SELECT o.amont FROM orders o;
SELECT orders.id FROM orders o;
SELECT * FROM ordrs;
SELECT id FROM orders JOIN customers ON customer_id = customers.id;
SELECT 1 FROM orders JOIN orders;
SELECT name FROM orders LEFT SEMI JOIN customers c ON customer_id = c.id;
SELECT 1 FROM orders JOIN customers USING (name);
SELECT amount, count(*) FROM orders GROUP BY id;
SELECT id FROM orders WHERE sum(amount) > 1;
SELECT sum(max(amount)) FROM orders;
SELECT grouping(amount) FROM orders GROUP BY ROLLUP (id);
SELECT DISTINCT id FROM orders ORDER BY amount;
SELECT id FROM orders ORDER BY 2;
SELECT uper(name) FROM customers;
SELECT upper(name, id) FROM customers;
SELECT id, explode(array(1)) FROM orders;
SELECT 1 FROM orders LATERAL VIEW explode(map(1, 2)) e AS only_one;
SELECT 1 FROM customers TABLESAMPLE (BUCKET 1 OUT OF 2);
INSERT INTO orders SELECT id, name FROM customers;
INSERT INTO customers (id, nam) VALUES (1, 'a');
INSERT INTO customers VALUES (array(1), 'a');
INSERT INTO orders PARTITION (month = 1) VALUES (1, 2, 3);

-- In Hive's quoting these are strings, but their author meant the column.
SELECT "id" FROM orders;
SELECT 1 FROM orders WHERE "id" = 1;
SELECT named_struct("id", id) FROM orders;

-- The strict checks.
SET hive.mapred.mode=strict;
SELECT id FROM customers ORDER BY id;
SELECT 1 FROM customers a, customers b WHERE a.id = 1;
SELECT 1 FROM customers a, customers b WHERE a.id = b.id;
SELECT id FROM orders;
SELECT id FROM (SELECT * FROM orders UNION ALL SELECT * FROM orders) twice WHERE day = 'mon';

-- Values that are equal though they are spelled differently.
SET skep.dialect = postgres;
CREATE TABLE docs (doc jsonb);
INSERT INTO docs VALUES ('10'), ('9'), ('9.00'), ('-2.5'), ('-20'), ('0.0'), ('0.05'), ('"b"'), ('"ab"'), ('null'), ('true'), ('false'),
  ('[]'), ('[2]'), ('[1, 1]'), ('{}'), ('{"a": 1}'), ('{"a": 1.0}'), ('{"a": 0, "b": 0}'), (NULL);
--> INSERT 0 20
SELECT doc, rank() OVER (ORDER BY doc) FROM docs ORDER BY doc, doc::text;
--> [] | 1
--> null | 2
--> "ab" | 3
--> "b" | 4
--> -20 | 5
--> -2.5 | 6
--> 0.0 | 7
--> 0.05 | 8
--> 9 | 9
--> 9.00 | 9
--> 10 | 11
--> false | 12
--> true | 13
--> [2] | 14
--> [1, 1] | 15
--> {} | 16
--> {"a": 1.0} | 17
--> {"a": 1} | 17
--> {"a": 0, "b": 0} | 19
--> NULL | 20
SELECT count(DISTINCT doc), count(*) FILTER (WHERE doc > '9' AND doc < 'false') FROM docs;
--> 17 | 1
SELECT doc, count(*) FROM docs GROUP BY doc HAVING count(*) > 1;
--> 9 | 2
--> {"a": 1.0} | 2
SELECT count(*) FROM docs a JOIN docs b ON a.doc = b.doc;
--> 23
SELECT count(*) FROM docs WHERE doc IN (SELECT '9.0'::jsonb);
--> 2
SELECT '[1e2]'::jsonb = '[100]', greatest('9'::jsonb, '10'), array_position(ARRAY['1.0'::jsonb], '1');
--> true | 10 | 1

SELECT ARRAY[INTERVAL '1 day'] = ARRAY[INTERVAL '24 hours'], ARRAY[INTERVAL '1 day'] @> ARRAY[INTERVAL '24 hours'];
--> true | true
SELECT count(*) FROM (SELECT ARRAY[INTERVAL '1 day'] UNION SELECT ARRAY[INTERVAL '24 hours']) spans;
--> 1
SELECT count(DISTINCT ROW(span)) FROM (VALUES (INTERVAL '1 mon'), (INTERVAL '30 days')) spans (span);
--> 1
WITH RECURSIVE spans (span) AS (SELECT INTERVAL '1 day' UNION SELECT INTERVAL '24 hours' FROM spans) SELECT * FROM spans;
--> 1 day
SELECT max(doc) FROM docs;
--> ERROR 42883: function max(jsonb) does not exist
--> HINT: Cast the arguments to the types that it takes.
--> AT: max(doc) FROM docs

-- The members of complex values compare as exactly as they do alone.
CREATE TABLE t (ids ARRAY<BIGINT>, texts ARRAY<STRING>, id BIGINT, text STRING);
INSERT INTO t VALUES (array(9007199254740993), array('9007199254740992'), 9007199254740993, '9007199254740992'),
  (array(7), array('7.0'), 7, '07');
--> INSERT 0 2
SELECT ids = texts, texts = ids, array_contains(ids, text), array_contains(texts, id), array_position(ids, text),
  struct(id, 1) = struct(text, 1.0), map(1, id) = map('1', text)
FROM t ORDER BY id;
--> true | true | true | true | 1 | true | true
--> false | false | false | false | 0 | false | false
SELECT a.id FROM t a JOIN t b ON a.ids = b.texts;
--> 7
SELECT array(CAST(1 AS DECIMAL(38,0))) = array(1.4), array(CAST(1 AS DECIMAL(38,0))) = array(1.0);
--> false | true

-- The two zeros are one key.
SELECT map(0.0D, 'a', -0.0D, 'b');
--> {0.0:"b"}

SELECT count(*) OVER (ORDER BY d RANGE 1 PRECEDING) FROM (SELECT CAST(id / 10 AS DECIMAL(38,38)) AS d FROM t) s;
--> 1
--> 1

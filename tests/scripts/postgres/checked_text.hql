-- uuid, json, jsonb and time are checked when they are stored or cast.
SET skep.dialect = postgres;
CREATE TABLE c (u UUID, j JSON, b JSONB, t TIME, plain TEXT) STORED AS PARQUET;
INSERT INTO c VALUES ('{A0EEBC99-9C0B4EF8-BB6D6BB9-BD380A11}', '{"b":[1, 2.50],"a":"x"}', '{"bb":1,"a":null,"bb":2}', '4:05', '{"k": {"n": 7}}');
--> INSERT 0 1
-- @columns
SELECT * FROM c;
--> u uuid | j json | b jsonb | t time | plain text
--> a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | {"b":[1, 2.50],"a":"x"} | {"a": null, "bb": 2} | 04:05:00 | {"k": {"n": 7}}
SELECT j -> 'b' -> -1, j ->> 'a', j #>> '{b,0}', b ->> 'a', (plain -> 'k' ->> 'n')::int + 1, b @> '{"bb": 2}', b || '{"c": 3}' FROM c;
--> 2.50 | x | 1 | NULL | 8 | true | {"a": null, "c": 3, "bb": 2}
SELECT count(*) FROM c WHERE u = 'a0eebc999c0b4ef8bb6d6bb9bd380a11' AND t < '10:00' AND t > '4:00';
--> 1
SELECT json_agg(json_build_object('id', u, 'at', TIMESTAMP '2024-01-31 10:00')) FROM c;
--> [{"id" : "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "at" : "2024-01-31T10:00:00"}]
INSERT INTO c (u) VALUES ('a0eebc99');
--> ERROR 22P02: invalid input syntax for type uuid: "a0eebc99"
--> DETAIL: It is the value for column "u".
--> AT: 'a0eebc99')
INSERT INTO c (j) VALUES ('{"a": }');
--> ERROR 22P02: invalid input syntax for type json: "{"a": }"
--> DETAIL: It is the value for column "j".
--> AT: '{"a": }')
INSERT INTO c (t) VALUES ('25:00');
--> ERROR 22008: date/time field value out of range: "25:00"
--> DETAIL: It is the value for column "t".
--> AT: '25:00')
--| not a uuid
COPY c (u) FROM STDIN;
--> ERROR 22P02: COPY c, line 1, column u: "not a uuid" is not a valid uuid
--> DETAIL: No rows were loaded.
SELECT j = j FROM c;
--> ERROR 42883: operator does not exist: json = json
--> HINT: Cast both sides to jsonb or to text.
--> AT: j = j FROM c
SELECT 'bee' ->> 'a';
--> ERROR 22P02: invalid input syntax for type json: "bee"
--> DETAIL: expected value at line 1 column 1.
SELECT json_array_length(j) FROM c;
--> ERROR 22023: the JSON value is of type object, not array
-- HiveQL checks them too.
SET skep.dialect = hive;
INSERT INTO c (u) SELECT plain FROM c;
--> ERROR 22P02: invalid input syntax for type uuid: "{"k": {"n": 7}}"
SELECT count(*), max(get_json_object(j, '$.a')) FROM c;
--> 1 | x
SELECT t > '4:00', t + INTERVAL '1' HOUR, u = 'a0eebc999c0b4ef8bb6d6bb9bd380a11', upper(u) = 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11' FROM c;
--> true | 05:05:00 | true | true
SELECT (repeat('[', 201) || repeat(']', 201))::jsonb;
--> ERROR 54000: the JSON is nested more than 200 levels deep
--> AT: (repeat('[', 201) || repeat(']

-- The types that only the system catalog has.
SET skep.dialect = postgres;
CREATE TABLE wax (id int);
CREATE TABLE visits (note text, day date, hive int, CONSTRAINT once UNIQUE (hive, day) DISABLE);
--> NOTICE: the key "once" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.

-- @columns
SELECT oid::regclass, relname, relkind, relnamespace, relnamespace::regnamespace, 23::regtype FROM pg_class WHERE relname = 'wax';
--> oid regclass | relname name | relkind char | relnamespace oid | relnamespace regnamespace | regtype regtype
--> wax | wax | r | 1153775525 | "default" | integer

-- A reference prints as its name, but compares, sorts and groups by its oid.
SELECT oid::regclass FROM pg_class WHERE relname IN ('wax', 'visits') ORDER BY 1;
--> wax
--> visits
SELECT attrelid::regclass, count(*) FROM pg_attribute WHERE attrelid IN ('wax'::regclass, 'visits'::regclass) GROUP BY 1;
--> visits | 3
--> wax | 1
SELECT 'pg_class'::regclass = 1259, 'pg_class'::regclass::int, 1259::regclass::text, 'int4'::regtype || '[]', 0::regclass, 7::regclass;
--> true | 1259 | pg_class | integer[] | - | 7
SELECT ARRAY['wax', 'visits']::regclass[], '{23,25}'::regtype[], to_json('wax'::regclass), format('%s', 'wax'::regclass);
--> {wax,visits} | {integer,text} | "wax" | wax
SELECT typname FROM pg_type WHERE typinput = 'boolin'::regproc AND oid = ANY ('{16,17}');
--> bool
SELECT 'pg_class'::regclass UNION SELECT 1259::oid;
--> pg_class
SELECT (-1)::oid, '12'::oid < 13, oid('12'), text(12), "char"('abc'), 'abc'::"char", '{1}'::_int4, 'x'::information_schema.sql_identifier;
--> 4294967295 | true | 12 | 12 | a | a | {1} | x
SELECT typname[0] = '_', typname[1], typname[9] FROM pg_type WHERE oid = 1007;
--> true | i |
SELECT relkind FROM pg_class WHERE relname = 'wax' UNION ALL SELECT 'table'::text;
--> r
--> table
SELECT 4294967296::oid;
--> ERROR 22003: oid out of range
SELECT 'twelve'::oid;
--> ERROR 22P02: invalid input syntax for type oid: "twelve"
--> AT: 'twelve'::oid
SELECT relname FROM pg_class WHERE oid = relname;
--> ERROR 42883: operator does not exist: oid = name
--> HINT: Cast one side to the type of the other.
--> AT: oid = relname
SELECT 1.5::regclass;
--> ERROR 42846: cannot cast type numeric to oid
--> AT: 1.5::regclass

-- A vector counts from 0, even once it is cast to an array.
SELECT indkey, indkey::text, indkey::int2[], indkey[0], indkey[2], (indkey::int[])[1], indkey[:0], indkey[1:] FROM pg_index;
--> 3 2 | 3 2 | {3,2} | 3 | NULL | 2 | {3} | {2}
SELECT array_lower(indkey, 1), array_upper(indkey, 1), array_length(indkey, 1), array_dims(indkey), array_position(indkey, 2::int2)
FROM pg_index;
--> 0 | 1 | 2 | [0:1] | 1
SELECT 3 = ANY (indkey), indkey = '3 2', indkey::int2[] = '{3,2}', indkey @> ARRAY[2], array_to_string(indkey, '+') FROM pg_index;
--> true | true | true | true | 3+2
SELECT generate_subscripts(indkey, 1), unnest(indkey), (information_schema._pg_expandarray(indkey)).n FROM pg_index;
--> 0 | 3 | 1
--> 1 | 2 | 2
SELECT (SELECT indkey FROM pg_index)[0], keys[0] FROM (SELECT indkey::int2[] AS keys FROM pg_index) i;
--> 3 | 3
SELECT array_cat(indkey, indkey) FROM pg_index;
--> {3,2,3,2}
SELECT indkey::int2[] || 7, to_json(indkey::int[]), '10'::int2vector::int[] > '9'::int2vector::int[] FROM pg_index;
--> {3,2,7} | [3,2] | true
-- @columns
SELECT indkey::int8[], indclass, indclass::oid[], '1 70000'::oidvector, '"pg_catalog"."_int4"'::regtype FROM pg_index;
--> indkey _int8 | indclass oidvector | indclass _oid | oidvector oidvector | regtype regtype
--> {3,2} | 0 0 | {0,0} | 1 70000 | integer[]
SELECT '1 x'::int2vector;
--> ERROR 22P02: invalid input syntax for type int2vector: "1 x"
--> AT: '1 x'::int2vector

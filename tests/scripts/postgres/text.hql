-- Text, patterns and arrays.
SET skep.dialect = postgres;
CREATE TABLE w (id INT, s TEXT, pattern TEXT) STORED AS PARQUET;
INSERT INTO w VALUES (1, 'Ada Lovell', '^a'), (2, E'50%\nof_it', '%.of'), (3, NULL, NULL);
--> INSERT 0 3
SELECT substr(s, 0, 3), substring(s FOR 2), left(s, -7), right(s, 2), replace(s, '', '-') = s, concat(id, true, NULL) FROM w;
--> 50 | 50 | 50 | it | true | 2t
--> Ad | Ad | Ada | ll | true | 1t
--> NULL | NULL | NULL | NULL | NULL | 3t
SELECT substr('bee', 1, -1);
--> ERROR 22011: negative substring length not allowed
SELECT split_part(s, ' ', id - 1) FROM w;
--> ERROR 22023: field position must not be zero
SELECT id, s LIKE '%\%%', s LIKE '%!_%' ESCAPE '!', s ~~* 'ADA%', s !~~ 'A%', s NOT LIKE ALL (ARRAY['A%', 'x']) FROM w;
--> 1 | false | false | true | false | false
--> 2 | true | true | false | true | true
--> 3 | NULL | NULL | NULL | NULL | NULL
SELECT 'a' LIKE 'a\';
--> ERROR 22025: LIKE pattern must not end with escape character
--> AT: 'a' LIKE 'a\'
SELECT 'a' LIKE 'a' ESCAPE 'ab';
--> ERROR 22025: the escape must be one character
--> AT: 'a' LIKE 'a' ESCAPE 'ab'
SELECT id, s ~* pattern, s ~ '\mLovell\M', s ~ '(?n)^of', s SIMILAR TO '(Ada|Eve) %', substring(s FROM '(\d+)%') FROM w;
--> 1 | true | true | false | true | NULL
--> 2 | true | false | true | false | 50
--> 3 | NULL | NULL | NULL | NULL | NULL
SELECT substring('foobar' SIMILAR '%#"o_b#"%' ESCAPE '#'), regexp_replace('banana', 'a', '[\&]', 3, 2), regexp_split_to_array('a b', '');
--> oob | banan[a] | {a," ",b}
SELECT 'a' ~ '(';
--> ERROR 2201B: invalid regular expression '('
--> DETAIL: Opening parenthesis without closing parenthesis
--> AT: 'a' ~ '('
SELECT regexp_replace('a', 'a', 'b', 'z');
--> ERROR 22023: invalid regular expression option: "z"
SELECT s FROM w WHERE id = 1 ORDER BY s COLLATE "C";
--> Ada Lovell
SELECT s COLLATE "en_US" FROM w;
--> ERROR 0A000: the collation "en_US" is not supported
--> HINT: Text is ordered by its bytes, as with COLLATE "C".
--> AT: "en_US" FROM w
SELECT format('%2$s %1$-4s|%3$L %I', 1, 'b', NULL, 'Name');
--> b 1   |NULL "Name"
SELECT format('%s %s', 1);
--> ERROR 22023: format: there are too few arguments
SELECT to_char(1234.5, 'FM9,999.00'), to_char(-12, 'S000'), to_char(0.5, '9.99'), to_char(1234, '99'), to_char(2, 'FM9th');
--> 1,234.50 | -012 |   .50 |  ## | 2nd
SELECT to_char(4, 'RN');
--> ERROR 0A000: RN, EEEE or V in a number's template is not supported
--> AT: to_char(4, 'RN')
-- @columns
SELECT ARRAY[id, NULL], ARRAY[s, 'NULL', ''], (ARRAY[1, 2, 3])[id:], ARRAY[[1, 2], [3, id]] FROM w WHERE id <> 2;
--> array _int4 | array _text | array _int4 | array text
--> {1,NULL} | {"Ada Lovell","NULL",""} | {1,2,3} | {{1,2},{3,1}}
--> {3,NULL} | {NULL,"NULL",""} | {3} | {{1,2},{3,3}}
SELECT id, id = ANY ('{1,NULL}'), id < ALL (ARRAY[3, 4]), id = ANY ('{}'), ARRAY[id] <@ '{1,2}', array_position(ARRAY[2, NULL], nullif(id, 3)) FROM w;
--> 1 | true | true | false | true | NULL
--> 2 | NULL | true | false | true | 1
--> 3 | NULL | false | false | false | 2
SELECT '{1,x}'::int[];
--> ERROR 22P02: invalid input syntax for type integer: "x"
--> AT: '{1,x}'::int[]
SELECT '{{1},{2}}'::int[];
--> ERROR 0A000: the text of an array of several dimensions is not supported
--> HINT: Write ARRAY[ARRAY[...], ...].
--> AT: '{{1},{2}}'::int[]
SELECT string_agg(id::text, coalesce(pattern, '/') ORDER BY id DESC), array_agg(DISTINCT id % 2), array_agg(id) FILTER (WHERE id > 3) FROM w;
--> 3%.of2^a1 | {0,1} | NULL
SELECT array_agg(DISTINCT id ORDER BY s) FROM w;
--> ERROR 42P10: in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list
--> AT: s) FROM w
SELECT collect_list(id ORDER BY id) FROM w;
--> ERROR 0A000: ORDER BY inside collect_list is not supported
--> HINT: Use array_agg.
--> AT: collect_list(id ORDER BY id) F
SELECT mode() WITHIN GROUP (ORDER BY id % 2), percentile_disc(ARRAY[0.5, 1]) WITHIN GROUP (ORDER BY s DESC) FROM w;
--> 1 | {"Ada Lovell","50%
--> of_it"}
SELECT id, string_agg(id::text, '<') OVER (ORDER BY id), avg(id) OVER (ORDER BY id) FROM w ORDER BY id;
--> 1 | 1 | 1.0000000000000000
--> 2 | 1<2 | 1.5000000000000000
--> 3 | 1<2<3 | 2.0000000000000000

-- Of the alternatives that match at one place, the longest wins.
SELECT substring('abc' FROM 'a|ab'), regexp_replace('St Street', 'St|Street', '<\&>', 'g'), regexp_match('x 1.25', '(\d+)|(\d+)\.(\d+)');
--> ab | <St> <Street> | {NULL,1,25}
SELECT regexp_split_to_array('a--b-c', '-|--'), regexp_count('abab', 'a|ab|b'), regexp_instr('éab', 'a|ab', 1, 1, 1);
--> {a,b,c} | 2 | 4
SELECT regexp_replace('AB ab abc', '\y(?:a|ab)\y|c|bc', '_', 'gi'), regexp_replace('ab', '|a', '_', 'g');
--> _ _ a_ | __b_
SELECT regexp_replace('ab', '(a|ab)\.?', '_'), regexp_replace('ab', 'a?(ab)?', '_'), regexp_replace('aab', '(a|x)+?', '_');
--> _ | _ | _ab
-- The search for each match can be stopped.
SET statement_timeout = 200;
SELECT length(regexp_replace(repeat('a', n), 'a|a.*b', '', 'g')) FROM generate_series(500000, 500000) n;
--> ERROR 57014: canceling statement due to statement timeout

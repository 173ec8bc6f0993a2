-- As in Java, $ also matches before a line end that closes the text, and a dot takes no line end.
SELECT 'ab\n' RLIKE 'b$', 'ab\r\n' RLIKE '^ab$', 'ab\n\n' RLIKE 'b$', 'a\nb' RLIKE '(?m)a$', '$\n' RLIKE '^[$]$';
--> true | true | false | true | true
SELECT hex(regexp_replace('a\r\n', '$', '!')), 'a\rb' RLIKE 'a.b', 'a\rb' RLIKE '(?s)a.b', 'a.' RLIKE '[]a][.]';
--> 61210D0A21 | false | true | true
-- An empty match may follow another match.
SELECT regexp_replace('abc', '.*', '-'), regexp_replace('baac', 'a*', '-'), split('é,b', ',?');
--> -- | -b--c- | ["é","","b",""]
SELECT 'é' RLIKE '\\w', 'é' RLIKE '(?U)\\w', 'a' RLIKE '\\p{javaLowerCase}', '~' RLIKE '[~~]';
--> false | true | true | true

-- A subscript after [*] applies to each element.
SELECT get_json_object(j, '$.a[*][0]'), get_json_object(j, '$.a[*][*]'), get_json_object(j, '$.a[*][2]'), get_json_object('[7]', '$.[0]')
FROM (SELECT '{"a":[[1,2],[3,4,5],6]}' AS j) s;
--> [1,3] | [1,2,3,4,5] | 5 | 7

-- The order of a map's entries does not count in a comparison.
SELECT map(1, 'a', 2, 'b') = map(2, 'b', 1, 'a'), array(struct(map(1, 1, 2, 2))) IN (array(struct(map(2, 2, 1, 1)))), map(1, 2) = map(2, 1);
--> true | true | false
SELECT sort_array(array(map('b', 1, 'a', 9), map('b', 2, 'a', 3)));
--> [{"b":2,"a":3},{"b":1,"a":9}]

-- A variance has Hive's last digits, unless Hive's sum of squares would cancel.
SELECT stddev_pop(x), sqrt((sum(x * x) - sum(x) * sum(x) / 3) / 3) FROM (VALUES (10.1D x), (10.7D), (13.9D)) v;
--> 1.6679994670929155 | 1.6679994670929155
SELECT var_pop(x), var_samp(x) FROM (VALUES (1000000001D x), (1000000002D), (1000000003D)) v;
--> 0.6666666666666666 | 1.0

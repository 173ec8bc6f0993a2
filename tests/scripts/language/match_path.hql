-- matchpath gives a row for each row at which the pattern matches, with the matching rows in tpath.
CREATE TABLE weights (hive STRING, week INT, gain INT);
INSERT INTO weights VALUES ('b', 2, -1), ('a', 4, 3), ('a', 1, -2), ('a', 2, -1), ('a', 3, -4), ('a', 5, -1), ('b', 1, -3), ('b', 3, NULL);
--> INSERT 0 8
SELECT * FROM matchpath(ON weights PARTITION BY hive ORDER BY week
    arg1('loss.loss+'), arg2('loss'), arg3(gain < 0), arg4('hive, week, size(tpath) AS weeks, tpath.gain AS gains'));
--> a | 1 | 3 | [-2,-1,-4]
--> a | 2 | 2 | [-1,-4]
--> b | 1 | 2 | [-3,-1]
SELECT * FROM matchpath(ON weights PARTITION BY hive ORDER BY week
    arg1('LOSS*.GAIN'), arg2('loss'), arg3(gain < 0), arg4('gain'), arg5(gain > 0), arg6('hive, week, size(tpath) AS weeks'));
--> a | 1 | 4
--> a | 2 | 3
--> a | 3 | 2
--> a | 4 | 1
SELECT * FROM matchpath(ON (SELECT * FROM weights WHERE week > 9) ORDER BY week arg1('loss'), arg2('loss'), arg3(gain < 0), arg4('week'));
--> (no rows)
SELECT * FROM matchpath(ON weights ORDER BY week arg1('loss.gain'), arg2('loss'), arg3(gain < 0), arg4('week'));
--> ERROR 42704: the pattern's symbol "gain" is not defined
--> AT: 'loss.gain'), arg2('loss'), ar
SELECT * FROM matchpath(ON weights ORDER BY week arg1('loss'), arg2('loss'), arg3(gain < 0), arg4('wek'));
--> ERROR 42703: column "wek" does not exist
--> HINT: The closest name is "week".
--> AT: 'wek'))
SELECT * FROM matchpath(ON weights ORDER BY week arg1('loss'), arg2('week'));
--> ERROR 42883: matchpath takes a pattern, a name and a condition for each symbol, and a select list
--> AT: matchpath(ON weights ORDER BY

CREATE TABLE t (id INT, name VARCHAR(8), born DATE) STORED AS PARQUET;

-- A spreadsheet's file: a header, CRLF, quotes and a blank line. An empty field is NULL unless it is quoted.
--| ID,Name,Born<CR>
--| 1,"a, ""b""",2020-01-31<CR>
--| <CR>
--| 2.0,"",<CR>
COPY t FROM STDIN CSV HEADER;
COPY t TO STDOUT;
COPY (SELECT * FROM t ORDER BY id) TO STDOUT CSV HEADER;

-- Each of these names its cause, and loads nothing.
--| id,name,born
COPY t FROM STDIN CSV;
--| name,id,born
COPY t FROM STDIN CSV HEADER;
--| 3;c;2020-01-31
COPY t FROM STDIN CSV;
--| 3,c,2020-01-31
COPY t FROM STDIN;
--| 3,"two
--| lines",31/01/2020
COPY t FROM STDIN CSV;
--| 3,c,2020-01-31
--| 4,d,31/01/2020
COPY t FROM STDIN CSV;
--| 3.5,c,
COPY t FROM STDIN CSV;
--| 3,"c,
COPY t FROM STDIN CSV;
COPY t (id, nme) FROM STDIN;
COPY t TO STDOUT (FORMAT csv, DELIMITER '||');
SELECT count(*) FROM t;

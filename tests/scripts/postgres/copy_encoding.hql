SET skep.dialect = postgres;
CREATE TABLE words (word text);
-- The two bytes of é in UTF-8 are two letters in Latin-1.
--| café
COPY words FROM STDIN WITH (FORMAT "csv", ENCODING 'LATIN1');
--> COPY 1
SELECT word FROM words;
--> cafÃ©
COPY words TO STDOUT (ENCODING 'WIN1252');
--> café
--> COPY 1
COPY words TO STDOUT (ENCODING 'KOI8R');
--> ERROR 22P05: the character set KOI8-R has no "Ã"
--| fine
--| Á
COPY words FROM STDIN (ENCODING 'WIN1252');
--> ERROR 22021: COPY words, line 2: the bytes are not text in that character set
--> DETAIL: No rows were loaded.
COPY words FROM STDIN (ENCODING 'UTF-16');
--> ERROR 22023: COPY has no encoding "utf-16"
--> HINT: Use one such as UTF8, LATIN1, WIN1252, SJIS or GBK.
--> AT: ENCODING 'UTF-16')
COPY words FROM STDIN WHERE word <> '';
--> ERROR 0A000: COPY ... WHERE is not supported
--> HINT: Copy to a temporary table, and INSERT from it.
--> AT: WHERE word <> ''

-- As in PostgreSQL, a number is rounded to its column's scale.
CREATE TABLE prices (price numeric(4, 2));
--| 1.005
COPY prices FROM STDIN;
--> COPY 1
SELECT price FROM prices;
--> 1.01

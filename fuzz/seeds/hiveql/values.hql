SELECT 1Y + 2S * 3L DIV 4 % 1.50BD, -1e3 / 0, ~1 ^ 2 & 3 | 4, _UTF-8 0xC3A9 || '\u00e9\n' 'b', E'\x41', $1, NULL IS NOT TRUE;
SELECT DATE '2020-02-29' + INTERVAL '1-2' YEAR TO MONTH, TIMESTAMP '2020-01-01 10:00:00.5' - 1 day, EXTRACT(dow FROM dt), FLOOR(ts TO HOUR) FROM t;
SELECT CAST('2020-W01-3' AS DATE FORMAT 'IYYY-"W"IW-ID'), date_format('2020-01-02', 'EEE, d MMM yyyy'), unix_timestamp('1/2/2020', 'M/d/y'), '1'::numeric(5,2);
SELECT CASE WHEN (1, 'a') IN ((1, 'b')) THEN map(1, 2) END, TRIM(BOTH 'x' FROM 'xa'), printf('%5.2f %-3s', 1.5, 'a'), format_number(1234.5, '#,##0.0');
SELECT regexp_replace('ab\n', '(?<n>[a-c&&[^b]])\\p{Alpha}$', '$1${n}'), get_json_object('{"a":[[1]]}', '$.a[*][0]'), xpath('<a b="1"/>', '//@b'), parse_url('http://a/b?c=d', 'QUERY', 'c');

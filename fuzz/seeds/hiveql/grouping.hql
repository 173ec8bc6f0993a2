SELECT i, grouping__id, grouping(s), count(DISTINCT de, f), sum(d) FILTER (WHERE b) FROM t GROUP BY i, s WITH ROLLUP HAVING max(bi) > 1;
SELECT i + 1, percentile_disc(0.5) WITHIN GROUP (ORDER BY d DESC) FROM t GROUP BY i + 1, c GROUPING SETS ((i + 1, c), c, ());
SELECT lag(s, 2, 'x') IGNORE NULLS OVER w, avg(de) OVER (w RANGE BETWEEN 1 PRECEDING AND CURRENT ROW) FROM t WINDOW w AS (PARTITION BY b ORDER BY dt) QUALIFY rank() OVER w = 1;
SELECT n FROM matchpath(ON t PARTITION BY s ORDER BY i arg1('x.x*'), arg2('x'), arg3(b), arg4('size(tpath) AS n'));

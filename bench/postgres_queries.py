"""Random tables, expressions and queries in PostgreSQL's SQL.

A form is a text in which `<type>` stands for any expression of that type, and `<a;b;c>` for one of those texts.
"""

import random
from dataclasses import dataclass, field

ROWS = 24

# Each column's type, the kind of expression that it is, and its values.
COLUMNS: dict[str, tuple[str, str, list[str]]] = {
    "i": ("int", "int", ["0", "1", "2", "3", "-1", "-7", "7", "10", "12", "100", "255", "2147483647"]),
    "k": ("int", "small", ["0", "1", "2", "3", "4", "-1", "-2", "5"]),
    "h": ("smallint", "int", ["0", "1", "-3", "50", "32767"]),
    "b": ("bigint", "big", ["0", "1", "-5", "7", "3000000000", "-9000000000", "123456789012"]),
    "n": ("numeric(10,2)", "exact", ["0.00", "0.50", "1.50", "2.50", "-2.50", "12.75", "0.49", "100.00", "-999.99"]),
    "m": ("numeric(18,6)", "exact", ["0.000125", "1.000000", "-3.141593", "1234567.891000", "0.500000"]),
    "f": ("float8", "float", ["0", "0.5", "1.5", "2.5", "-2.5", "0.1", "1e10", "1234567.891", "-0.000012", "1e15"]),
    "r": ("real", "real", ["0", "0.25", "-1.5", "3.1", "1234567"]),
    "s": (
        "text",
        "text",
        [
            *("''", "'a'", "'Ada Lovell'", "'bo_diddle'", "'Cléo 50%'", "'O''Neil'", "'a,b,,c'", "'  padded '"),
            *("'eve42 x7'", "'a.b.c'", r"'back\slash'", "'12'", "'ÉCOLE'", "'null'", "E'two\\nlines'"),
        ],
    ),
    "v": ("varchar(8)", "text", ["'Oslo'", "'Lima'", "'oslo'", "'7'", "'a b'"]),
    "p": ("boolean", "bool", ["true", "false"]),
    "d": (
        "date",
        "date",
        ["'2024-01-31'", "'2024-02-29'", "'2023-12-31'", "'2021-01-03'", "'2000-01-01'", "'1969-07-20'"],
    ),
    "t": (
        "timestamp",
        "timestamp",
        [
            *("'2024-01-31 10:17:42'", "'2024-03-01 23:59:59.5'", "'2024-03-31 02:30:00'", "'2024-10-27 02:30:00'"),
            *("'2023-12-31 00:00:00'", "'1999-12-31 12:00:00.000123'", "'1969-12-31 23:59:59.25'"),
        ],
    ),
    "z": (
        "timestamptz",
        "instant",
        ["'2024-03-30 12:00:00+00'", "'2024-10-27 00:30:00+00'", "'2020-06-01 08:05:00-07'"],
    ),
    "c": ("time", "time", ["'00:00:00'", "'08:15:23.5'", "'12:00:00'", "'23:59:59'"]),
    "u": ("uuid", "uuid", ["'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "'00000000-0000-0000-0000-000000000001'"]),
    "j": (
        "json",
        "json",
        [
            """'{"a": 1, "b": {"c": [1, "x", null]}, "s": "t\\"u"}'""",
            """'[1,  2.50, {"a": true}]'""",
            """'"a"'""",
            "'null'",
        ],
    ),
}

DATE_FIELDS = "<year;month;day;quarter;week;dow;isodow;doy;isoyear;decade;century;millennium;epoch>"
CLOCK_FIELDS = "<hour;minute;second;milliseconds;microseconds;epoch>"
PERIODS = "'<second;minute;hour;day;week;month;quarter;year;decade;century;milliseconds>'"
ZONES = "'<UTC;Europe/Oslo;America/Lima;Asia/Kolkata;PST;CET;UTC+3;-05:30>'"
COMPARISONS = "<=;!=;LESS;LESS=;MORE;MORE=;IS DISTINCT FROM;IS NOT DISTINCT FROM>"
REGEXES = (
    r"'<a;^[a-z];\d+;[aeiou];(\w+) (\w+);l+;^$;.;[[:upper:]];\s+;\mx;e\M;[^a-z];(d)\1;o.*l;o.*?l;[,.]+;b*;(x)?(\d);\ya;"
    r"l|ll|llo;(\d)|(\d\d+);[a-z]|[a-z]+ >'"
)
DATE_TEMPLATES = (
    '\'<YYYY-MM-DD;HH24:MI:SS.US;Dy DD Mon YY;FMMonth FMDDth, YYYY;IYYY-"W"IW-ID;Day;MONTH;hh12:mi am;Q WW W DDD D;'
    "J;CC RM;SSSS MS FF2;Y,YYY YYY Y;FMHH12 FMMI;YYYYMMDD;DD.MM.YYYY HH24>'"
)
NUMBER_TEMPLATES = "'<999;990.9;FM9,999,990.00;000;FM999.99;9999.999;S999.9;999.9S;999.99MI;999PR;9G999D99;FM000;0.00;99,999,999;SG999>'"

# The constants of each kind, and then the forms that make one.
LEAVES = {
    "small": ["0", "1", "2", "3", "(-1)", "4"],
    "int": ["0", "1", "2", "7", "(-3)", "60", "1000", "NULL::int"],
    "big": ["10000000000", "2::bigint"],
    "exact": ["0.5", "2.0", "(-1.25)", "100.00", "0.001", "1e2"],
    "float": ["2::float8", "0.25::float8"],
    "real": ["1.5::real"],
    "text": ["'a'::text", "'l'::text", "','::text", "' '::text", "''::text", "'Lo'::text", "NULL::text"],
    "bool": ["true", "false", "NULL::boolean"],
    "date": ["DATE '2024-03-31'", "'Jan 8, 1999'::date", "'20200229'::date", "'3/4/2021'::date"],
    "timestamp": ["TIMESTAMP '2024-01-01'", "'2020-02-29T13:14:15.678Z'::timestamp", "'5 Feb 2021 4:05 PM'::timestamp"],
    "instant": ["TIMESTAMPTZ '2024-03-31 01:00:00+01'", "'2024-07-01 12:00 America/Lima'::timestamptz"],
    "time": ["TIME '04:05'", "'11:30 pm'::time"],
    "interval": [
        "INTERVAL '<1 day;1 month;2 weeks;-3 hours;1.5 hours;1 year 2 mons;1 month - 1 day;90 min;1 12:59:10;1-6;0>'",
        "INTERVAL '<P1Y2M3DT4H;3 days ago;1.75 months;0.5 days;1h 30m;-00:00:01.25;36:00;1.1 weeks;@ 5 secs>'",
        "INTERVAL '<3;1.5;-2>' <DAY;HOUR;MONTH;YEAR;MINUTE;SECOND>",
    ],
    "uuid": ["'A0EEBC999C0B4EF8BB6D6BB9BD380A11'::uuid"],
    "json": ["""'{"b": 2, "a": [3]}'::json"""],
    "ints": ["ARRAY[1, 2, 3]", "'{2,NULL,7}'::int[]", "'{}'::int[]", "NULL::int[]"],
    "texts": ["ARRAY['a', 'b c']", "'{Oslo,\"\",NULL}'::text[]"],
}
FORMS = {
    "small": ["(<small> + <small>)", "(<int> % 5)", "(-<small>)", "coalesce(<small>, 1)"],
    "int": [
        *("(<int> <+;-;*;/;%> <int>)", "(<small> <+;-;*;/> <int>)", "(<int> <&;|;#> <int>)", "(~<int>)", "abs(<int>)"),
        *(
            "(<int> <LESSLESS;MOREMORE> abs(<small>))",
            "mod(<int>, <int>)",
            "gcd(<int>::int, <int>::int)",
            "<exact>::int",
        ),
        *("<float>::int", "<bool>::int", "<big>::int", "v::int", "<length;octet_length;bit_length;ascii>(<text>)"),
        *("strpos(<text>, <text>)", "position(<text> IN <text>)", "(<date> - <date>)", "cardinality(<ints>)"),
        *(
            "array_length(<texts>, 1)",
            "(<ints>)[<small>]",
            "array_position(<ints>, <int>::int)",
            "num_nulls(<int>, <text>)",
        ),
        *("width_bucket(<exact>, 0, 50, 5)", f"regexp_count(<text>, {REGEXES})", f"regexp_instr(<text>, {REGEXES})"),
        "json_array_length(<json>)",
    ],
    "big": ["(<big> <+;-;*;/;%> <int>)", "(<int> * <big>)", "<exact>::bigint", "(-<big>)"],
    "exact": [
        *(
            "(<exact> <+;-;*;%> <exact>)",
            "(<exact> <+;-;*> <int>)",
            "<round;trunc>(<exact>, <0;1;2;-1>)",
            "abs(<exact>)",
        ),
        *("<round;trunc;floor;ceil;sign>(<exact>)", "<big>::numeric", "<exact>::numeric(6,1)", "f::numeric"),
        *("div(<exact>, <exact>)", "round(<exact> / <exact>, 4)", "round(<int>, 1)", "(-<exact>)", "r::numeric"),
        f"extract({DATE_FIELDS} FROM <date>)",
        f"extract({DATE_FIELDS} FROM <timestamp>)",
        f"extract({CLOCK_FIELDS} FROM <timestamp>)",
        f"extract({CLOCK_FIELDS} FROM <time>)",
        "extract(<hour;day;epoch;timezone;timezone_hour> FROM <instant>)",
        "extract(<year;month;day;hour;minute;second;epoch> FROM <interval>)",
    ],
    "float": [
        *("(<float> <+;-;*;/> <float>)", "(<float> <+;*;/> <exact>)", "(<int> <-;/> <float>)", "(<real> * <int>)"),
        *(
            "<round;trunc;floor;ceil;abs;sign;sqrt>(<float>)",
            "<floor;round;sign>(<int>)",
            "<exact>::float8",
            "<real>::float8",
        ),
        *("(<small> ^ abs(<small>))", f"date_part('{DATE_FIELDS}', <timestamp>)", "date_part('epoch', <interval>)"),
    ],
    "real": ["(<real> <+;*> <real>)", "<float>::real", "abs(<real>)"],
    # These are inexact, so nothing is computed from them.
    "inexact": [
        *(
            "(<exact> / <exact>)",
            "(<int> / <exact>)",
            "(<big>::numeric / 7)",
            "<ln;log;sqrt>(<exact>)",
            "<ln;log;cbrt>(<float>)",
        ),
        *("power(n, <small>)", "power(<float>, 0.5)", "exp(<small>)", "log(2, <exact>)", "atan2(<float>, <int>)"),
        *("<sin;cos;atan;asin;acos;degrees;radians;sind;cosd;asinh>(<small> / 2.0)", "factorial(abs(<small>))"),
    ],
    "text": [
        *("(<text> || <text>)", "(<text> || <printed>)", "concat(<text>, <printed>, <text>)", "<printed>::text"),
        *("concat_ws(<text>, <printed>, <text>)", "<upper;lower;initcap;reverse;btrim;ltrim;rtrim;md5>(<text>)"),
        *(
            "<left;right;substr;repeat;lpad;rpad>(<text>, <small>)",
            "substr(<text>, <small>, <small>)",
            "<text>::varchar(3)",
        ),
        *(
            "substring(<text> FROM <small> FOR <small>)",
            "<lpad;rpad>(<text>, <small> + 6, <text>)",
            "chr(65 + <small>)",
        ),
        *("split_part(<text>, <text>, <small>)", "<replace;translate>(<text>, <text>, <text>)", "to_hex(<int>::int)"),
        *(
            "trim(<BOTH;LEADING;TRAILING> <text> FROM <text>)",
            "overlay(<text> PLACING <text> FROM <small> FOR <small>)",
        ),
        *(
            "<quote_ident;quote_literal;quote_nullable>(<text>)",
            "format('<%s-%s;%L %5s;%2$s%%%1$-4s|>', <text>, <printed>)",
        ),
        *(f"substring(<text> FROM {REGEXES})", f"regexp_substr(<text>, {REGEXES}, 1, <1;2>)", "(<texts>)[<small>]"),
        rf"regexp_replace(<text>, {REGEXES}, '<*;[\&];\1$1;>', '<g;i;gi;n;>')",
        *("array_to_string(<ints>, <text>, '?')", "array_to_string(<texts>, '+')", "json_typeof(<json>)"),
        "encode(convert_to(<text>, 'UTF8'), '<hex;base64;escape>')",
        *(
            f"to_char(<timestamp>, {DATE_TEMPLATES})",
            f"to_char(<date>, {DATE_TEMPLATES})",
            "to_char(<interval>, 'HH24:MI:SS')",
        ),
        *(
            f"to_char(<exact>, {NUMBER_TEMPLATES})",
            f"to_char(<int>, {NUMBER_TEMPLATES})",
            "to_char(<instant>, 'HH24 TZ OF')",
        ),
        *("(<json> -MOREMORE <'a';'s';0;-1;2>)", "(<json> #MOREMORE '{b,c,<0;1;2>}')", "<json>::jsonb::text"),
    ],
    # What prints the same. A computed numeric may show other zeros.
    "printed": [
        "<int>",
        "<big>",
        "n",
        "m",
        "<float>",
        "<real>",
        "<bool>",
        "<date>",
        "<timestamp>",
        "<instant>",
        "<interval>",
        "<time>",
        "<uuid>",
    ],
    "bool": [
        *(
            f"(<{kind}> {COMPARISONS} <{kind}>)"
            for kind in ("int", "exact", "text", "date", "interval", "time", "uuid", "bool")
        ),
        *(
            f"(<{left}> {COMPARISONS} <{right}>)"
            for left, right in (("int", "exact"), ("float", "int"), ("real", "exact"))
        ),
        *(
            f"(<date> {COMPARISONS} <timestamp>)",
            f"(<timestamp> {COMPARISONS} <instant>)",
            f"(<int> {COMPARISONS} '7')",
        ),
        *(f"((<int>, <text>) {COMPARISONS} (<int>, <text>))", f"(<timestamp> {COMPARISONS} '2024-01-31')"),
        *(
            "(<bool> <AND;OR> <bool>)",
            "(NOT <bool>)",
            "(<bool> IS <TRUE;NOT FALSE;UNKNOWN>)",
            "(<text> IS <NULL;NOT NULL>)",
        ),
        *("(<int> <IN;NOT IN> (1, <int>, 7))", "(<text> IN ('a', 'Oslo', NULL))", "<int>::int::boolean"),
        *("(<int> <BETWEEN;NOT BETWEEN;BETWEEN SYMMETRIC> <small> AND <int>)", f"(<text> <~;~*;!~;!~*> {REGEXES})"),
        r"(<text> <LIKE;NOT LIKE;ILIKE> '<a%;%l%;_;%\%;%\_%;%\\%;%;o%O;\a>')",
        *("(<text> LIKE '<%!%;%!_%;%\\%>' ESCAPE '!')", "(<text> SIMILAR TO '<(Ada|eve)%;_+;%[0-9];a._%>')"),
        *("(<int> <=;!=;LESS;MORE=> <ANY;ALL> (<ints>))", "(<text> <LIKE;NOT ILIKE> <ANY;ALL> (ARRAY['a%', '%o']))"),
        *("(<ints> <@MORE;LESS@;&&;=> <ints>)", "starts_with(<text>, <text>)", "(<json>::jsonb ? 'a')"),
        *("""(<json>::jsonb @MORE '<{"a": 1};[2.5];"a">')""", "((d, <interval>) OVERLAPS (t, t + INTERVAL '40 days'))"),
    ],
    "date": [
        *(
            "(<date> <+;-> <small>)",
            "<timestamp>::date",
            "<instant>::date",
            "make_date(2024, <small> + 1, 29 + <small>)",
        ),
        *("to_date(to_char(<date>, 'DD Mon YYYY'), 'DD Mon YYYY')", "to_date(to_char(<date>, 'YYMMDD'), 'YYMMDD')"),
        "to_date(to_char(<date>, 'IYYY IW ID'), 'IYYY IW ID')",
    ],
    "timestamp": [
        *("(<timestamp> <+;-> <interval>)", "(<date> <+;-> <interval>)", "(<date> + <time>)", "<instant>::timestamp"),
        *(
            f"date_trunc({PERIODS}, <timestamp>)",
            f"(<instant> AT TIME ZONE {ZONES})",
            "<timestamp>::timestamp(<0;1;3>)",
        ),
        "date_bin('<15 minutes;7 days;1.5 seconds>', <timestamp>, TIMESTAMP '2001-01-01 00:00:01')",
        "make_timestamp(2024, 2, 28, <small> + 1, 3, 4.5)",
    ],
    "instant": [
        *("(<instant> <+;-> <interval>)", "<timestamp>::timestamptz", f"(<timestamp> AT TIME ZONE {ZONES})"),
        *(f"date_trunc({PERIODS}, <instant>)", f"date_trunc({PERIODS}, <date>)", "to_timestamp(<int>)"),
        "to_timestamp(to_char(<timestamp>, 'MM/DD/YYYY HH12:MI:SS.MS PM'), 'MM/DD/YYYY HH12:MI:SS.MS PM')",
    ],
    "time": ["(<time> <+;-> <interval>)", "<timestamp>::time", "make_time(<small> + 1, 30, 1.25)"],
    "interval": [
        *(
            "(<interval> <+;-> <interval>)",
            "(<interval> <*;/> <small>)",
            "(<interval> * <0.5;1.25;0.1>)",
            "(-<interval>)",
        ),
        *("(<timestamp> - <timestamp>)", "(<instant> - <instant>)", "(<timestamp> - <date>)", "(<time> - <time>)"),
        *(
            "age(<timestamp>, <timestamp>)",
            "age(<date>, <date>)",
            "<justify_hours;justify_days;justify_interval>(<interval>)",
        ),
        *("make_interval(days =MORE <small>, secs =MORE 1.5)", "(<small> || ' <days;months;minutes>')::interval"),
        "date_trunc('<hour;day;month;year>', <interval>)",
    ],
    "uuid": ["md5(<text>)::uuid"],
    "json": [
        *("(<json> -MORE <'a';'b';'c';1;2>)", "(<json> #MORE '{b,c}')", "to_json(<printed>)", "to_json(<texts>)"),
        *("json_build_object('a', <printed>, 'b', <text>)", "json_build_array(<text>, <json>)"),
    ],
    "ints": [
        *("ARRAY[<int>::int, <small>]", "(<ints> || <ints>)", "(<ints> || <small>)", "(<ints>)[<small>:<small>]"),
        *("<array_append;array_remove;array_positions>(<ints>, <small>)", "array_replace(<ints>, <small>, <small>)"),
    ],
    "texts": [
        *("string_to_array(<text>, <text>)", "ARRAY[<text>, <text>]::text[]", "array_prepend(<text>::text, <texts>)"),
        f"<regexp_match;regexp_split_to_array>(<text>, {REGEXES})",
    ],
}
ORDERED_KINDS = ["int", "big", "exact", "float", "text", "bool", "date", "timestamp", "instant", "time", "interval"]
for kind in ORDERED_KINDS:
    FORMS[kind] += [
        f"CASE WHEN <bool> THEN <{kind}> ELSE <{kind}> END",
        f"<coalesce;nullif;greatest;least>(<{kind}>, <{kind}>)",
    ]

# Intervals of one length may be spelled differently, so none is a key.
KEY = "<(<small> + 0);<bool>;v;d;n;<text>>"
FORMS["aggregate"] = [
    *(
        "count(<<text>;*>)",
        "count(DISTINCT <small>)",
        "<sum;avg;min;max>(<<small>;h;b;<exact>>)",
        "<sum;avg>(<r;t - d>)",
    ),
    *(
        "<min;max>(<<text>;<date>;<timestamp>>)",
        "<bool_and;bool_or;every>(<bool>)",
        "<bit_and;bit_or;bit_xor>(<small>)",
    ),
    *(
        "sum(<small>) FILTER (WHERE <bool>)",
        "sum(k) / count(*)",
        "<stddev;stddev_pop>(<k;n>)",
        "<variance;var_pop>(k::float8)",
    ),
    *("string_agg(<text>, <', ';v> ORDER BY <small> <ASC;DESC>, id)", "string_agg(DISTINCT v, '/' ORDER BY v DESC)"),
    *("array_agg(<small> ORDER BY d DESC NULLS LAST, id)", "array_agg(DISTINCT k)", "json_agg(v ORDER BY id)::text"),
    "percentile_disc(<0;0.25;0.5;0.9;1>) WITHIN GROUP (ORDER BY <k;b;v;d;n> <ASC;DESC>)",
    "percentile_cont(<0;0.25;0.5;0.9>) WITHIN GROUP (ORDER BY <k;n;f> <ASC;DESC>)",
    *("mode() WITHIN GROUP (ORDER BY <k;v> <ASC;DESC>)", "<corr;covar_pop;regr_slope>(id, k)"),
]
FORMS["window"] = [
    "<row_number;rank;dense_rank;percent_rank;cume_dist>() OVER (PARTITION BY p ORDER BY <small> <ASC;DESC>, id)",
    "<lag;lead>(v, <1;2>, 'none') OVER (ORDER BY id)",
    "<first_value;last_value;sum;avg;max>(<n;b;k>) OVER (ORDER BY id ROWS BETWEEN <1;3> PRECEDING AND 1 FOLLOWING)",
    *(
        "nth_value(v, 2) OVER (ORDER BY id)",
        "array_agg(k) OVER (PARTITION BY p ORDER BY id)",
        "100 * id / sum(id) OVER ()",
    ),
    "count(*) OVER (ORDER BY <d;t> RANGE BETWEEN INTERVAL '<30 days;1 year>' PRECEDING AND CURRENT ROW)",
]
# The order of the rows counts only where the query ends in ORDER BY or a limit.
QUERIES = [
    "SELECT id FROM cells WHERE <bool>",
    "SELECT <aggregate>, <aggregate> FROM cells WHERE id MORE <small>",
    f"SELECT {KEY} AS key, <aggregate> FROM cells GROUP BY <1;key>",
    "SELECT v, p, grouping(v, p), <aggregate> FROM cells GROUP BY <ROLLUP;CUBE> (v, p)",
    "SELECT id, <window> FROM cells",
    f"SELECT id FROM cells ORDER BY {KEY} <ASC;DESC;NULLS FIRST>, id OFFSET <0;2> FETCH FIRST <1;5> ROWS ONLY",
    "SELECT DISTINCT ON (<v;k;p>) id, k FROM (SELECT * FROM cells ORDER BY id LIMIT 1) one",
    "SELECT DISTINCT ON (v) v, id FROM cells ORDER BY v, -<small> - k DESC, id",
    "SELECT <small> FROM cells <UNION;UNION ALL;INTERSECT;EXCEPT;EXCEPT ALL> SELECT <<small>;b;n> FROM cells",
    "SELECT id, e FROM cells, unnest(<<ints>;<texts>>) AS e",
    "SELECT id, g.* FROM cells LEFT JOIN LATERAL generate_series(<small>, <small>) WITH ORDINALITY g ON true",
    "SELECT id, (SELECT o.id FROM cells o WHERE o.k = cells.k ORDER BY o.n DESC, o.id LIMIT 1) FROM cells",
    "SELECT id, ARRAY(SELECT o.id FROM cells o WHERE o.v = cells.v ORDER BY o.id DESC) FROM cells",
    "SELECT id FROM cells WHERE <small> <IN;NOT IN;MORE ANY;LESS= ALL> (SELECT <k;b;n> FROM cells WHERE id MORE 20)",
    "SELECT * FROM (SELECT id, k FROM cells) a NATURAL <LEFT;FULL;INNER> JOIN (SELECT k, v FROM cells WHERE <bool>) b",
    "WITH RECURSIVE r(x) AS (SELECT <small> FROM cells UNION SELECT (x * 2 + 1) % 11 FROM r) SELECT * FROM r",
]
EXPRESSION_KINDS = [*ORDERED_KINDS, "inexact", "real", "json", "ints", "texts", "int", "text", "text", "bool", "bool"]


def table_statements(generator: random.Random) -> list[str]:
    def cell(values: list[str]) -> str:
        return "NULL" if generator.random() < 0.12 else generator.choice(values)

    columns = ", ".join(f"{name} {sql_type}" for name, (sql_type, _, _) in COLUMNS.items())
    rows = (", ".join([str(row), *(cell(values) for _, _, values in COLUMNS.values())]) for row in range(ROWS))
    return [
        "DROP TABLE IF EXISTS cells",
        f"CREATE TABLE cells (id int, {columns})",
        "INSERT INTO cells VALUES " + ", ".join(f"({row})" for row in rows),
    ]


def top_level_choices(text: str) -> list[str]:
    """Cut at each `;` that is in no inner slot."""
    choices, depth = [""], 0
    for character in text:
        depth += (character == "<") - (character == ">")
        if character == ";" and depth == 0:
            choices.append("")
        else:
            choices[-1] += character
    return choices


@dataclass
class Generator:
    random: random.Random
    # Every expression that has been made, the innermost first.
    parts: list[str] = field(default_factory=list)

    def expression(self, kind: str, depth: int) -> str:
        columns = [name for name, (_, own, _) in COLUMNS.items() if own == kind]
        if kind not in LEAVES or (depth > 0 and self.random.random() < 0.75):
            text = self.fill(self.random.choice(FORMS[kind]), depth - (kind in LEAVES))
        elif columns and self.random.random() < 0.7:
            text = self.random.choice(columns)
        else:
            text = self.fill(self.random.choice(LEAVES[kind]), 0)
        if kind not in ("aggregate", "window"):
            self.parts.append(text)
        return text

    def fill(self, form: str, depth: int) -> str:
        start = form.find("<")
        if start < 0:
            # The angle brackets of SQL itself are spelled out in a form.
            return form.replace("LESS", "<").replace("MORE", ">")
        end = next(
            at for at in range(start, len(form)) if form.count("<", start, at + 1) == form.count(">", start, at + 1)
        )
        slot = form[start + 1 : end]
        if slot in FORMS:
            filling = self.expression(slot, depth)
        else:
            filling = self.fill(self.random.choice(top_level_choices(slot)), depth)
        return self.fill(form[:start], depth) + filling + self.fill(form[end + 1 :], depth)

    def query(self) -> str:
        return self.fill(self.random.choice(QUERIES), 1)

    def any_expression(self) -> str:
        return self.fill(self.random.choice(FORMS[self.random.choice(EXPRESSION_KINDS)]), self.random.randint(0, 2))

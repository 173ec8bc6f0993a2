"""Random queries that mean the same in HiveQL and in DuckDB's SQL.

Where the two are spelled differently, the text has `<<HiveQL's¦DuckDB's>>`.
"""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

COLUMNS = {"id": "int", "k": "int", "j": "int", "s": "text", "d": "decimal", "f": "double", "dt": "date", "p": "int"}
CONSTANTS = {
    "int": ["1", "0", "2", "7", "-3", "40"],
    "text": ["'a'", "''", "'ab'", "'b a'", "'é'", "'a text that is longer than a view 1'"],
    "decimal": ["1.50", "0.00", "-2.25", "30.75"],
    "double": ["CAST(0.5 AS DOUBLE)", "CAST(0 AS DOUBLE)", "CAST(-2 AS DOUBLE)"],
    "date": ["DATE '2020-02-29'", "DATE '2020-03-04'", "DATE '1969-12-31'"],
}
# A result whose last digits depend on the order of the rows. Only the outermost query gives one.
ROUNDED = "rounded"
# No join may be able to give more.
MOST_ROWS = 100_000
SETTINGS = {
    "skep.query.memory.limit": ["64KB", "64KB", "2MB"],
    "hive.auto.convert.join": ["false"],
    "hive.auto.convert.join.noconditionaltask": ["false"],
    "hive.mapjoin.smalltable.filesize": ["100"],
    "hive.auto.convert.sortmerge.join": ["false"],
    "hive.optimize.bucketmapjoin": ["false"],
    "hive.optimize.skewjoin": ["false"],
    "hive.skewjoin.key": ["2", "50"],
    "hive.cbo.enable": ["false"],
    "hive.transpose.aggr.join": ["false"],
    "hive.map.aggr": ["false"],
    "hive.groupby.skewindata": ["true"],
    "hive.groupby.mapaggr.checkinterval": ["1"],
    "hive.map.groupby.sorted": ["false"],
    "hive.compute.query.using.stats": ["false"],
    "hive.tez.dynamic.semijoin.reduction": ["false"],
    "mapred.reduce.tasks": ["1", "5"],
    "skep.groupby.distinct.mark.values": ["0"],
    "skep.optimize.join.search": ["false"],
    "skep.optimize.limit.bound": ["false"],
}


class Choices:
    """The numbers that decide a query. Zero is always the plainest, so fewer and smaller ones make a simpler query."""

    def __init__(self, given: Sequence[int], source: random.Random | None = None) -> None:
        self.given, self.source = given, source
        self.made: list[int] = []

    def below(self, count: int) -> int:
        if len(self.made) < len(self.given):
            choice = self.given[len(self.made)] % count
        else:
            choice = self.source.randrange(count) if self.source else 0
        self.made.append(choice)
        return choice

    def one_in(self, count: int) -> bool:
        return self.below(count) == count - 1

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def some(self, make: Callable[[], T], least: int, most: int) -> list[T]:
        return [make() for _ in range(least + self.below(most - least + 1))]


@dataclass(frozen=True)
class Value:
    sql: str
    type: str


@dataclass(frozen=True)
class Relation:
    sql: str
    columns: list[Value]
    most_rows: int
    # A column in which no value repeats.
    unique: str | None = None


@dataclass(frozen=True)
class Query:
    settings: list[str]
    text: str
    is_ordered: bool

    @property
    def hive(self) -> str:
        return re.sub(r"<<([^¦]*)¦.*?>>", r"\1", self.text)

    @property
    def duckdb(self) -> str:
        return re.sub(r"<<[^¦]*¦(.*?)>>", r"\1", self.text)


class Generator:
    def __init__(self, choices: Choices, table_rows: dict[str, int]) -> None:
        self.choose, self.table_rows, self.aliases = choices, table_rows, 0

    def query(self) -> Query:
        choose = self.choose
        settings = [f"SET {name}={choose.pick(values)}" for name, values in SETTINGS.items() if choose.one_in(4)]
        shared = ""
        if choose.one_in(8):
            source = self.source(1)
            values = [Value("0", "int")] + [self.value(source.columns, ty, 1) for ty in list(COLUMNS.values())[1:]]
            items = ", ".join(f"{value.sql} AS {name}" for name, value in zip(COLUMNS, values, strict=True))
            shared = f"WITH shared AS (SELECT {items} FROM {source.sql}{self.where(source.columns, 0)}) "
            self.table_rows = {"shared": source.most_rows, **self.table_rows}
        is_ordered = choose.one_in(4)
        selected = self.select(2, may_round=not is_ordered)
        return Query(settings, shared + (self.ordered(selected) if is_ordered else selected).sql, is_ordered)

    def alias(self) -> str:
        self.aliases += 1
        return f"r{self.aliases}"

    def column(self, scope: list[Value], ty: str) -> str:
        fitting = [column.sql for column in scope if column.type == ty]
        return self.choose.pick(fitting or CONSTANTS[ty])

    def value(self, scope: list[Value], ty: str | None = None, depth: int = 2) -> Value:
        choose = self.choose
        ty = ty or choose.pick(scope).type
        if depth == 0 or not choose.one_in(3):
            return Value(self.column(scope, ty), ty)
        forms = ["coalesce({own}, {constant})", "CASE WHEN {test} THEN {own} END", "if({test}, {own}, {constant})"]
        forms += {
            "int": ["({own} + {int})", "({own} % 3)", "({own} * 2 - 1)", "abs({own})", "length({text})", "day({date})"],
            "text": [
                "({own} || {text})",
                "substr({own}, 1, 2)",
                "upper({own})",
                "CAST({int} AS STRING)",
                "<<split¦string_split>>({own}, ' ')[<<0¦1>>]",
                "regexp_replace({own}, '[0-9]+', '#'<<¦, 'g'>>)",
                "regexp_extract({own}, '([a-z]*)', 1)",
            ],
            "decimal": ["({own} - {decimal})", "({own} * 3)"],
            "double": ["({own} + {double})", "abs({own})"],
            "date": ["<<date_add¦>>({own}<<,¦ +>> 3)"],
        }[ty]
        return Value(self.fill(choose.pick(forms), scope, ty, depth - 1), ty)

    def fill(self, form: str, scope: list[Value], ty: str, depth: int) -> str:
        def part(hole: re.Match[str]) -> str:
            if hole[1] == "test":
                return self.test(scope, depth)
            if hole[1] == "constant":
                return self.choose.pick(CONSTANTS[ty])
            return self.value(scope, ty if hole[1] == "own" else hole[1], depth).sql

        return re.sub(r"\{([a-z]+)\}", part, form)

    def test(self, scope: list[Value], depth: int) -> str:
        choose = self.choose
        if depth > 0 and choose.one_in(3):
            return self.fill(
                choose.pick(["({test} AND {test})", "({test} OR {test})", "(NOT {test})"]), scope, "int", depth - 1
            )
        ty = choose.pick(scope).type
        operator = choose.pick(["=", "<", ">=", "<>", "<<<=>¦IS NOT DISTINCT FROM>>"])
        forms = [
            f"({{own}} {operator} {{constant}})",
            f"({{own}} {operator} {{own}})",
            "({own} IS NULL)",
            "({own} IS NOT NULL)",
            "({own} IN ({constant}, {constant}, {constant}))",
            "({own} NOT IN ({constant}, {constant}))",
            "({own} BETWEEN {constant} AND {constant})",
        ]
        if ty == "text":
            forms += ["({own} LIKE 'a%')", "({own} LIKE '%a_t%1')", "<<¦regexp_matches>>({own}<< RLIKE¦,>> 'b|[12]$')"]
        return self.fill(choose.pick(forms), scope, ty, depth)

    def where(self, scope: list[Value], depth: int) -> str:
        tests = self.choose.some(lambda: self.test(scope, 1), 0, 1)
        if depth > 0 and self.choose.one_in(6):
            tests.append(self.subquery_test(scope))
        return f" WHERE {' AND '.join(tests)}" if tests else ""

    def subquery_test(self, scope: list[Value]) -> str:
        choose, inner = self.choose, self.table()
        outer = choose.pick(scope)
        own = self.column(inner.columns, outer.type)
        tests = choose.some(lambda: self.test(inner.columns, 0), 0, 1)
        if choose.one_in(2):
            tests.append(f"{self.column(inner.columns, 'int')} = {self.column(scope, 'int')}")
        rest = f"FROM {inner.sql} WHERE {' AND '.join(tests) or 'true'}"
        return choose.pick(
            [
                f"{outer.sql} IN (SELECT {own} {rest})",
                f"{outer.sql} NOT IN (SELECT {own} {rest})",
                f"EXISTS (SELECT 1 {rest})",
                f"NOT EXISTS (SELECT 1 {rest})",
                f"{outer.sql} < (SELECT max({own}) {rest})",
                f"2 > (SELECT count(*) {rest})",
            ]
        )

    def table(self) -> Relation:
        name, alias = self.choose.pick(list(self.table_rows)), self.alias()
        columns = [Value(f"{alias}.{column}", ty) for column, ty in COLUMNS.items()]
        # Tables are laid out by `k`, so it comes first, and more often.
        columns = [columns[1], *columns]
        return Relation(f"{name} {alias}", columns, self.table_rows[name], None if name == "shared" else f"{alias}.id")

    def nested(self, selected: Relation) -> Relation:
        alias = self.alias()
        columns = [Value(f"{alias}.{column.sql}", column.type) for column in selected.columns]
        return Relation(f"({selected.sql}) {alias}", columns, selected.most_rows)

    def leaf(self, depth: int) -> Relation:
        if depth == 0 or not self.choose.one_in(4):
            return self.table()
        selected = self.select(depth - 1, may_round=False)
        return self.nested(self.ordered(selected) if self.choose.one_in(4) else selected)

    def source(self, depth: int) -> Relation:
        source = self.leaf(depth)
        for _ in range(self.choose.pick([0, 0, 1, 1, 2, 3])):
            source = self.join(source, self.leaf(depth))
        return source

    def join(self, left: Relation, right: Relation) -> Relation:
        choose = self.choose
        kind = choose.pick(["INNER", "INNER", "LEFT", "RIGHT", "FULL", "<<LEFT ¦>>SEMI", "<<LEFT ¦>>ANTI"])

        def compare(operator: str) -> str:
            own = choose.pick(left.columns).type
            return f"{self.value(left.columns, own, 1).sql} {operator} {self.value(right.columns, own, 1).sql}"

        most_rows = (left.most_rows + 1) * (right.most_rows + 1)
        if most_rows > MOST_ROWS:
            if not right.unique:
                return left
            tests = [f"{self.column(left.columns, 'int')} = {right.unique}"]
            most_rows = left.most_rows + right.most_rows
        else:
            bucket_keys = f"{self.column(left.columns[:1], 'int')} = {self.column(right.columns[:1], 'int')}"
            makers: list[Callable[[], list[str]]] = [
                lambda: [bucket_keys],
                lambda: [bucket_keys, compare("=")],
                lambda: [compare("=")],
                lambda: [compare("<<<=>¦IS NOT DISTINCT FROM>>")],
                lambda: [compare("<"), compare(">=")],
                lambda: [f"({compare('=')} OR {compare('=')})"],
                lambda: [self.test(left.columns, 0), choose.pick(["1 = 0", self.test(right.columns, 0)])],
            ]
            tests = choose.pick(makers)()
        if choose.one_in(4):
            tests.append(self.test(left.columns + right.columns, 1))
        columns = left.columns if kind.endswith(("SEMI", "ANTI")) else left.columns + right.columns
        return Relation(f"{left.sql} {kind} JOIN {right.sql} ON {' AND '.join(tests)}", columns, most_rows)

    def select(self, depth: int, may_round: bool) -> Relation:
        choose, source = self.choose, self.source(depth)
        scope, rest = source.columns, f"FROM {source.sql}{self.where(source.columns, depth)}"
        shape = choose.pick(["plain", "grouped", "grouped", "window", "window", "distinct", "set", "leaders"])
        if shape == "grouped":
            keys = list(dict.fromkeys(choose.some(lambda: self.value(scope, depth=1), 0, 3)))
            keys = [key for key in keys if re.search(r"r\d+\.", key.sql)]
            values = keys + choose.some(lambda: self.aggregate(scope, may_round), 1, 4)
            listed = ", ".join(key.sql for key in keys)
            # The engines differ on a grand total of no rows, and on keys that hold each other.
            may_roll_up = all(key in scope for key in keys) and choose.one_in(5)
            if keys and may_roll_up:
                rest += f" GROUP BY {choose.pick(['ROLLUP', 'CUBE'])} ({listed}) HAVING count(*) > 0"
            elif keys:
                rest += f" GROUP BY {listed}" + choose.pick(["", "", " HAVING count(*) > 1"])
            return self.listed("SELECT", values, rest, 8 * source.most_rows + 1)
        values = choose.some(lambda: self.value(scope), 1, 3)
        if shape == "window":
            values += self.window_calls(source, may_round)
        if shape == "leaders":
            call = (
                f"{choose.pick(['rank', 'row_number'])}() OVER ({self.partitioning(scope)} {self.total_order(source)})"
            )
            ranked = self.nested(self.listed("SELECT", [Value(call, "int"), *values], rest, source.most_rows))
            values, rest = ranked.columns, f"FROM {ranked.sql} WHERE {ranked.columns[0].sql} <= {choose.pick([1, 3])}"
        selected = self.listed("SELECT DISTINCT" if shape == "distinct" else "SELECT", values, rest, source.most_rows)
        if shape != "set":
            return selected
        other = self.table()
        others = [self.value(other.columns, value.type, 1) for value in values]
        second = self.listed("SELECT", others, f"FROM {other.sql}{self.where(other.columns, 0)}", other.most_rows)
        operator = choose.pick(["UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL"])
        both = self.nested(
            Relation(f"{selected.sql} {operator} {second.sql}", selected.columns, selected.most_rows + other.most_rows)
        )
        return self.listed("SELECT", both.columns, f"FROM {both.sql}", both.most_rows)

    def listed(self, opening: str, values: list[Value], rest: str, most_rows: int) -> Relation:
        items = ", ".join(f"{value.sql} AS c{position}" for position, value in enumerate(values))
        columns = [Value(f"c{position}", value.type) for position, value in enumerate(values)]
        return Relation(f"{opening} {items} {rest}", columns, most_rows)

    def sort_key(self, sql: str) -> str:
        return f"{sql} {self.choose.pick(['ASC', 'DESC'])} NULLS {self.choose.pick(['LAST', 'FIRST'])}"

    def ordered(self, selected: Relation) -> Relation:
        limit = self.choose.pick(["", " LIMIT 1", " LIMIT 5", " LIMIT 7 OFFSET 3", " LIMIT 9000"])
        order = ", ".join(self.sort_key(column.sql) for column in selected.columns)
        return Relation(f"{selected.sql} ORDER BY {order}{limit}", selected.columns, selected.most_rows)

    def aggregate(self, scope: list[Value], may_round: bool, over: str = "") -> Value:
        choose, argument = self.choose, self.value(scope, depth=1)
        x, ty = argument.sql, argument.type
        rest = (f" FILTER (WHERE {self.test(scope, 0)})" if choose.one_in(6) else "") + over
        calls = [
            Value(f"count(*){rest}", "int"),
            Value(f"count({x}){rest}", "int"),
            Value(f"count(DISTINCT {x}){rest}", "int"),
            Value(f"min({x}){rest}", ty),
            Value(f"max({x}){rest}", ty),
            Value(f"<<size(collect_set(¦(count(DISTINCT >>{x}){rest})", "int"),
        ]
        if ty in ("int", "decimal", "double"):
            calls += [Value(f"sum({x}){rest}", ty), Value(f"sum(DISTINCT {x}){rest}", ty)]
        if ty in ("int", "double") and may_round:
            calls += [Value(f"{name}({x}){rest}", ROUNDED) for name in ("avg", "var_pop")]
            calls.append(Value(f"<<percentile¦quantile_cont>>({x}, {choose.pick([0.5, 0.25, 1])}){rest}", ROUNDED))
        if ty == "text" and not over:
            opening = "<<concat_ws(',', sort_array(collect_list¦coalesce(list_aggr(list_sort(list>>"
            calls.append(Value(f"{opening}({x}){rest})<<¦, 'string_agg', ','), ''>>)", ty))
        return choose.pick(calls)

    def partitioning(self, scope: list[Value]) -> str:
        keys = self.choose.some(lambda: self.choose.pick(scope).sql, 0, 2)
        return f"PARTITION BY {', '.join(keys)}" if keys else ""

    def total_order(self, source: Relation) -> str:
        """Rows that tie in it are alike."""
        rest = [source.unique] if source.unique else [column.sql for column in source.columns]
        first = self.choose.pick(source.columns).sql
        return "ORDER BY " + ", ".join([self.sort_key(first), *(f"{key} NULLS LAST" for key in rest if key != first)])

    def window_calls(self, source: Relation, may_round: bool) -> list[Value]:
        choose, scope = self.choose, source.columns
        partitioning, key = self.partitioning(scope), choose.pick(scope)
        is_total = choose.one_in(2)
        order = self.total_order(source) if is_total else f"ORDER BY {self.sort_key(key.sql)}"
        has_distances = is_total or key.type in ("int", "decimal", "double")
        edges = ["UNBOUNDED PRECEDING", "9000 PRECEDING", "70 PRECEDING", "2 PRECEDING", "CURRENT ROW"]
        edges += ["1 FOLLOWING", "5 FOLLOWING", "UNBOUNDED FOLLOWING"]
        edges = [edge for edge in edges if has_distances or not edge[0].isdigit()]

        def call() -> Value:
            first = choose.below(len(edges) - 1)
            frame = (
                f"{'ROWS' if is_total else 'RANGE'} BETWEEN {edges[first]} AND {choose.pick(edges[max(first, 1) :])}"
            )
            plain, framed = f" OVER ({partitioning} {order})", f" OVER ({partitioning} {order} {frame})"
            kind = choose.pick(["aggregate", "aggregate", "rank", "offset" if is_total else "aggregate"])
            if kind == "aggregate":
                # A frame of a large table gives each row a large state.
                while True:
                    result = self.aggregate(
                        scope, may_round, choose.pick([framed, framed, plain, f" OVER ({partitioning})"])
                    )
                    if source.most_rows < 2000 or not re.search("collect_set|percentile", result.sql):
                        return result
            if kind == "rank":
                ranks = [("rank()", "int"), ("dense_rank()", "int")]
                ranks += [("row_number()", "int"), ("ntile(3)", "int"), ("ntile(1000)", "int")] if is_total else []
                ranks += [("percent_rank()", ROUNDED), ("cume_dist()", ROUNDED)] if may_round else []
                name, ty = choose.pick(ranks)
                return Value(name + plain, ty)
            value = self.value(scope, depth=1)
            closing = choose.pick([")", "<<) IGNORE NULLS¦ IGNORE NULLS)>>"])
            name = choose.pick(["lag", "lead", "first_value", "last_value"])
            if name.endswith("value"):
                return Value(f"{name}({value.sql}{closing}{framed}", value.type)
            # Hive casts the default to the type of the value.
            default = choose.pick(
                ["", f", {value.sql}"] if value.type == "decimal" else ["", f", {self.column(scope, value.type)}"]
            )
            return Value(f"{name}({value.sql}, {choose.pick([1, 3, 9000])}{default}{closing}{plain}", value.type)

        return choose.some(call, 1, 3)

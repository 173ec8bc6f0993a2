//! Random nested subqueries must give the rows that SQLite gives, which runs each one again for every outer row.

use itertools::Itertools;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::server::Server;

const QUERIES: u64 = 60;
const TABLES: [&str; 3] = ["t0", "t1", "t2"];
const COMPARISONS: [&str; 8] = ["=", "=", "=", "<>", "<", "<=", ">", ">="];

/// Writes random SQL over tables of two columns, `a` and `b`. One seed gives the same query for both engines.
struct Writer {
    random: StdRng,
    /// SQLite has no ANY or ALL.
    spells_out_quantifiers: bool,
    /// The aliases in scope, innermost last.
    aliases: Vec<String>,
    alias_count: usize,
}

impl Writer {
    fn new(seed: u64, spells_out_quantifiers: bool) -> Self {
        Self { random: StdRng::seed_from_u64(seed), spells_out_quantifiers, aliases: Vec::new(), alias_count: 0 }
    }

    fn pick<'c>(&mut self, choices: &[&'c str]) -> &'c str {
        choices[self.random.random_range(0..choices.len())]
    }

    fn column_of(&mut self, alias: usize) -> String {
        let column = self.pick(&["a", "b"]);
        format!("{}.{column}", self.aliases[alias])
    }

    fn own_column(&mut self) -> String {
        self.column_of(self.aliases.len() - 1)
    }

    fn value(&mut self, depth: u32) -> String {
        let alias = self.random.random_range(0..self.aliases.len());
        match self.random.random_range(0..8) {
            0 => self.random.random_range(0..4).to_string(),
            1 => format!("({} + {})", self.own_column(), self.column_of(alias)),
            2 | 3 if depth > 0 => format!("({})", self.at_most_one_row(depth - 1)),
            _ => self.column_of(alias),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let (not, comparison) = (self.pick(&["", "NOT "]), self.pick(&COMPARISONS));
        match self.random.random_range(0..if depth > 0 { 10 } else { 5 }) {
            0 => format!("({} {} {})", self.condition(0), self.pick(&["AND", "OR"]), self.condition(depth)),
            1..5 => format!("{} {comparison} {}", self.own_column(), self.value(depth)),
            5 => format!("{not}EXISTS ({})", self.rows(depth - 1)),
            6 | 7 => format!("{} {not}IN ({})", self.value(0), self.rows(depth - 1)),
            8 => format!("({}) IS {not}NULL", self.condition(depth)),
            _ => self.quantified(comparison, depth - 1),
        }
    }

    fn quantified(&mut self, comparison: &str, depth: u32) -> String {
        let (value, quantifier, rows) = (self.value(0), self.pick(&["ANY", "ALL"]), self.rows(depth));
        if !self.spells_out_quantifiers {
            return format!("{value} {comparison} {quantifier} ({rows})");
        }
        let deciding = quantifier == "ANY";
        let exists =
            |outcome: &str| format!("EXISTS (SELECT 1 FROM ({rows}) WHERE ({value} {comparison} v) IS {outcome})");
        let (decided, unknown) = (exists(&deciding.to_string()), exists("NULL"));
        format!("CASE WHEN {decided} THEN {deciding} WHEN {unknown} THEN NULL ELSE {} END", !deciding)
    }

    /// A source, whose alias comes into scope.
    fn source(&mut self, depth: u32) -> String {
        let source = match self.random.random_range(0..5) {
            0 if depth > 0 && !self.aliases.is_empty() => {
                format!("(SELECT v AS a, v + 1 AS b FROM ({}) d)", self.rows(depth - 1))
            }
            _ => self.pick(&TABLES).to_owned(),
        };
        self.alias_count += 1;
        self.aliases.push(format!("s{}", self.alias_count));
        format!("{source} s{}", self.alias_count)
    }

    /// `finish` gives the select list and the clauses after WHERE.
    fn select(&mut self, depth: u32, finish: impl FnOnce(&mut Self) -> (String, String)) -> String {
        let outer_count = self.aliases.len();
        let mut from = self.source(depth);
        if self.random.random_ratio(1, 4) {
            let (join, right) = (self.pick(&["INNER", "LEFT", "RIGHT", "FULL"]), self.source(0));
            let on = self.condition(if join == "FULL" { 0 } else { depth.min(1) });
            from = format!("{from} {join} JOIN {right} ON {on}");
        }
        let (filter, (items, rest)) = (self.condition(depth), finish(self));
        self.aliases.truncate(outer_count);
        format!("SELECT {items} FROM {from} WHERE {filter} {rest}")
    }

    fn at_most_one_row(&mut self, depth: u32) -> String {
        self.select(depth, |writer| {
            let (function, column) = (writer.pick(&["count", "sum", "min", "max"]), writer.own_column());
            match writer.random.random_range(0..5) {
                0 => (
                    format!("{column} AS v"),
                    format!("ORDER BY 1 NULLS LAST LIMIT 1 OFFSET {}", writer.pick(&["0", "1"])),
                ),
                1 => (format!("{function}({column}) AS v"), "HAVING count(*) <> 1".to_owned()),
                2 => (format!("{function}({column} + {}) AS v", writer.value(0)), String::new()),
                _ => (format!("{function}({column}) AS v"), String::new()),
            }
        })
    }

    /// A query of one column, `v`.
    fn rows(&mut self, depth: u32) -> String {
        match self.random.random_range(0..9) {
            0 => self.at_most_one_row(depth),
            1 => self.select(depth, |writer| ("count(*) AS v".to_owned(), format!("GROUP BY {}", writer.own_column()))),
            2 => self.select(depth, |writer| {
                (format!("rank() OVER (ORDER BY {} NULLS LAST) AS v", writer.own_column()), String::new())
            }),
            3 => format!(
                "{} {} {}",
                self.plain_rows(depth),
                self.pick(&["UNION ALL", "UNION", "INTERSECT", "EXCEPT"]),
                self.plain_rows(0)
            ),
            _ => self.plain_rows(depth),
        }
    }

    fn plain_rows(&mut self, depth: u32) -> String {
        self.select(depth, |writer| {
            (format!("{}{} AS v", writer.pick(&["", "", "DISTINCT "]), writer.value(depth)), String::new())
        })
    }

    fn query(mut self) -> String {
        self.select(2, |writer| (format!("{}, {}", writer.own_column(), writer.value(2)), String::new()))
    }

    fn table_definitions(mut self) -> Vec<String> {
        let define = |(table, rows)| {
            let mut rows = (0..rows)
                .map(|_| format!("({})", [0, 1].map(|_| self.pick(&["NULL", "0", "1", "1", "2", "3"])).join(", ")));
            [format!("CREATE TABLE {table} (a INT, b INT)"), format!("INSERT INTO {table} VALUES {}", rows.join(", "))]
        };
        TABLES.into_iter().zip([2, 5, 8]).flat_map(define).collect()
    }
}

fn sqlite_rows(sqlite: &rusqlite::Connection, query: &str) -> Vec<String> {
    let cell = |value: Option<i64>| value.map_or("NULL".to_owned(), |value| value.to_string());
    let mut statement = sqlite.prepare(query).unwrap();
    let rows = statement.query_map([], |row| Ok(format!("{} | {}", cell(row.get(0)?), cell(row.get(1)?))));
    rows.unwrap().try_collect().unwrap()
}

/// `SKEP_TEST_ROUNDS` asks for more than the one set of tables and queries.
fn nested_subqueries_give_what_a_nested_loop_gives() {
    let rounds = std::env::var("SKEP_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let (server, sqlite) = (Server::start(), rusqlite::Connection::open_in_memory().unwrap());
        let mut session = server.connect();
        for definition in Writer::new(round, false).table_definitions() {
            session.run(&definition);
            sqlite.execute(&definition, []).unwrap();
        }
        for seed in round * QUERIES..(round + 1) * QUERIES {
            let query = Writer::new(seed, false).query();
            let expected = sqlite_rows(&sqlite, &Writer::new(seed, true).query());
            let [rows, expected] = [session.run(&query), expected].map(|rows| rows.into_iter().sorted().collect_vec());
            assert_eq!(rows, expected, "seed {seed}: {query}");
        }
    }
}

scenarios![nested_subqueries_give_what_a_nested_loop_gives];

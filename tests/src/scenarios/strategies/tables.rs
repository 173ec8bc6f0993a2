//! Random tables: NULLs, duplicates, hot keys, empty and multi-file buckets, mixed layouts and false declarations.

use rand::prelude::*;

use crate::server::{Server, Session};

const HOT_KEY: i64 = 7;

#[derive(Clone)]
pub struct Row {
    pub k: Option<i64>,
    pub s: Option<String>,
    pub v: i64,
}

impl Row {
    /// A column as the server prints it.
    pub fn text(&self, column: &str) -> String {
        let value = match column {
            "k" => self.k.map(|k| k.to_string()),
            "s" => self.s.clone(),
            _ => Some(self.v.to_string()),
        };
        value.unwrap_or("NULL".into())
    }
}

pub struct Table {
    pub name: String,
    pub definition: String,
    pub rows: Vec<Row>,
}

#[derive(Clone)]
struct Layout {
    key_type: &'static str,
    clustered: &'static str,
    sorted: &'static str,
    version: u8,
}

impl Layout {
    fn random(rng: &mut StdRng) -> Self {
        Self {
            key_type: ["INT", "BIGINT"].choose(rng).unwrap(),
            clustered: ["k", "k", "k", "k, s", "s"].choose(rng).unwrap(),
            sorted: ["SORTED BY (k)", "SORTED BY (k)", "SORTED BY (k DESC)", "SORTED BY (k, s)", ""]
                .choose(rng)
                .unwrap(),
            version: rng.random_range(1..=2),
        }
    }
}

impl Table {
    /// Two tables, which mostly have layouts that match. The first may span batches and outgrow a small memory limit.
    pub fn pair(seed: u64, rng: &mut StdRng, server: &Server, session: &mut Session) -> [Self; 2] {
        let layout = Layout::random(rng);
        let other_layout = if rng.random_bool(0.7) { layout.clone() } else { Layout::random(rng) };
        let sizes = *[[0, 20], [30, 0], [40, 60], [300, 200], [20_000, 50], [20_000, 9_000]].choose(rng).unwrap();
        let (spacing, keys) = (*[1, 100_003].choose(rng).unwrap(), sizes[0].max(12) as i64 / 2);
        let first = random_rows(rng, sizes[0], keys, spacing, 0.5);
        // Two large sides with one hot key would make too many pairs to check.
        let second = random_rows(rng, sizes[1], keys, spacing, (3.0 / sizes[1] as f64).min(0.2));
        [("a", first, layout), ("b", second, other_layout)]
            .map(|(name, rows, layout)| Self::create(format!("{name}{seed}"), rows, &layout, rng, server, session))
    }

    fn create(
        name: String,
        rows: Vec<Row>,
        layout: &Layout,
        rng: &mut StdRng,
        server: &Server,
        session: &mut Session,
    ) -> Self {
        let Layout { key_type, clustered, sorted, version } = layout;
        let count = *[1, 2, 3, 4, 8].choose(rng).unwrap();
        let folder = server.home().join(&name);
        std::fs::create_dir(&folder).unwrap();
        for bucket in 0..count {
            let line =
                |row: &Row| ["k", "s", "v"].map(|column| row.text(column).replace("NULL", "\\N")).join("\x01") + "\n";
            let lines: String = rows.iter().skip(bucket).step_by(count).map(line).collect();
            std::fs::write(folder.join(format!("{bucket:06}_0")), lines).unwrap();
        }
        let columns = format!("(k {key_type}, s STRING, v INT)");
        let buckets = format!("CLUSTERED BY ({clustered}) {sorted} INTO {count} BUCKETS");
        let (location, properties) = (folder.display(), format!("TBLPROPERTIES ('bucketing_version'='{version}')"));
        // These files are in no order and no buckets, whatever the table says.
        let lying =
            |name: &str| format!("CREATE EXTERNAL TABLE {name} {columns} {buckets} LOCATION '{location}' {properties}");
        let copy = format!("INSERT INTO {name} SELECT * FROM {name}_source");
        let definition = match rng.random_range(0..8) {
            0 => lying(&name),
            1 => format!("CREATE TABLE {name} {columns} SKEWED BY (k) ON ({HOT_KEY}, 12345) STORED AS PARQUET; {copy}"),
            2 | 3 => format!(
                "CREATE TABLE {name} {columns} {buckets} {properties}; {copy} WHERE v < 30; {copy} WHERE v >= 30"
            ),
            4 => format!(
                "CREATE TABLE {name} {columns} PARTITIONED BY (p INT) {buckets} STORED AS PARQUET {properties}; \
                 INSERT INTO {name} PARTITION (p) SELECT *, v % 3 FROM {name}_source"
            ),
            _ => format!("CREATE TABLE {name} {columns} {buckets} STORED AS PARQUET {properties}; {copy}"),
        };
        session.run(&format!("{}; {definition}", lying(&format!("{name}_source"))));
        Self { name, definition, rows }
    }
}

fn random_rows(rng: &mut StdRng, count: usize, keys: i64, spacing: i64, hot_share: f64) -> Vec<Row> {
    let null_share = (20.0 / count as f64).min(0.1);
    let row = |_| {
        let k = if rng.random_bool(hot_share) { HOT_KEY } else { rng.random_range(-3..keys) * spacing };
        // A rare long value does not fit the room that the first batch made for its column.
        let s = if rng.random_bool(0.02) {
            "a value that is longer than most"
        } else {
            ["", "x", "bee", "thirteen long"].choose(rng).unwrap()
        };
        let (has_k, has_s) = (!rng.random_bool(null_share), rng.random_bool(0.9));
        Row { k: has_k.then_some(k), s: has_s.then(|| format!("-{s}")), v: rng.random_range(0..100) }
    };
    (0..count).map(row).collect()
}

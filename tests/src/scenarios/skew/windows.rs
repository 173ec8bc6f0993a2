//! Windows whose sort and calls run on all threads, against a plain loop.

use std::ops::Range;

use itertools::Itertools;
use rand::prelude::*;

use super::seeds;
use crate::server::Server;

/// Enough for the hot partition to be sorted by ranges and computed in parts.
const ROWS: i64 = 150_000;

struct Row {
    id: i64,
    key: i64,
    order: i64,
    value: Option<i64>,
}

/// One row of a partition, which is in the order of `(order, id)`.
struct Place<'a> {
    rows: &'a [&'a Row],
    /// The sum and the count of the values before each row, and before the end.
    totals: &'a [(i64, i64)],
    row: usize,
    peers: Range<usize>,
    runs: usize,
}

impl Place<'_> {
    fn around(&self, first: isize, last: isize) -> Range<usize> {
        let edge = |rows| self.row.saturating_add_signed(rows).min(self.rows.len());
        edge(first)..edge(last + 1)
    }

    fn count(&self, frame: Range<usize>) -> i64 {
        self.totals[frame.end].1 - self.totals[frame.start].1
    }

    fn sum(&self, frame: Range<usize>) -> Option<i64> {
        (self.count(frame.clone()) > 0).then(|| self.totals[frame.end].0 - self.totals[frame.start].0)
    }

    fn shifted(&self, rows: isize) -> Option<&Row> {
        self.rows.get(self.row.checked_add_signed(rows)?).copied()
    }
}

/// In `tied` rows have peers, and in `strict` none.
type Call = (&'static str, fn(&Place) -> Option<i64>);
const CALLS: [Call; 18] = [
    ("row_number() OVER strict", |at| Some(at.row as i64 + 1)),
    ("rank() OVER tied", |at| Some(at.peers.start as i64 + 1)),
    ("dense_rank() OVER tied", |at| Some(at.runs as i64)),
    ("bigint(round(cume_dist() OVER tied * count(*) OVER every))", |at| Some(at.peers.end as i64)),
    ("ntile(2) OVER strict", |at| Some(1 + i64::from(at.row >= at.rows.len().div_ceil(2)))),
    ("lag(v, 40000, id) OVER strict", |at| at.shifted(-40_000).map_or(Some(at.rows[at.row].id), |row| row.value)),
    ("bigint(lead(string(v), 3) OVER strict)", |at| at.shifted(3)?.value),
    ("last_value(v, true) OVER strict", |at| at.rows[..=at.row].iter().rev().find_map(|row| row.value)),
    ("first_value(v) OVER (strict ROWS 9 PRECEDING)", |at| at.rows[at.around(-9, 0).start].value),
    ("sum(v) OVER every", |at| at.sum(0..at.rows.len())),
    ("sum(v) OVER tied", |at| at.sum(0..at.peers.end)),
    ("bigint(sum(double(v)) OVER tied)", |at| at.sum(0..at.peers.end)),
    ("bigint(sum(cast(v AS DECIMAL(9, 2))) OVER (strict ROWS UNBOUNDED PRECEDING))", |at| at.sum(0..at.row + 1)),
    ("count(v) OVER (strict ROWS BETWEEN UNBOUNDED PRECEDING AND 50000 PRECEDING)", |at| {
        Some(at.count(0..at.around(0, -50_000).end))
    }),
    ("sum(v) OVER (strict ROWS BETWEEN UNBOUNDED PRECEDING AND 50000 FOLLOWING)", |at| {
        at.sum(0..at.around(0, 50_000).end)
    }),
    ("sum(v) OVER (strict ROWS BETWEEN 700 PRECEDING AND 20 FOLLOWING)", |at| at.sum(at.around(-700, 20))),
    ("max(v) OVER (strict ROWS 5 PRECEDING)", |at| at.rows[at.around(-5, 0)].iter().filter_map(|row| row.value).max()),
    ("count(*) OVER (tied RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)", |at| {
        Some((at.rows.len() - at.peers.start) as i64)
    }),
];

/// Each call's results, weighed by the ids of their rows.
fn digests(partitions: &[Vec<&Row>], calls: &[&Call]) -> String {
    let mut digests = vec![0; calls.len()];
    for rows in partitions {
        let add = |total: &mut (i64, i64), row: &&Row| {
            *total = (total.0 + row.value.unwrap_or(0), total.1 + i64::from(row.value.is_some()));
            Some(*total)
        };
        let totals = [(0, 0)].into_iter().chain(rows.iter().scan((0, 0), add)).collect_vec();
        let mut start = 0;
        for (run, peers) in rows.chunk_by(|left, right| left.order == right.order).enumerate() {
            let peers = start..start + peers.len();
            start = peers.end;
            for row in peers.clone() {
                let place = Place { rows, totals: &totals, row, peers: peers.clone(), runs: run + 1 };
                for (digest, (_, result)) in digests.iter_mut().zip(calls) {
                    *digest += result(&place).unwrap_or(-1) * (rows[row].id % 1009);
                }
            }
        }
    }
    digests.iter().join(" | ")
}

pub fn windows_over_a_hot_partition_agree_with_a_plain_loop() {
    let server = Server::start();
    let mut session = server.connect();
    for seed in seeds() {
        let rng = &mut StdRng::seed_from_u64(seed);
        let orders = [3, 1_000_000, 40][seed as usize % 3];
        let row = |id| Row {
            id,
            key: if rng.random_bool(0.95) { 7 } else { rng.random_range(0..50) },
            order: rng.random_range(0..orders),
            value: rng.random_bool(0.8).then(|| rng.random_range(-500..1000)),
        };
        let rows = (0..ROWS).map(row).collect_vec();
        // Files that are too small are read by one thread.
        let line = |row: &Row| {
            let value = row.value.map_or("\\N".into(), |value| value.to_string());
            format!("{:09},{},{},{value}\n", row.id, row.key, row.order)
        };
        let folder = server.home().join(format!("rows{seed}"));
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("rows"), rows.iter().map(line).collect::<String>()).unwrap();
        session.run(&format!(
            "CREATE EXTERNAL TABLE t{seed} (id BIGINT, k INT, o INT, v BIGINT)
             ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION 'rows{seed}'"
        ));
        let memories = if seed % 2 == 0 { ["1GB", "24MB"] } else { ["24MB", "1GB"] };
        let mut calls = CALLS.iter().collect_vec();
        calls.shuffle(rng);
        for (by, memory, calls) in itertools::izip!(["PARTITION BY k", ""], memories, calls.chunks(CALLS.len() / 2)) {
            let sorted = rows.iter().sorted_by_key(|row| (row.order, row.id));
            let partitions = sorted.into_group_map_by(|row| if by.is_empty() { 0 } else { row.key });
            let sql = format!(
                "SELECT {} FROM (SELECT id, {} FROM t{seed}
                 WINDOW every AS ({by}), tied AS ({by} ORDER BY o), strict AS ({by} ORDER BY o, id)) windowed",
                (0..calls.len()).map(|call| format!("sum(bigint(nvl(c{call}, -1)) * (id % 1009))")).join(", "),
                calls.iter().enumerate().map(|(call, (sql, _))| format!("{sql} AS c{call}")).join(", ")
            );
            session.run(&format!("SET skep.query.memory.limit={memory}"));
            let expected = digests(&partitions.into_values().collect_vec(), calls);
            assert_eq!(session.run(&sql), [expected], "seed {seed}, {memory}: {sql}");
        }
    }
}

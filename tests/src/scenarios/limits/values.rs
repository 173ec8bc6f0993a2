//! The limits on values and lines.

use super::{Capped, assert_refused};
use crate::scenarios::generated_sql::numbers;

pub fn large_values_are_refused() {
    let server = Capped::start();
    let mut session = numbers(&server);
    let calls = [
        "repeat('ab', 2000000000)",
        "space(2000000000)",
        "lpad('a', 2000000000, 'x')",
        "rpad('a', 2000000000, 'x')",
        "replace(space(10000), ' ', space(10000))",
    ];
    calls.iter().for_each(|call| assert_refused(&mut session, &format!("SELECT {call}"), "a function may make"));
    let rows = "(SELECT explode(split(space(8000), ' ')) AS e) r";
    let sorted = format!("SELECT 1 FROM {rows} JOIN t ON size(array_append(split(space(50000), ' '), e)) = n");
    assert_refused(&mut session, &sorted, "1 GiB");
    assert_refused(&mut session, "SELECT repeat('a', 40) RLIKE '^(a|aa)+\\\\1(?=b)'", "backtracks too much");
    assert_refused(&mut session, "SELECT levenshtein(space(20000), space(20000))", "levenshtein");
    assert_refused(&mut session, "SELECT replicate_rows(2000000000, 1)", "rows at once");
    assert_refused(&mut session, "SELECT xpath(repeat('<a>', 100000), 'a')", "1000 levels");
    assert_eq!(session.run("SELECT get_json_object(repeat('[', 100000) || repeat(']', 100000), '$[0]')"), ["NULL"]);
}

pub fn long_lines_from_programs_and_clients_are_refused() {
    let server = Capped::with(&["--allow-transform"], 1024);
    let mut session = numbers(&server);
    assert_refused(&mut session, "SELECT TRANSFORM(n) USING 'head -c 100000000 /dev/zero' FROM t", "64 MiB");
    let error = session.ask("COPY t FROM STDIN", &vec![b'1'; 65 << 20]).error.unwrap();
    assert!(error.message.contains("longer than 64 MB"), "{error}");
    assert_eq!(session.run("SELECT count(*) FROM t"), ["3"]);
}

pub fn one_groups_array_must_fit_in_memory() {
    let server = Capped::with(&[], 128);
    let mut session = server.connect();
    let texts = "(SELECT posexplode(split(space(39999), ' ')) AS (n, blank)) e";
    let error = session.error(&format!("SELECT size(collect_list(repeat(string(n), 2000))) FROM {texts}"));
    assert!(error.state == "53200" && error.message.contains("Group By"), "{error}");
    assert_eq!(session.run(&format!("SELECT size(collect_list(repeat(string(n), 20))) FROM {texts}")), ["40000"]);
}

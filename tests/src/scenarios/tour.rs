//! The tour runs, and the plans in the manual are what its tables really give.

use itertools::Itertools;

use crate::server::{Server, skep};
use crate::{expect_file, project_root};

fn the_tour_runs_twice() {
    let (home, tour) = (tempfile::tempdir().unwrap(), project_root().join("examples/tour.hql"));
    for _ in 0..2 {
        let run = skep().args(["sql", "-f"]).arg(&tour).current_dir(home.path()).output().unwrap();
        assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
        assert!(String::from_utf8_lossy(&run.stdout).starts_with("Jan\tPL\t50\t2732.5\n"));
    }
}

fn the_tuning_guide_shows_real_plans() {
    check_plans("docs/tuning.md");
}

fn the_page_on_advice_shows_real_plans() {
    check_plans("docs/advice.md");
}

fn the_page_on_estimates_shows_a_real_plan() {
    check_plans("docs/estimates.md");
}

/// Each `text` block holds the output of the `sql` block before it, without the times.
fn check_plans(page: &str) {
    let server = Server::start_with(&["--init", project_root().join("examples/tour.hql").to_str().unwrap()]);
    let page = project_root().join(page);
    let mut blocks: Vec<_> = std::fs::read_to_string(&page).unwrap().split("```").map(String::from).collect();
    let mut plan = Vec::new();
    for block in &mut blocks {
        if let Some(sql) = block.strip_prefix("sql\n") {
            plan = server.connect().run(sql);
        } else if block.starts_with("text\n") {
            let untimed = |line: &String| match line.split_once(" time=") {
                Some((head, _)) => format!("{head} time=...]\n"),
                None if line.starts_with("  It could save about ") => "  It could save about ...\n".into(),
                None => format!("{line}\n"),
            };
            // Where the time went is a paragraph of its own, which differs from run to run.
            let paragraphs = plan.split(String::is_empty).filter(|lines| !lines[0].starts_with("Time: "));
            *block = format!("text\n{}", paragraphs.map(|lines| lines.iter().map(untimed).join("")).join("\n"));
        }
    }
    expect_file(&page, &blocks.join("```")).unwrap();
}

scenarios![
    the_tour_runs_twice,
    the_tuning_guide_shows_real_plans,
    the_page_on_advice_shows_real_plans,
    the_page_on_estimates_shows_a_real_plan
];

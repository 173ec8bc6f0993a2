//! The bar that `skep sql` draws from the server's notices of progress.

use std::io::IsTerminal;

use indicatif::{ProgressBar, ProgressStyle};
use skep_postgres::PROGRESS_PREFIX;

use crate::client::Report;

const INTERVAL_MS: u32 = 200;

/// The setting that asks for the notices, if there is a terminal to draw on.
pub fn request() -> Option<(String, String)> {
    std::io::stderr().is_terminal().then(|| ("skep.progress.interval.ms".into(), INTERVAL_MS.to_string()))
}

/// The percentage in a notice of progress, and the words after it.
pub fn read(notice: &Report) -> Option<(u64, &str)> {
    let (percent, words) = notice.message.strip_prefix(PROGRESS_PREFIX)?.split_once('%')?;
    Some((percent.parse().ok()?, words)).filter(|_| std::io::stderr().is_terminal())
}

/// Nothing is drawn until there is progress to show, and nothing is left when it is dropped.
#[derive(Default)]
pub struct Bar(Option<ProgressBar>);

impl Bar {
    pub fn show(&mut self, percent: u64, words: &str) {
        let bar = self.0.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{bar:30.yellow/dim} {pos:>2}%{wide_msg}");
            ProgressBar::new(100)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("━╸─"))
        });
        bar.update(|state| state.set_pos(percent));
        bar.set_message(words.to_owned());
    }

    pub fn clear(&mut self) {
        self.0.take().inspect(ProgressBar::finish_and_clear);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.clear();
    }
}

//! Puts findings in the order of the time that they could save, and drops those that are worth too little.

use std::cmp::Reverse;
use std::time::Duration;

use skep_conf::SessionSettings;

use super::Finding;

const MOST_FINDINGS: usize = 20;

/// Turns time in operators, which is summed over threads, into time on the clock.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    busy: Duration,
    /// Without waits, as for a slot or the client, which no advice would shorten.
    running: Duration,
}

impl Clock {
    pub fn new(busy: Duration, elapsed: Duration) -> Self {
        let busy = busy.max(Duration::from_nanos(1));
        Self { busy, running: elapsed.clamp(Duration::from_nanos(1), busy) }
    }

    pub fn saved_by(self, work: Duration) -> Duration {
        self.running.mul_f64(work.div_duration_f64(self.busy).min(1.0))
    }

    pub fn share_of(self, saved: Duration) -> f64 {
        saved.div_duration_f64(self.running)
    }
}

pub(super) fn rank(findings: Vec<Finding>, settings: &SessionSettings) -> Vec<Finding> {
    let mut ranked: Vec<Finding> = Vec::new();
    for finding in findings {
        // A table that is read twice needs its remedy once, and it then serves both steps.
        let is_same =
            |it: &&mut Finding| (it.kind, &it.remedy, &it.sql) == (finding.kind, &finding.remedy, &finding.sql);
        let Some(known) = ranked.iter_mut().find(is_same) else {
            ranked.push(finding);
            continue;
        };
        let (saves, share) = (known.saves + finding.saves, (known.share + finding.share).min(1.0));
        if finding.saves > known.saves {
            *known = finding;
        }
        (known.saves, known.share) = (saves, share);
    }
    let least = Duration::from_millis(settings.advice_least_ms);
    ranked.retain(|finding| finding.saves >= least && finding.share >= settings.advice_least_share);
    ranked.sort_by_key(|finding| Reverse(finding.saves));
    ranked.truncate(MOST_FINDINGS);
    ranked
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The kinds that are kept of a query that kept two threads busy, with the milliseconds that each could save.
    fn ranked(elapsed_ms: u64, work_ms: &[(&'static str, u64)]) -> Vec<(&'static str, u128)> {
        let clock = Clock::new(Duration::from_millis(2 * elapsed_ms), Duration::from_millis(elapsed_ms));
        let finding = |&(kind, work)| {
            let saves = clock.saved_by(Duration::from_millis(work));
            let (fact, remedy, sql) = Default::default();
            Finding { kind, step: 0, fact, remedy, sql, saves, share: clock.share_of(saves) }
        };
        let kept = rank(work_ms.iter().map(finding).collect(), &SessionSettings::default());
        kept.iter().map(|finding| (finding.kind, finding.saves.as_millis())).collect()
    }

    #[test]
    fn the_largest_saving_comes_first() {
        assert_eq!(ranked(1024, &[("spill", 512), ("window", 1024)]), [("window", 512), ("spill", 256)]);
    }

    #[test]
    fn a_small_share_of_a_long_query_gets_none() {
        assert_eq!(ranked(46_000, &[("no pruning", 276), ("no key", 46_000)]), [("no key", 23_000)]);
    }

    #[test]
    fn a_large_share_of_a_quick_query_gets_none() {
        assert_eq!(ranked(5, &[("hot key", 9)]), []);
    }

    #[test]
    fn one_remedy_for_two_steps_is_worth_their_sum() {
        assert_eq!(ranked(1024, &[("small files", 128), ("small files", 128)]), [("small files", 128)]);
    }

    #[test]
    fn waiting_for_the_client_is_not_counted() {
        let clock = Clock::new(Duration::from_secs(2), Duration::from_secs(60));
        assert_eq!(clock.saved_by(Duration::from_secs(1)), Duration::from_secs(1));
    }
}

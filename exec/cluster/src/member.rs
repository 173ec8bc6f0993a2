//! What a server knows of each of its workers, and so which of them it uses.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use skep_plan::physical::Capacity;
use url::Url;

use crate::failure::name_of;
use crate::probe::Introduction;

pub(crate) struct Member {
    pub url: Url,
    /// What it said when it was last asked, or why it said nothing. `None` until then.
    pub answer: Option<Result<Introduction, String>>,
    /// The other workers that did not answer it.
    pub unreachable: Vec<Url>,
    /// It stays a member until its statements have ended.
    pub is_dropped: bool,
    /// Each of its statements holds a copy.
    pub token: Arc<()>,
    /// [`review`] derives it from the rest.
    pub standing: Standing,
}

#[derive(Clone)]
pub(crate) enum Standing {
    InUse(Capacity),
    Unasked,
    Silent(String),
    Dropped,
    SameAs(Url),
    CutOffFrom(Vec<Url>),
}

impl Member {
    pub fn new(url: Url) -> Self {
        let standing = Standing::Unasked;
        Self { url, answer: None, unreachable: Vec::new(), is_dropped: false, token: Arc::default(), standing }
    }

    pub fn statements(&self) -> usize {
        Arc::strong_count(&self.token) - 1
    }

    pub fn has_left(&self) -> bool {
        self.is_dropped && self.statements() == 0
    }

    pub fn introduction(&self) -> Option<Introduction> {
        self.answer.as_ref()?.as_ref().ok().copied()
    }
}

impl Standing {
    /// Why it is not in use.
    pub fn reason(&self) -> Option<String> {
        Some(match self {
            Self::InUse(_) => return None,
            Self::Unasked => "it has not answered yet".into(),
            Self::Silent(cause) => cause.clone(),
            Self::Dropped => "it was dropped, and is finishing its statements".into(),
            Self::SameAs(other) => format!("it is the same process as {}", name_of(other)),
            Self::CutOffFrom(others) => format!("it is cut off from {}", others.iter().map(name_of).join(", ")),
        })
    }
}

/// Brings each member's standing up to date, and logs the changes.
pub(crate) fn review(members: &mut [Member]) {
    let mut processes = HashMap::new();
    let own_standing = |member: &Member| match &member.answer {
        _ if member.is_dropped => Standing::Dropped,
        None => Standing::Unasked,
        Some(Err(cause)) => Standing::Silent(cause.clone()),
        Some(Ok(answer)) => match processes.entry(answer.process).or_insert_with(|| member.url.clone()) {
            first if *first == member.url => Standing::InUse(answer.capacity),
            first => Standing::SameAs(first.clone()),
        },
    };
    let mut standings = members.iter().map(own_standing).collect_vec();
    leave_out_the_cut_off(members, &mut standings);
    for (member, standing) in members.iter_mut().zip(standings) {
        let worker = name_of(&member.url);
        match (&member.standing, &standing) {
            (Standing::Unasked | Standing::InUse(_), Standing::InUse(_)) | (_, Standing::Dropped) => {}
            (_, Standing::InUse(_)) => tracing::info!(worker, "a worker is in use again"),
            (before, now) if std::mem::discriminant(before) == std::mem::discriminant(now) => {}
            (_, now) => tracing::warn!(worker, detail = now.reason(), "a worker is not in use"),
        }
        member.standing = standing;
    }
}

/// A shuffle needs every link between its workers. So the worker with the most broken links goes, until none is left.
fn leave_out_the_cut_off(members: &[Member], standings: &mut [Standing]) {
    let positions = || (0..members.len()).filter(|&position| matches!(standings[position], Standing::InUse(_)));
    let links_from = |from: usize| {
        let position_of = |url: &Url| positions().find(|&to| members[to].url == *url);
        members[from].unreachable.iter().filter_map(position_of).map(|to| (from, to)).collect_vec()
    };
    let mut broken = positions().flat_map(links_from).collect_vec();
    loop {
        let counts = broken.iter().flat_map(|&(from, to)| [from, to]).counts();
        // Of two with as many, it is the one that is not reached, and else the later.
        let weight = |&(position, count): &(usize, usize)| {
            (count, broken.iter().filter(|(_, to)| *to == position).count(), position)
        };
        let Some((worst, _)) = counts.into_iter().max_by_key(weight) else { return };
        let own = broken.extract_if(.., |(from, to)| [*from, *to].contains(&worst));
        let others = own.map(|(from, to)| if from == worst { to } else { from }).sorted().dedup();
        standings[worst] = Standing::CutOffFrom(others.map(|other| members[other].url.clone()).collect());
    }
}

//! The commonest phrases in text. The counts are exact, where Hive's are estimates.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, StringViewArray};
use arrow::datatypes::Float64Type;
use itertools::Itertools;
use skep_common::{HiveType, Result, StructField};
use skep_values::nested::{elements, list_of, struct_of};

use super::accumulators::external;
use super::fold::{Digest, Fold, Rows, fold_call};
use crate::Typed;
use crate::binding::Call;

type Counts = BTreeMap<Vec<String>, f64>;

#[derive(Clone)]
struct Phrases {
    /// The words that must match, and `None` for each that is counted.
    context: Vec<Option<String>>,
    most: usize,
}

pub fn ngrams(call: Call) -> Result<Typed> {
    match call.constant_integer(1)? {
        length @ 1..=1000 => bind(call, vec![None; length as usize]),
        _ => Err(call.invalid("n must be from 1 to 1000")),
    }
}

pub fn context_ngrams(mut call: Call) -> Result<Typed> {
    call.coerce(1, "an array of strings", |ty| matches!(ty, HiveType::Array(_)), &HiveType::array(HiveType::String))?;
    let context = call.args[1].constant().ok_or_else(|| call.not_constant(1, "array"))?.to_array()?;
    let context =
        context.as_list::<i32>().value(0).as_string_view().iter().map(|word| word.map(String::from)).collect_vec();
    if context.contains(&None) {
        bind(call, context)
    } else {
        Err(call.invalid("the context needs a NULL for the words to fill"))
    }
}

fn bind(mut call: Call, context: Vec<Option<String>>) -> Result<Typed> {
    let most = usize::try_from(call.constant_integer(2)?).map_err(|_| call.invalid("k cannot be negative"))?;
    call.args.truncate(1);
    if matches!(call.ty(0), HiveType::Array(element) if element.is_text()) {
        call.args = vec![crate::call("array", call.args.clone(), call.context)?];
    }
    let sentences = HiveType::array(HiveType::array(HiveType::String));
    call.coerce(
        0,
        "an array of strings",
        |ty| matches!(ty, HiveType::Array(element) if !element.is_primitive()),
        &sentences,
    )?;
    fold_call(call, HiveType::array(entry_type()), Phrases { context, most })
}

fn entry_type() -> HiveType {
    HiveType::Struct(
        [
            StructField::new("ngram", HiveType::array(HiveType::String)),
            StructField::new("estfrequency", HiveType::Double),
        ]
        .into(),
    )
}

fn words_at(lists: &ArrayRef, place: usize) -> Vec<Option<&str>> {
    let words = lists.as_list::<i32>().values().as_string_view();
    elements(lists.as_list(), place)
        .unwrap_or_default()
        .map(|word| words.is_valid(word).then(|| words.value(word)))
        .collect()
}

fn commonest(states: &[Counts], most: usize) -> Result<ArrayRef> {
    let ranked = states
        .iter()
        .map(|counts| counts.iter().sorted_by(|a, b| b.1.total_cmp(a.1)).take(most).collect_vec())
        .collect_vec();
    let entries = ranked.iter().flatten().collect_vec();
    let words = StringViewArray::from_iter_values(entries.iter().flat_map(|(phrase, _)| *phrase));
    let phrases = list_of(entries.iter().map(|(phrase, _)| Some(phrase.len())), Arc::new(words))?;
    let counts = Arc::new(Float64Array::from_iter_values(entries.iter().map(|(_, count)| **count)));
    list_of(
        ranked.iter().map(|entries| Some(entries.len()).filter(|length| *length > 0)),
        struct_of(&entry_type(), vec![phrases, counts], None, entries.len())?,
    )
}

fn entry_at(entries: &[ArrayRef], place: usize) -> (Vec<String>, f64) {
    let phrase = words_at(&entries[0], place).into_iter().flatten().map(String::from).collect();
    (phrase, entries[1].as_primitive::<Float64Type>().value(place))
}

impl Fold for Phrases {
    type State = Counts;

    fn update(&self, states: &mut [Counts], inputs: &[ArrayRef], rows: &Rows) -> Result<()> {
        let texts = inputs[0].as_list();
        rows.each(states, inputs[0].nulls(), |counts, row| {
            for sentence in elements(texts, row).unwrap_or_default() {
                for run in words_at(texts.values(), sentence).windows(self.context.len()) {
                    let pairs = || run.iter().zip(&self.context);
                    if pairs().all(|(word, wanted)| word.is_some() && (wanted.is_none() || wanted.as_deref() == *word))
                    {
                        let phrase = pairs()
                            .filter(|(_, wanted)| wanted.is_none())
                            .filter_map(|(word, _)| word.map(String::from));
                        *counts.entry(phrase.collect()).or_default() += 1.0;
                    }
                }
            }
        });
        Ok(())
    }

    fn combine(&self, counts: &mut Counts, later: &Counts) {
        for (phrase, count) in later.iter() {
            *counts.entry(phrase.clone()).or_default() += count;
        }
    }

    fn finish(&self, states: &[Counts]) -> Result<ArrayRef> {
        commonest(states, self.most)
    }

    fn save(&self, states: &[Counts]) -> Result<Vec<ArrayRef>> {
        Ok(vec![commonest(states, usize::MAX)?])
    }

    fn load(&self, columns: &[ArrayRef]) -> Result<Vec<Counts>> {
        let lists = columns[0].as_list();
        let entry = |place| entry_at(lists.values().as_struct().columns(), place);
        Ok((0..lists.len()).map(|row| elements(lists, row).unwrap_or_default().map(entry).collect()).collect())
    }

    fn grows(&self) -> bool {
        true
    }

    fn digest(&self) -> Option<Box<dyn Digest>> {
        Some(Box::new(Commonest { most: self.most, leading: Vec::new() }))
    }

    fn heap_bytes(counts: &Counts) -> usize {
        counts.first_key_value().map_or(0, |(phrase, _)| counts.len() * (phrase.len() + 1) * 2 * size_of::<String>())
    }
}

/// Keeps only the phrases that may be among the commonest.
struct Commonest {
    most: usize,
    /// The last one may come again.
    leading: Vec<(Vec<String>, f64)>,
}

impl Digest for Commonest {
    fn add(&mut self, entries: &[ArrayRef]) {
        for (phrase, count) in (0..entries[0].len()).map(|place| entry_at(entries, place)) {
            match self.leading.last_mut() {
                Some((last, total)) if *last == phrase => *total += count,
                _ => self.leading.push((phrase, count)),
            }
        }
        if self.leading.len() / 2 > self.most {
            let last = self.leading.pop();
            self.leading.sort_by(|left, right| right.1.total_cmp(&left.1).then_with(|| left.0.cmp(&right.0)));
            self.leading.truncate(self.most);
            self.leading.extend(last);
        }
    }

    fn finish(self: Box<Self>) -> datafusion_common::Result<ArrayRef> {
        commonest(&[self.leading.into_iter().collect()], self.most).map_err(external)
    }
}

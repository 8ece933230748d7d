//! Reports a notice once, however many inputs have it.

use super::Sources;
use crate::detect::{CUTS_EVERY_INPUT, Notice, Topic};
use crate::messages::counted;
use crate::runtime::{Event, JobContext};
use std::borrow::Cow;

/// `a.csv`, or `a.csv and 28 other inputs`.
pub fn and_others(first: &str, count: u64) -> String {
    if count == 1 { first.into() } else { format!("{first} and {}", counted(count - 1, "other input")) }
}

/// The first notice on each topic, with its input and the number of inputs that have one.
#[derive(Clone, Default)]
pub struct NoticeCounts(Vec<(Notice, usize, u64)>);

impl NoticeCounts {
    pub fn add(&mut self, input: usize, notices: &[Notice]) {
        for notice in notices {
            match self.0.iter_mut().find(|(first, ..)| first.topic == notice.topic) {
                Some((_, _, count)) => *count += 1,
                None => self.0.push((notice.clone(), input, 1)),
            }
        }
    }

    /// The notices from detecting the inputs' layouts.
    pub fn of_starts(sources: &Sources) -> NoticeCounts {
        let mut counts = NoticeCounts::default();
        for (input, source) in sources.all.iter().enumerate() {
            let mut notices = Cow::from(&source.detected.notices);
            let has_own_names = || source.layout().names == sources.layouts[sources.layout_of[input]].names;
            if let Some(at) =
                notices.iter().position(|notice| notice.topic == Topic::NoHeader).filter(|_| !has_own_names())
            {
                let text = "the first row looks like data, so the columns have the names of the input before";
                notices.to_mut()[at] = Notice::note(Topic::BorrowedNames, text);
            }
            counts.add(input, &notices);
        }
        counts
    }

    pub fn report(&self, sources: &Sources, context: &JobContext) {
        for (Notice { topic, is_warning, text }, input, count) in &self.0 {
            let name = sources.all[*input].input.name();
            let others = match count - 1 {
                0 => String::new(),
                others => format!(" (and likewise {})", counted(others, "other input")),
            };
            let has_footers_in_part = *topic == Topic::TotalRow && *count < sources.all.len() as u64;
            let reach = if has_footers_in_part { CUTS_EVERY_INPUT } else { "" };
            let message = format!("{name}{others}: {text}{reach}");
            context.emit(if *is_warning { Event::Warning(message) } else { Event::Note(message) });
        }
    }
}

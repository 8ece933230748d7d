//! Regular expressions, as tables that take one step for each byte. `cuda/primitives/regex.cuh` runs the same tables.

use crate::abi::*;
use foldhash::HashMap;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::ast::{self, AssertionKind, Ast, ClassPerl, ClassPerlKind, ClassSetItem};
use regex_syntax::hir::{Hir, Look};
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

pub(super) const MAX_TABLE_BYTES: usize = 16 << 20;
pub(super) const MAX_NFA_BYTES: usize = 2 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Regex {
    pub source: String,
    pub table: Arc<[u32]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RegexUse {
    /// As in SQL: it may match anywhere, and `\d`, `\s` and `\w` are ASCII.
    Search,
    /// As in a Table Schema: it must match all the text, and those classes are Unicode's.
    Whole,
}

impl Regex {
    /// Fails with the reason.
    pub fn new(source: &str, usage: RegexUse) -> Result<Regex, String> {
        let mut hir = parse(source, usage)?;
        if usage == RegexUse::Whole {
            hir = Hir::concat(vec![Hir::look(Look::Start), hir, Hir::look(Look::End)]);
        }
        let table = table_of(&hir).ok_or_else(too_large)?;
        Ok(Regex { source: source.into(), table: table.into() })
    }
}

pub(super) fn parse(source: &str, usage: RegexUse) -> Result<Hir, String> {
    let tree = ast::parse::Parser::new().parse(source).map_err(|error| error.kind().to_string())?;
    let Ok(rewritten) = ast::visit(&tree, ClassRewriter { source, usage, changes: Vec::new() });
    let hir = regex_syntax::parse(&rewritten).map_err(|error| match error {
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        _ => too_large(),
    })?;
    if hir.properties().look_set().contains_word_unicode() {
        return Err(r"the only word boundaries are \b and \B".into());
    }
    Ok(hir)
}

pub(super) fn too_large() -> String {
    r"it is too large; repeat less, or write [A-Za-z0-9_] for \w".into()
}

/// `table` starts with a regular expression's.
pub fn matches(table: &[u32], text: &[u8]) -> bool {
    let mut state = table[REGEX_START];
    for class in text.iter().map(|&byte| usize::from(byte)).chain([REGEX_END_CLASS]) {
        if state <= REGEX_MATCHED {
            break;
        }
        state = table[(state + table[class]) as usize];
    }
    state == REGEX_MATCHED
}

/// `None` if it would be too large.
fn table_of(hir: &Hir) -> Option<Vec<u32>> {
    let nfa_config = thompson::Config::new().which_captures(WhichCaptures::None).nfa_size_limit(Some(MAX_NFA_BYTES));
    let nfa = thompson::Compiler::new().configure(nfa_config).build_from_hir(hir).ok()?;
    let config = dense::Config::new()
        .match_kind(MatchKind::LeftmostFirst)
        .start_kind(StartKind::Unanchored)
        .accelerate(false)
        .dfa_size_limit(Some(MAX_TABLE_BYTES))
        .determinize_size_limit(Some(MAX_TABLE_BYTES));
    let dfa = dense::Builder::new().configure(config).build_from_nfa(&nfa).ok()?;
    let start = dfa.start_state(&start::Config::new().anchored(Anchored::No)).ok()?;

    let classes = dfa.byte_classes();
    let examples: Vec<u8> = classes.representatives(..).filter_map(|unit| unit.as_u8()).collect();
    let mut table: Vec<u32> = (0..=u8::MAX).map(|byte| classes.get(byte).into()).collect();
    table.push(examples.len() as u32);
    let mut states = Vec::new();
    let mut places = HashMap::default();
    let mut next_states = vec![start];
    for row in 0.. {
        for state in next_states {
            table.push(match state {
                _ if dfa.is_match_state(state) => REGEX_MATCHED,
                _ if dfa.is_dead_state(state) => REGEX_FAILED,
                _ => *places.entry(state).or_insert_with(|| {
                    states.push(state);
                    (REGEX_START + 1 + (states.len() - 1) * (examples.len() + 1)) as u32
                }),
            });
        }
        let Some(&state) = states.get(row) else { break };
        next_states = examples.iter().map(|&byte| dfa.next_state(state, byte)).collect();
        next_states.push(dfa.next_eoi_state(state));
    }
    Some(table)
}

/// Rewrites a pattern to use ASCII word boundaries and, for a search, ASCII classes.
struct ClassRewriter<'a> {
    source: &'a str,
    usage: RegexUse,
    changes: Vec<(Range<usize>, String)>,
}

impl ClassRewriter<'_> {
    fn change(&mut self, span: ast::Span, to: String) {
        self.changes.push((span.start.offset..span.end.offset, to));
    }

    fn class(&mut self, class: &ClassPerl) {
        let members = match class.kind {
            ClassPerlKind::Digit => "0-9",
            ClassPerlKind::Space => r"\t\n\f\r\x20",
            ClassPerlKind::Word => "0-9A-Za-z_",
        };
        if self.usage == RegexUse::Search {
            self.change(class.span, format!("[{}{members}]", if class.negated { "^" } else { "" }));
        }
    }
}

impl ast::Visitor for ClassRewriter<'_> {
    type Output = String;
    type Err = Infallible;

    fn visit_pre(&mut self, tree: &Ast) -> Result<(), Infallible> {
        match tree {
            Ast::ClassPerl(class) => self.class(class),
            Ast::Assertion(edge) => match edge.kind {
                AssertionKind::WordBoundary => self.change(edge.span, r"(?-u:\b)".into()),
                AssertionKind::NotWordBoundary => self.change(edge.span, r"(?-u:\B)".into()),
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        if let ClassSetItem::Perl(class) = item {
            self.class(class);
        }
        Ok(())
    }

    fn finish(self) -> Result<String, Infallible> {
        let mut pattern = self.source.to_string();
        for (range, to) in self.changes.into_iter().rev() {
            pattern.replace_range(range, &to);
        }
        Ok(pattern)
    }
}

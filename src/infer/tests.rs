//! Decisions and reviews, on evidence that the host's own reader tallies from a few values.

use super::*;
use crate::schema::Type;
use crate::values::{CellReader, Rules};

/// Gives `check` the inference for inferred columns in a file with that delimiter, and a way to tally their values.
fn with_columns(delimiter: char, count: usize, check: impl FnOnce(&Inference, &dyn Fn(&str) -> Evidence)) {
    let (patterns, styles) = (Patterns::default(), NumberStyle::USUAL);
    let rules = Rules::new(patterns.spellings(styles, false), &[]);
    // Columns are parted by bars, and their values by spaces.
    let tally = |values: &str| {
        let mut evidence = Evidence::new(count);
        evidence.start_run(0, Origin { family: 0, delimiter: Delimiter::of(&[delimiter as u8]) });
        for (index, values) in values.split('|').enumerate() {
            let rule = ColumnFormat::TEXT.rule(0, Patterns::BUILT_IN);
            let mut reader = CellReader::new(&rules, &rule);
            values.split(' ').for_each(|value| _ = reader.read(value.as_bytes(), false, 0));
            evidence.columns[index].summary.add(&reader.tally, |_| Ok(FirstMismatch::default())).unwrap();
            evidence.runs[0].traits[index] = (&reader.tally).into();
        }
        evidence
    };
    let inference = Inference {
        columns: &Vec::from_iter((0..count).map(|_| Column { is_spare: false, ..Column::new("v") })),
        needed: &Vec::from_iter(0..count),
        in_expressions: &[],
        patterns: &patterns,
        styles,
        times: &TimeOptions::default(),
        has_several_inputs: false,
    };
    check(&inference, &tally);
}

#[test]
fn a_mark_before_three_digits_needs_evidence() {
    let (decimal, thousands, text) = (Type::Float(8), Type::Int(8), Type::String);
    for (delimiter, values, expected) in [
        (';', "1.250|7", text),
        (';', "1.250 0.125|7", decimal),
        (';', "1.250|2,5", thousands),
        (';', "1.250|3.14", decimal),
        (';', "1.250|2,5|3.14", text),
        (';', "1.250|2,5 x", text),
        ('\t', "1.250|7", decimal),
        ('\t', "1.250|2,5", text),
        ('\t', "44,567|3.14", thousands),
        ('\t', "44,567|2,5", decimal),
        ('\t', "44,567|7", text),
        (',', "1.250|7", decimal),
        (',', "1.250|2,5", text),
        (',', "44,567|7", text),
        (',', "44,567 0|7", text),
        (',', "44,567 950|2,5", thousands),
        (',', "44,567|3.14", thousands),
        (',', "44,567|2,5", text),
        (',', "44,567|2,5|3.14", text),
    ] {
        with_columns(delimiter, 3, |inference, tally| {
            assert_eq!(inference.decide(&tally(values)).decisions[0].format.kind, expected, "{delimiter:?} {values}");
        });
    }
}

#[test]
fn a_pass_stands_only_if_it_confirms_its_guess() {
    with_columns(',', 1, |inference, tally| {
        let guess = Formats::guess(inference, tally("1 2"), Goal::default());
        let after = |formats: &Formats, pass| review(inference, formats, &pass, Goal::default());
        let pass = |values| PassResult { evidence: tally(values), ..PassResult::default() };
        assert!(matches!(after(&guess, pass("1 2 3")), Ok(Review::Accept(_))));

        let Ok(Review::Revise(better)) = after(&guess, pass("1 2 2.5")) else { panic!("the guess stood") };
        assert_eq!((better.step, better.inferred.decisions[0].format.kind), (Step::Job, Type::Float(8)));
        assert!(matches!(after(&better, pass("1 2 2.5")), Ok(Review::Accept(_))));
        assert!(after(&better, PassResult { has_misfit: true, ..pass("x") }).is_err(), "the input has changed");

        let overflowed = after(&guess, PassResult { has_failed: true, has_typed_error: true, ..pass("1") });
        assert!(matches!(overflowed, Ok(Review::Revise(next)) if next.step == Step::Infer));
    });
}

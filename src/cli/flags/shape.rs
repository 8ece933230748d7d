//! The flags that shape rows.

use crate::{Dedupe, Defines, ShapeOptions};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

const HEADING: &str = "Shaping rows";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct ShapeFlags {
    #[command(flatten)]
    definitions: Definitions,
    /// Keep the rows for which an SQL expression is true
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filters: Vec<String>,
    /// Keep each row with this chance, from 0 to 1
    #[arg(long, value_name = "FRACTION")]
    sample: Option<f64>,
    /// Decides what --sample and random() give [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Keep one row for each value of these columns
    #[arg(long, value_name = "COL,...", group = "duplicates")]
    dedupe: Option<String>,
    /// Keep one of the rows that are the same in every column
    #[arg(long, group = "duplicates")]
    dedupe_rows: bool,
    /// Which of the duplicates to keep [default: first]
    #[arg(long, value_parser = ["first", "last"], value_name = "WHICH", requires = "duplicates")]
    keep: Option<String>,
    /// Leave these columns out
    #[arg(long, value_name = "COL,...")]
    drop: Option<String>,
}

impl ShapeFlags {
    pub fn options(&self) -> ShapeOptions {
        ShapeOptions {
            definitions: self.definitions.0.clone(),
            filters: self.filters.clone(),
            sample: self.sample,
            seed: self.seed,
            dedupe: self.dedupe.clone().map(Dedupe::Keys).or(self.dedupe_rows.then_some(Dedupe::Rows)),
            keep_last: self.keep.as_deref() == Some("last"),
            drop: self.drop.clone(),
            ..ShapeOptions::default()
        }
    }
}

#[derive(Args)]
pub struct KeyFlags {
    /// Make it an error if these columns have the same values as in an earlier record
    #[arg(long, value_name = "COL,...", help_heading = "Bad records")]
    pub unique: Vec<String>,
}

/// The uses of `--derive` and `--set`, in the order that they were given.
struct Definitions(Vec<(Defines, String)>);

/// Each with its name, its value's name and its help.
const DEFINING_FLAGS: [(Defines, &str, &str, &str); 2] = [
    (Defines::NewColumn, "derive", "NAME = EXPR", "Add a column that an SQL expression computes"),
    (Defines::Replacement, "set", "COL = EXPR", "Replace a column with what an SQL expression computes"),
];

impl Args for Definitions {
    fn augment_args(command: Command) -> Command {
        command.args(DEFINING_FLAGS.map(|(_, name, value, help)| {
            Arg::new(name).long(name).value_name(value).help(help).help_heading(HEADING).action(ArgAction::Append)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Definitions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut uses = Vec::new();
        for (defines, name, ..) in DEFINING_FLAGS {
            let places = matches.indices_of(name).into_iter().flatten();
            let texts = matches.get_many::<String>(name).into_iter().flatten();
            uses.extend(places.zip(texts).map(|(place, text)| (place, (defines, text.clone()))));
        }
        uses.sort_by_key(|&(place, _)| place);
        Ok(Definitions(uses.into_iter().map(|(_, definition)| definition).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|definitions| *self = definitions)
    }
}

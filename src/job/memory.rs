//! The options that a dataset remembers: those that read, name, clean, filter and key the rows. Datasets store their names
//! and spellings, which therefore must not change.

use super::{Job, cluster};
use crate::commit::RememberedOptions;
use crate::dialect::{Character, LineEnd, Spaces, TextOptions};
use crate::error::{self, Error, ErrorKind};
use crate::messages::listed;
use crate::plan::{Dedupe, Defines, ShapeOptions};
use crate::request::Request;
use crate::schema::TypeOptions;
use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::str::FromStr;

/// A schema's file, and its text when it was first read.
pub type SchemaText = (PathBuf, String);
/// An item of a list, after what it is about.
type Pair = (String, String);
type Pairs = Vec<Pair>;

pub struct Memory {
    pub options: RememberedOptions,
    /// The names of those that the request did not give.
    pub recalled: Vec<&'static str>,
    /// The columns that earlier loads left out.
    pub dropped: Vec<String>,
}

fn unreadable(name: &str) -> anyhow::Error {
    error::system(
        format!("this csvgpu cannot use the ⟨{name}⟩ that the dataset remembers"),
        "pass ⟨forget_options⟩, and all the options",
    )
}

fn pairs(options: &RememberedOptions, name: &str) -> Result<Pairs> {
    options.get(name).map_or(Ok(Vec::new()), Pairs::deserialize).map_err(|_| unreadable(name))
}

fn hex(byte: u8) -> String {
    format!("\\x{byte:02x}")
}

impl Job<'_> {
    /// Fills in the request with the options that a dataset remembers. A cluster's task has those from its brief.
    pub(super) fn recall(&mut self, options: RememberedOptions) -> Result<Memory> {
        let options = self.request.task.as_ref().map_or(Ok(options), cluster::remembered_options)?;
        self.read_schema()?;
        let mut request = Request::clone(&self.request);
        let memory = Memory::exchange(options, &mut request, &mut self.schema)?;
        request.check(&self.resources.engine)?;
        self.request = request.into();
        Ok(memory)
    }
}

impl Memory {
    pub fn recalled_names(&self) -> String {
        let mention =
            |&name: &&str| if name == "derive" { "⟨derive⟩ or ⟨set⟩".into() } else { format!("⟨{name}⟩") };
        listed(self.recalled.iter().map(mention), usize::MAX)
    }

    /// Says how to be rid of a remembered option that an error names.
    pub fn explained(&self, error: anyhow::Error) -> anyhow::Error {
        let flat = Error::of(&error);
        let is_named = |name: &str| flat.to_string().contains(&format!("⟨{name}⟩"));
        let is_to_blame = |&name: &&str| is_named(name) || (name == "derive" && is_named("set"));
        match flat.hint().filter(|_| flat.kind() == ErrorKind::Usage && self.recalled.iter().any(is_to_blame)) {
            Some(hint) => error::usage(
                &flat,
                format!("{hint}; if it is an earlier load's, pass ⟨forget_options⟩ and all the options that you want"),
            ),
            None => error,
        }
    }

    /// Fills in what a request leaves out, and remembers what it gives.
    fn exchange(options: RememberedOptions, request: &mut Request, schema: &mut Option<SchemaText>) -> Result<Memory> {
        let mut memory = Memory { options, recalled: Vec::new(), dropped: Vec::new() };
        memory.plain("member", &mut request.inputs.members)?;
        memory.plain("skip_empty", &mut request.inputs.skip_empty)?;
        memory.plain("schema", schema)?;
        memory.text(&mut request.text)?;
        memory.types(&mut request.types)?;
        memory.shape(&mut request.shape)?;
        Ok(memory)
    }

    fn text(&mut self, text: &mut TextOptions) -> Result<()> {
        self.spelled("encoding", &mut text.encoding, |encoding| encoding.name().into())?;
        self.plain("delimiter", &mut text.delimiter)?;
        for (name, character) in
            [("quote", &mut text.quote), ("escape", &mut text.escape), ("comment", &mut text.comment)]
        {
            self.spelled(name, character, |Character(byte)| byte.map_or("none".into(), hex))?;
        }
        let mut trims = text.spaces.map(|spaces| spaces != Spaces::Kept);
        self.plain("trim", &mut trims)?;
        text.spaces = text.spaces.or(trims.map(|trims| if trims { Spaces::Trimmed } else { Spaces::Kept }));
        self.spelled("line_end", &mut text.line_end, |line_end| match *line_end {
            LineEnd::Any | LineEnd::LfOrCrLf => "any".into(),
            LineEnd::CrLf => "crlf".into(),
            LineEnd::Byte(byte) => hex(byte),
        })?;
        self.plain("unescape", &mut text.unescape)?;
        self.plain("skip_rows", &mut text.skip_rows)?;
        self.plain("header", &mut text.has_header)?;
        self.plain("names", &mut text.names)?;
        self.plain("header_rows", &mut text.header_rows)?;
        self.plain("clean_names", &mut text.clean_names)?;
        self.keyed("rename", &mut text.renames)?;
        self.plain("skip_after_header", &mut text.skip_after_header)?;
        self.plain("skip_footer", &mut text.skip_footer)?;
        self.plain("keep_empty", &mut text.keep_empty)?;
        self.plain("keep_repeated_headers", &mut text.keep_repeated_headers)?;
        self.plain("columns", &mut text.columns)?;
        self.plain("pad_short", &mut text.pad_short)?;
        self.plain("max_record_size", &mut text.max_record_size)
    }

    fn types(&mut self, types: &mut TypeOptions) -> Result<()> {
        self.plain("select", &mut types.select)?;
        self.plain("source_column", &mut types.source_column)?;
        self.plain("no_folder_columns", &mut types.no_folder_columns)?;
        let mut declared: Pairs = types.types.iter().map(|(name, kind)| (name.clone(), kind.to_string())).collect();
        self.keyed("type", &mut declared)?;
        let parsed = declared.into_iter().map(|(name, kind)| Some((name, kind.parse().ok()?)));
        types.types = parsed.collect::<Option<_>>().ok_or_else(|| unreadable("type"))?;
        self.plain("allow_missing", &mut types.allow_missing)?;
        self.plain("strict", &mut types.strict)?;
        self.plain("all_strings", &mut types.all_strings)?;
        // Each says what the other leaves open, so half of an old pair must not meet half of a new one.
        if types.decimal_comma || types.thousands.is_some() {
            self.options.retain(|name, _| name != "decimal_comma" && name != "thousands");
        }
        self.plain("decimal_comma", &mut types.decimal_comma)?;
        let mut thousands = types.thousands.map(char::from);
        self.plain("thousands", &mut thousands)?;
        types.thousands = thousands.map(|mark| mark as u8);
        for (name, list) in [
            ("null", &mut types.nulls),
            ("date_format", &mut types.date_format),
            ("timestamp_format", &mut types.timestamp_format),
        ] {
            let mut pairs: Pairs =
                list.iter().map(|item| (item.split_once('=').unwrap_or_default().0.into(), item.clone())).collect();
            // A marker that was dropped would come back as a value.
            self.merge(name, &mut pairs, |new, old| if name == "null" { new == old } else { new.0 == old.0 })?;
            *list = pairs.into_iter().map(|(_, item)| item).collect();
        }
        self.plain("century_start", &mut types.century_start)?;
        self.spelled("timezone", &mut types.times.zone, |zone| zone.name.clone())?;
        self.spelled("dst", &mut types.times.dst, |dst| dst.name().into())?;
        self.spelled("timestamp_unit", &mut types.times.unit, |unit| unit.name().into())
    }

    fn shape(&mut self, shape: &mut ShapeOptions) -> Result<()> {
        let keyed = |(defines, text): &(Defines, String)| {
            let name = text.split('=').next().unwrap_or_default().trim().to_lowercase();
            (format!("{} {name}", if *defines == Defines::NewColumn { "derive" } else { "set" }), text.clone())
        };
        let mut definitions: Pairs = shape.definitions.iter().map(keyed).collect();
        self.keyed("derive", &mut definitions)?;
        let defines = |key: &str| if key.starts_with("set ") { Defines::Replacement } else { Defines::NewColumn };
        shape.definitions = definitions.into_iter().map(|(key, text)| (defines(&key), text)).collect();
        self.plain("where", &mut shape.filters)?;
        self.plain("sample", &mut shape.sample)?;
        self.plain("seed", &mut shape.seed)?;
        self.drops(&mut shape.drop)?;
        self.plain("unique", &mut shape.unique)?;
        // An upsert keeps one row of each key by itself.
        if shape.upsert.is_some() {
            self.options.remove("dedupe");
        }
        self.plain("upsert", &mut shape.upsert)?;
        // An empty list of columns stands for them all.
        let mut dedupe = shape.dedupe.as_ref().map(|dedupe| {
            (if let Dedupe::Keys(keys) = dedupe { keys.clone() } else { String::new() }, shape.keep_last)
        });
        self.plain("dedupe", &mut dedupe)?;
        if let Some((keys, keep_last)) = dedupe {
            (shape.dedupe, shape.keep_last) =
                (Some(if keys.is_empty() { Dedupe::Rows } else { Dedupe::Keys(keys) }), keep_last);
        }
        Ok(())
    }

    /// A column that was left out stays out, whichever others follow it. Only a plan can tell a list's names from its commas, so
    /// they are remembered apart, and then stand for the list.
    fn drops(&mut self, given: &mut Option<String>) -> Result<()> {
        let found = self.options.get("dropped").map(<(String, Vec<String>)>::deserialize);
        let (planned, mut names) = found.transpose().map_err(|_| unreadable("drop"))?.unwrap_or_default();
        // A night with nothing new has had no plan.
        if let Some(list) = self.options.get("drop").and_then(|list| list.as_str())
            && list != planned
            && given.as_ref().is_some_and(|own| own != list)
        {
            names.extend(list.split(',').chain([list]).map(|name| name.trim().into()));
            self.options.insert("dropped".into(), serde_json::to_value((&planned, &names))?);
        }
        self.plain("drop", given)?;
        if names.is_empty() {
            return Ok(());
        }
        self.dropped = names;
        if given.take_if(|own| *own == planned).is_none() && !self.recalled.contains(&"drop") {
            self.recalled.push("drop");
        }
        Ok(())
    }

    /// Takes the names of the columns that a load has left out.
    pub fn note_drops(&mut self, names: &[String]) -> Result<()> {
        if let Some(list) = self.options.get("drop") {
            let all: BTreeSet<&String> = self.dropped.iter().chain(names).collect();
            self.options.insert("dropped".into(), serde_json::to_value((list, all))?);
        }
        Ok(())
    }

    /// The same from the options of a cluster's tasks, since only they have a plan.
    pub fn take_drops(&mut self, mut of_tasks: impl Iterator<Item = RememberedOptions>) {
        self.options.extend(of_tasks.find_map(|mut options| options.remove_entry("dropped")));
    }

    /// A type that only widens an inferred column is no lasting declaration, which would let `007` and `14%` in from then on.
    pub fn forget_widenings(&mut self, earlier: &RememberedOptions, widens: impl Fn(&str) -> bool) -> Result<()> {
        let (mut types, declared) = (pairs(&self.options, "type")?, pairs(earlier, "type")?);
        types.retain(|(name, _)| !widens(name) || declared.iter().any(|(own, _)| own == name));
        self.options.remove("type");
        self.plain("type", &mut types)
    }

    /// An option counts as given unless it has its default.
    fn plain<T: Default + PartialEq + Serialize + DeserializeOwned>(
        &mut self,
        name: &'static str,
        option: &mut T,
    ) -> Result<()> {
        if *option != T::default() {
            self.options.insert(name.into(), serde_json::to_value(option)?);
        } else if let Some(value) = self.options.get(name) {
            *option = T::deserialize(value).map_err(|_| unreadable(name))?;
            self.recalled.push(name);
        }
        Ok(())
    }

    fn spelled<T: FromStr>(
        &mut self,
        name: &'static str,
        option: &mut Option<T>,
        spell: impl Fn(&T) -> String,
    ) -> Result<()> {
        let mut text = option.as_ref().map(spell);
        self.plain(name, &mut text)?;
        if option.is_none() {
            *option = text.map(|text| text.parse().map_err(|_| unreadable(name))).transpose()?;
        }
        Ok(())
    }

    /// An item takes the place of the earlier ones that are about the same column, and the others stay.
    fn keyed(&mut self, name: &'static str, given: &mut Pairs) -> Result<()> {
        self.merge(name, given, |new, old| new.0 == old.0)
    }

    fn merge(&mut self, name: &'static str, given: &mut Pairs, replaces: impl Fn(&Pair, &Pair) -> bool) -> Result<()> {
        let earlier = pairs(&self.options, name)?;
        let stays = |old: &Pair| !given.iter().any(|new| replaces(new, old));
        if earlier.iter().any(stays) {
            let (mut rest, mut merged) = (given.clone(), Vec::new());
            for old in earlier {
                if stays(&old) {
                    merged.push(old);
                } else {
                    merged.extend(rest.extract_if(.., |new| replaces(new, &old)));
                }
            }
            *given = [merged, rest].concat();
            self.recalled.push(name);
        }
        self.plain(name, given)
    }
}

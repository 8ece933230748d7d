//! What the user asks of the rows, and the recipe that tells an engine so.

use super::columns::Pick;
use super::plan::{Plan, Typing};
use crate::abi::SortKey;
use crate::display::shortened;
use crate::engine::Recipe;
use crate::expr::{self, Expression, Lowerer, Named};
use crate::schema::Type;
use anyhow::Result;
use arrow::datatypes::{Field, Schema, SchemaRef};
use foldhash::HashMap;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Shaping rows")]
pub struct ShapeOptions {
    /// Add a column that an SQL expression computes
    #[arg(long, value_name = "NAME = EXPR")]
    pub derive: Vec<String>,
    /// Keep the rows for which an SQL expression is true
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    pub filters: Vec<String>,
    /// Keep each row with this chance, from 0 to 1
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    pub sample: Option<f64>,
    /// Decides what --sample and random() give
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

fn fraction(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|fraction| (0.0..=1.0).contains(fraction))
        .ok_or("expected a fraction from 0 to 1, as in 0.05".into())
}

/// The options, parsed.
#[derive(Default)]
pub struct Shaping {
    pub derived: Vec<(String, Expression)>,
    pub filters: Vec<Expression>,
    sample: Option<f64>,
    seed: u64,
    pub cluster_by: Option<String>,
}

impl Shaping {
    pub fn parse(options: &ShapeOptions, cluster_by: Option<&str>) -> Result<Shaping> {
        Ok(Shaping {
            derived: options
                .derive
                .iter()
                .map(|text| expr::parse_definition("--derive", text))
                .collect::<Result<_>>()?,
            filters: options.filters.iter().map(|text| expr::parse("--where", text)).collect::<Result<_>>()?,
            sample: options.sample,
            seed: options.seed,
            cluster_by: cluster_by.map(String::from),
        })
    }

    pub fn drops_rows(&self) -> bool {
        !self.filters.is_empty() || self.sample.is_some()
    }
}

/// The table that comes out under one typing.
pub struct Table {
    /// Those that are written.
    pub fields: Vec<(String, Type)>,
    pub recipe: Recipe,
    /// For each expression, the end of its instructions, and how a fault names it.
    expressions: Vec<(usize, String)>,
}

impl Table {
    /// Fails if an expression's types clash.
    pub fn new(plan: &Plan, typing: &Typing) -> Result<Table> {
        let (columns, shaping) = (&plan.columns, plan.wishes.shaping);
        let places: HashMap<usize, u32> = typing.output.iter().copied().zip(0..).collect();
        let kind_of = |index: usize| typing.decisions[index].reading.kind;
        let resolve = |name: &str, is_quoted, derived| match columns
            .in_expression(name, is_quoted, derived)
            .expect("the plan has checked each name")
        {
            Pick::Read(index) => {
                Named::Read { place: places[&index], kind: kind_of(index), is_blank: typing.blank.contains(&index) }
            }
            Pick::Derived(index) => Named::Derived(index),
        };
        let (mut lowerer, mut kinds, mut expressions) = (Lowerer::new(&resolve, shaping.seed), Vec::new(), Vec::new());
        let label = |expression: &Expression| format!("{} '{}'", expression.flag, shortened(&expression.text));
        for (_, expression) in &shaping.derived {
            kinds.push(lowerer.derive(expression)?);
            expressions.push((lowerer.instructions(), label(expression)));
        }
        for expression in &shaping.filters {
            lowerer.require(expression)?;
            expressions.push((lowerer.instructions(), label(expression)));
        }
        shaping.sample.inspect(|&fraction| lowerer.sample(fraction));

        let mut picks = columns.written.clone();
        picks.retain(|pick| !matches!(pick, Pick::Read(index) if !places.contains_key(index)));
        let written = picks.len();
        let mut key = |&(pick, descending): &(Pick, bool)| {
            let place =
                picks.iter().position(|&other| other == pick).unwrap_or_else(|| (picks.len(), picks.push(pick)).0);
            SortKey { column: place as u32, descending }
        };
        let order = columns.order.iter().map(&mut key).collect();
        let describe = |pick: Pick| match pick {
            Pick::Read(index) => (places[&index], kind_of(index)),
            Pick::Derived(index) => ((places.len() + index) as u32, kinds[index]),
        };
        let recipe = Recipe {
            read: typing.storages(),
            program: lowerer.finish(),
            first_record: 1 + plan.wishes.part.as_ref().map_or(0, |part| part.records_before),
            sources: picks.iter().map(|&pick| describe(pick).0).collect(),
            columns: picks.iter().map(|&pick| describe(pick).1.storage()).collect(),
            limit: plan.wishes.limit.unwrap_or(u64::MAX),
            order,
            written,
        };
        let fields = picks[..written].iter().map(|&pick| (columns.name(pick).into(), describe(pick).1)).collect();
        Ok(Table { fields, recipe, expressions })
    }

    /// Only some of its columns. It is not sorted.
    pub fn narrowed(mut self, range: std::ops::Range<usize>) -> Table {
        let (recipe, range) = (&mut self.recipe, range.start..range.end.min(self.fields.len()));
        (recipe.written, self.fields) = (range.len(), self.fields[range.clone()].to_vec());
        (recipe.sources, recipe.columns) = (recipe.sources[range.clone()].to_vec(), recipe.columns[range].to_vec());
        self
    }

    pub fn arrow_schema(&self) -> SchemaRef {
        Schema::new(self.fields.iter().map(|(name, kind)| Field::new(name, kind.arrow(), true)).collect::<Vec<_>>())
            .into()
    }

    /// The flag that an instruction comes from.
    pub fn origin_of(&self, instruction: u32) -> &str {
        self.expressions
            .iter()
            .find(|(end, _)| (instruction as usize) < *end)
            .map_or("an expression", |(_, label)| label)
    }

    /// Each derived string may repeat a record's text, and the engines count a chunk's in 32 bits.
    pub fn max_record_bytes(&self) -> u32 {
        (1 << 31) / (1 + self.recipe.program.derived_strings() as u32)
    }
}

//! What the user asks of the rows, and the recipe that tells an engine so.

use super::columns::Pick;
use super::{Plan, Typing};
use crate::abi::SortKey;
use crate::display::shortened;
use crate::engine::Recipe;
use crate::expr::{self, Expression, Lowerer, Named};
use crate::schema::Type;
use anyhow::Result;
use arrow::datatypes::{Field, Schema, SchemaRef};
use foldhash::{HashMap, HashSet};
use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct ShapeOptions {
    /// Each is `NAME = EXPR`.
    pub derive: Vec<String>,
    pub filters: Vec<String>,
    /// The chance that a row is kept.
    pub sample: Option<f64>,
    pub seed: u64,
    pub cluster_by: Option<String>,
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
    pub fn parse(options: &ShapeOptions) -> Result<Shaping> {
        Ok(Shaping {
            derived: options
                .derive
                .iter()
                .map(|text| expr::parse_definition("--derive", text))
                .collect::<Result<_>>()?,
            filters: options.filters.iter().map(|text| expr::parse("--where", text)).collect::<Result<_>>()?,
            sample: options.sample,
            seed: options.seed,
            cluster_by: options.cluster_by.clone(),
        })
    }

    pub fn drops_rows(&self) -> bool {
        !self.filters.is_empty() || self.sample.is_some()
    }
}

/// The table that comes out under one typing.
pub struct OutputTable {
    /// Those that are written.
    pub fields: Vec<(String, Type)>,
    pub recipe: Recipe,
    /// For each expression, the end of its instructions, and how a fault names it.
    expressions: Vec<(usize, String)>,
}

impl OutputTable {
    /// Fails if an expression's types clash.
    pub fn new(plan: &Plan, typing: &Typing) -> Result<OutputTable> {
        OutputTable::of_picks(plan, typing, plan.columns.written_under(typing))
    }

    /// Only some of the table's columns.
    pub fn part(plan: &Plan, typing: &Typing, range: Range<usize>) -> Result<OutputTable> {
        OutputTable::of_picks(plan, typing, plan.columns.written_under(typing)[range].to_vec())
    }

    /// The same, under a typing that reads no more than those columns need.
    pub fn narrow_part(plan: &Plan, typing: &Typing, range: Range<usize>) -> Result<(OutputTable, Typing)> {
        let picks = plan.columns.written_under(typing)[range].to_vec();
        let needed: HashSet<usize> =
            picks.iter().filter_map(|pick| pick.read()).chain(plan.columns.in_expressions.iter().copied()).collect();
        let mut narrow = typing.clone();
        narrow.output.retain(|index| needed.contains(index));
        Ok((OutputTable::of_picks(plan, &narrow, picks)?, narrow))
    }

    fn of_picks(plan: &Plan, typing: &Typing, mut picks: Vec<Pick>) -> Result<OutputTable> {
        let columns = &plan.columns;
        let shaping = plan.options.shaping;
        let written = picks.len();
        let mut order = Vec::new();
        for &(pick, descending) in &columns.order {
            let place = picks.iter().position(|&other| other == pick).unwrap_or(picks.len());
            if place == picks.len() {
                picks.push(pick);
            }
            order.push(SortKey { column: place as u32, descending });
        }
        let stored: Vec<usize> =
            (0..shaping.derived.len()).filter(|&index| picks.contains(&Pick::Derived(index))).collect();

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
        let mut lowerer = Lowerer::new(&resolve, shaping.seed);
        let mut kinds = Vec::new();
        let mut expressions = Vec::new();
        let label = |expression: &Expression| format!("{} '{}'", expression.flag, shortened(&expression.text));
        for (index, (_, expression)) in shaping.derived.iter().enumerate() {
            kinds.push(lowerer.derive(expression, stored.contains(&index))?);
            expressions.push((lowerer.instructions(), label(expression)));
        }
        for expression in &shaping.filters {
            lowerer.require(expression)?;
            expressions.push((lowerer.instructions(), label(expression)));
        }
        if let Some(fraction) = shaping.sample {
            lowerer.sample(fraction);
        }

        let describe = |pick: Pick| match pick {
            Pick::Read(index) => (places[&index], kind_of(index)),
            Pick::Derived(index) => {
                ((places.len() + stored.partition_point(|&other| other < index)) as u32, kinds[index])
            }
        };
        let recipe = Recipe {
            read: typing.storages(),
            program: lowerer.finish(),
            first_record: 1 + plan.options.role.records_before(),
            sources: picks.iter().map(|&pick| describe(pick).0).collect(),
            columns: picks.iter().map(|&pick| describe(pick).1.storage()).collect(),
            limit: plan.options.limit.unwrap_or(u64::MAX),
            order,
            written,
        };
        let fields = picks[..written].iter().map(|&pick| (columns.name(pick).into(), describe(pick).1)).collect();
        Ok(OutputTable { fields, recipe, expressions })
    }

    pub fn arrow_schema(&self) -> SchemaRef {
        Schema::new(self.fields.iter().map(|(name, kind)| Field::new(name, kind.arrow(), true)).collect::<Vec<_>>())
            .into()
    }

    /// The flag that an instruction comes from.
    pub fn origin_of(&self, instruction: u32) -> &str {
        let origin = self.recipe.program.origins[instruction as usize];
        self.expressions.iter().find(|(end, _)| origin < *end).map_or("an expression", |(_, label)| label)
    }

    /// Each derived string may repeat a record's text, and the engines count a chunk's in 32 bits.
    pub fn max_record_bytes(&self) -> u32 {
        (1 << 31) / (1 + self.recipe.program.derived_strings() as u32)
    }
}

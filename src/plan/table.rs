//! The table that comes out under one typing, and the recipe that tells an engine so.

use super::columns::Pick;
use super::{Plan, Typing, dataset};
use crate::abi::SortKey;
use crate::display::shortened;
use crate::engine::Recipe;
use crate::expr::{Expression, Lowerer, ResolvedColumn};
use crate::schema::Type;
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::ops::Range;

pub struct OutputTable {
    /// Those that are written.
    pub fields: Vec<(String, Type)>,
    pub partition_keys: Vec<(String, Type)>,
    pub recipe: Recipe,
    /// For each expression, the end of its instructions, and how a fault names it.
    expressions: Vec<(usize, String)>,
}

/// A key whose repeats are looked for.
#[derive(Clone, Copy)]
pub enum Key {
    /// By its place among the unique ones. Every record has a say, unless the key has a null there.
    Unique(usize),
    /// Among the rows that are kept.
    Duplicates,
}

impl OutputTable {
    /// Fails if an expression's types clash, or the table does not suit its dataset.
    pub fn new(plan: &Plan, typing: &Typing) -> Result<OutputTable> {
        let table = OutputTable::of_picks(plan, typing, typing.present(&plan.columns.written), None)?;
        dataset::check_key_types(&table.partition_keys)?;
        if let Some(schema) = &plan.options.types.dataset {
            dataset::check_fit(schema, table.fields.iter().chain(&table.partition_keys))?;
        }
        Ok(table)
    }

    /// Only some of the table's columns.
    pub fn part(plan: &Plan, typing: &Typing, range: Range<usize>) -> Result<OutputTable> {
        OutputTable::of_picks(plan, typing, typing.present(&plan.columns.written)[range].to_vec(), None)
    }

    /// The same, under a typing that reads no more than those columns need.
    pub fn narrow_part(plan: &Plan, typing: &Typing, range: Range<usize>) -> Result<(OutputTable, Typing)> {
        let picks = typing.present(&plan.columns.written)[range].to_vec();
        let narrow = narrowed(plan, typing, &picks);
        Ok((OutputTable::of_picks(plan, &narrow, picks, None)?, narrow))
    }

    /// A key's columns and each record's line, and the typing that reads them. It has the whole table's faults.
    pub fn of_key(plan: &Plan, typing: &Typing, key: Key) -> Result<(OutputTable, Typing)> {
        let picks = typing.present(match key {
            Key::Unique(place) => &plan.columns.unique[place],
            Key::Duplicates => &plan.columns.dedupe,
        });
        let narrow = narrowed(plan, typing, &picks);
        Ok((OutputTable::of_picks(plan, &narrow, picks, Some(key))?, narrow))
    }

    fn of_picks(plan: &Plan, typing: &Typing, mut picks: Vec<Pick>, key: Option<Key>) -> Result<OutputTable> {
        let columns = &plan.columns;
        let shaping = plan.options.shaping;
        let written = if key.is_some() { 0 } else { picks.len() };
        let order = match key {
            Some(_) => (0..picks.len() as u32).map(|column| SortKey { column, descending: false }).collect(),
            None => sort_keys(&columns.order, &mut picks),
        };

        let places: HashMap<usize, u32> = typing.output.iter().copied().zip(0..).collect();
        let kind_of = |index: usize| typing.decisions[index].reading.kind;
        let named = |pick| match pick {
            Pick::Read(index) => ResolvedColumn::Read {
                place: places[&index],
                kind: kind_of(index),
                is_blank: typing.blank.contains(&index),
            },
            Pick::Derived(index) => ResolvedColumn::Derived(index),
        };
        let resolve = |name: &str, is_quoted, derived| {
            named(columns.in_expression(name, is_quoted, derived).expect("the plan has checked each name"))
        };
        let mut lowerer = Lowerer::new(&resolve, shaping.arrangement.seed);
        let mut kinds = Vec::new();
        let mut expressions = Vec::new();
        let label = |expression: &Expression| format!("{} '{}'", expression.flag, shortened(&expression.text));
        for (index, definition) in shaping.derived.iter().enumerate() {
            kinds.push(lowerer.derive(&definition.expression, columns.stored.contains(&index))?);
            expressions.push((lowerer.instructions(), label(&definition.expression)));
        }
        for expression in &shaping.filters {
            lowerer.require(expression)?;
            expressions.push((lowerer.instructions(), label(expression)));
        }
        if let Some(Key::Unique(_)) = key {
            lowerer.waive_conditions();
            picks.iter().for_each(|&pick| lowerer.require_value(named(pick)));
        } else if let Some(fraction) = shaping.arrangement.sample {
            lowerer.sample(fraction);
        }

        let describe = |pick: Pick| match pick {
            Pick::Read(index) => (places[&index], kind_of(index)),
            Pick::Derived(index) => {
                ((places.len() + columns.stored.partition_point(|&other| other < index)) as u32, kinds[index])
            }
        };
        let mut described: Vec<_> = picks.iter().map(|&pick| describe(pick)).collect();
        if key.is_some() {
            described.push(((places.len() + columns.stored.len()) as u32, lowerer.store_lines()));
        }
        let field = |pick: Pick| (columns.name(pick).to_string(), describe(pick).1);
        let partitioned = if key.is_some() { &[] } else { &columns.order[..columns.partition_keys] };
        let recipe = Recipe {
            read: typing.storages(),
            program: lowerer.finish(columns.has_keys(), plan.options.text.max_record_size as u32),
            first_record: 1 + plan.options.role.records_before(),
            sources: described.iter().map(|&(source, _)| source).collect(),
            columns: described.iter().map(|(_, kind)| kind.storage()).collect(),
            limit: if key.is_some() { u64::MAX } else { plan.options.limit.unwrap_or(u64::MAX) },
            order,
            sorts_table: key.is_some() || plan.options.sorts_all_rows(),
            partition_keys: partitioned.len(),
            max_partitions: shaping.arrangement.max_partitions,
            written,
        };
        let fields = picks[..written].iter().map(|&pick| field(pick)).collect();
        let partition_keys = partitioned.iter().map(|&(pick, _)| field(pick)).collect();
        Ok(OutputTable { fields, partition_keys, recipe, expressions })
    }

    /// The flag that an instruction comes from.
    pub fn origin_of(&self, instruction: u32) -> &str {
        let origin = self.recipe.program.origins[instruction as usize];
        self.expressions.iter().find(|(end, _)| origin < *end).map_or("an expression", |(_, label)| label)
    }
}

/// Adds to `picks` the columns that are only there to sort by.
fn sort_keys(order: &[(Pick, bool)], picks: &mut Vec<Pick>) -> Vec<SortKey> {
    let key = |&(pick, descending)| {
        let place = picks.iter().position(|&other| other == pick).unwrap_or(picks.len());
        if place == picks.len() {
            picks.push(pick);
        }
        SortKey { column: place as u32, descending }
    };
    order.iter().map(key).collect()
}

/// A typing that reads only what some columns need, unless any column can make its record a fault.
fn narrowed(plan: &Plan, typing: &Typing, picks: &[Pick]) -> Typing {
    let needed: HashSet<usize> =
        picks.iter().filter_map(|pick| pick.read()).chain(plan.columns.in_expressions.iter().copied()).collect();
    let mut narrow = typing.clone();
    narrow.output.retain(|index| plan.fixed().is_some() || needed.contains(index));
    narrow
}

impl Typing {
    /// The picks, without the spare columns that it leaves out.
    fn present(&self, picks: &[Pick]) -> Vec<Pick> {
        let read: HashSet<usize> = self.output.iter().copied().collect();
        picks.iter().copied().filter(|pick| pick.read().is_none_or(|index| read.contains(&index))).collect()
    }
}

//! The table that comes out under one set of types, and the physical plan that tells an engine so.

use super::columns::Pick;
use super::{Plan, TaskShare, dataset};
use crate::abi::SortKey;
use crate::engine::PhysicalPlan;
use crate::expr::{ExprOptions, Expression, Lowerer, ResolvedColumn};
use crate::infer::{Formats, HourOrder, InferredSchema};
use crate::messages::{quoted, shortened};
use crate::schema::{DatasetSchema, Type, require_fit_for_delta};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::ops::Range;

pub struct OutputTable {
    /// Those that are written.
    pub fields: Vec<(String, Type)>,
    pub partition_keys: Vec<(String, Type)>,
    /// The key by which its rows replace stored ones, if they do.
    pub upsert: Vec<String>,
    /// As in `DatasetSchema`.
    operands: Vec<(String, Type)>,
    pub physical: PhysicalPlan,
    /// The columns that are converted for it, in the physical plan's order.
    pub read: Vec<usize>,
    /// For each expression, the end of its instructions, and how an error names it.
    expressions: Vec<(usize, String)>,
}

/// A key whose repeats are looked for.
#[derive(Clone, Copy)]
pub enum Key {
    /// By its place among the unique ones. Every record has a say, unless the key has a null there.
    Unique(usize),
    /// The same key and then the partitions' keys, of the rows that are kept, for the host to compare with stored ones.
    Stored(usize),
    /// Among the rows that are kept.
    Duplicates,
}

impl OutputTable {
    /// Fails if an expression's types clash, or the table does not suit its dataset.
    pub fn new(plan: &Plan, inferred: &InferredSchema) -> Result<OutputTable> {
        let table = OutputTable::of_picks(plan, inferred, inferred.present(&plan.columns.written), None)?;
        dataset::check_key_types(&table.partition_keys)?;
        let (fields, options) = (|| table.fields.iter().chain(&table.partition_keys), &plan.options);
        if options.is_delta {
            require_fit_for_delta(fields().map(|(name, kind)| (name, *kind)), options.dataset.as_ref())?;
        }
        if let Some(schema) = &options.dataset {
            dataset::check_fit(schema, fields(), options.is_delta)?;
        }
        Ok(OutputTable { operands: plan.columns.operands(inferred, &table.physical.program), ..table })
    }

    /// Only some of the table's columns.
    pub fn part(plan: &Plan, inferred: &InferredSchema, range: Range<usize>) -> Result<OutputTable> {
        OutputTable::of_picks(plan, inferred, inferred.present(&plan.columns.written)[range].to_vec(), None)
    }

    /// The same, but it reads no more than those columns need.
    pub fn narrow_part(plan: &Plan, formats: &Formats, range: Range<usize>) -> Result<OutputTable> {
        let picks = formats.inferred.present(&plan.columns.written)[range].to_vec();
        OutputTable::of_picks(plan, &narrowed(plan, formats, &picks), picks, None)
    }

    /// A key's columns and each record's line. It has the whole table's errors, and shows the types of all the keys.
    pub fn of_key(plan: &Plan, formats: &Formats, key: Key) -> Result<OutputTable> {
        let columns = &plan.columns;
        let picks = formats.inferred.present(&match key {
            Key::Unique(place) => columns.unique[place].clone(),
            Key::Stored(place) => {
                let partitions = columns.order[..columns.partition_keys].iter().map(|&(pick, _)| pick);
                let unique = &columns.unique[place];
                unique.iter().copied().chain(partitions.filter(|pick| !unique.contains(pick))).collect()
            }
            Key::Duplicates => columns.dedupe.clone(),
        });
        let narrow = narrowed(plan, formats, &[plan.columns.unique.concat(), picks.clone()].concat());
        OutputTable::of_picks(plan, &narrow, picks, Some(key))
    }

    /// The columns that are read, as they are, and each record's line. No row is filtered out.
    pub fn as_read(plan: &Plan, inferred: &InferredSchema) -> OutputTable {
        let resolve = |_: &str, _, _| unreachable!("there are no expressions");
        let mut lowerer = Lowerer::new(&resolve, ExprOptions::default());
        let mut fields: Vec<_> =
            inferred.formats().map(|(index, format)| (plan.columns.all[index].name.clone(), format.kind)).collect();
        let read: Vec<_> = fields.iter().map(|(_, kind)| kind.storage()).collect();
        fields.push((String::new(), lowerer.store_lines()));
        let mut table = OutputTable::of_fields(fields);
        table.physical.read = read;
        table.physical.program = lowerer.finish(false, plan.options.text.max_record_bytes() as u32);
        OutputTable { read: inferred.output.clone(), ..table }
    }

    /// One whose rows come whole, and in order.
    pub fn of_fields(fields: Vec<(String, Type)>) -> OutputTable {
        let physical = PhysicalPlan {
            read: Vec::new(),
            program: Default::default(),
            first_record: 1,
            sources: (0..fields.len() as u32).collect(),
            columns: fields.iter().map(|(_, kind)| kind.storage()).collect(),
            limit: u64::MAX,
            order: Vec::new(),
            sorts_table: false,
            partition_keys: 0,
            max_partitions: 0,
            written: fields.len(),
        };
        let (partition_keys, upsert, operands, read, expressions) = Default::default();
        OutputTable { fields, partition_keys, upsert, operands, physical, read, expressions }
    }

    fn of_picks(plan: &Plan, inferred: &InferredSchema, mut picks: Vec<Pick>, key: Option<Key>) -> Result<OutputTable> {
        let columns = &plan.columns;
        let shaping = &plan.options.shaping;
        let is_paired = matches!(key, Some(Key::Unique(_) | Key::Duplicates));
        let written = if is_paired { 0 } else { picks.len() };
        let order = match key {
            Some(Key::Stored(_)) => Vec::new(),
            Some(_) => (0..picks.len() as u32).map(|column| SortKey { column, descending: false }).collect(),
            None => sort_keys(&columns.order, &mut picks),
        };

        let places: HashMap<usize, u32> = inferred.output.iter().copied().zip(0..).collect();
        let kind_of = |index: usize| inferred.decisions[index].format.kind;
        let named = |pick| match pick {
            Pick::Read(index) => ResolvedColumn::Read {
                place: places[&index],
                kind: kind_of(index),
                is_blank: inferred.blank.contains(&index),
            },
            Pick::Derived(index) => ResolvedColumn::Derived(index),
        };
        let resolve = |name: &str, is_quoted, derived| {
            named(columns.in_expression(name, is_quoted, derived).expect("the plan has checked each name"))
        };
        let (times, century_start) = (plan.options.expression_times(), plan.options.types.century_start);
        let mut lowerer =
            Lowerer::new(&resolve, ExprOptions { seed: shaping.options.seed.unwrap_or(0), times, century_start });
        let mut kinds = Vec::new();
        let mut expressions = Vec::new();
        // The program stores these columns again, before those that the user derives.
        let reordered: Vec<_> =
            inferred.hour_orders.iter().filter(|order| places.contains_key(&order.column)).collect();
        for &HourOrder { column, ref later, ref unknown } in reordered.iter().copied() {
            lowerer.order_hours(named(Pick::Read(column)), plan.times_of(column), later, unknown);
            expressions.push((lowerer.instructions(), format!("column {}", quoted(&columns.all[column].name))));
        }
        let first_derived = places.len() + reordered.len();
        let label = |expression: &Expression| format!("{} '{}'", expression.flag, shortened(&expression.text));
        for (index, definition) in shaping.derived.iter().enumerate() {
            kinds.push(lowerer.derive(&definition.expression, columns.stored.contains(&index))?);
            expressions.push((lowerer.instructions(), label(&definition.expression)));
        }
        for expression in &shaping.filters {
            lowerer.require(expression)?;
            expressions.push((lowerer.instructions(), label(expression)));
        }
        for (pick, label) in &columns.required {
            lowerer.refuse_null(named(*pick));
            expressions.push((lowerer.instructions(), label.clone()));
        }
        if let Some(Key::Unique(_)) = key {
            lowerer.waive_conditions();
            picks.iter().for_each(|&pick| lowerer.require_value(named(pick)));
        } else if let Some(fraction) = shaping.options.sample {
            lowerer.sample(fraction);
        }

        let describe = |pick: Pick| match pick {
            Pick::Read(index) => match reordered.iter().position(|order| order.column == index) {
                Some(number) => ((places.len() + number) as u32, kind_of(index)),
                None => (places[&index], kind_of(index)),
            },
            Pick::Derived(index) => {
                ((first_derived + columns.stored.partition_point(|&other| other < index)) as u32, kinds[index])
            }
        };
        let mut described: Vec<_> = picks.iter().map(|&pick| describe(pick)).collect();
        for (&pick, (source, kind)) in picks.iter().zip(&mut described).take(written) {
            if plan.options.is_delta && key.is_none() && kind.in_delta() != *kind {
                (*source, *kind) = ((places.len() + lowerer.stored()) as u32, kind.in_delta());
                lowerer.store_as(named(pick), *kind);
            }
        }
        if key.is_some() {
            described.push(((places.len() + lowerer.stored()) as u32, lowerer.store_lines()));
        }
        let field = |pick: Pick| (columns.name(pick).to_string(), describe(pick).1);
        let writes_lines = key.is_some() && !is_paired;
        let partitioned = if key.is_some() { &[] } else { &columns.order[..columns.partition_keys] };
        let physical = PhysicalPlan {
            read: inferred.formats().map(|(_, format)| format.kind.storage()).collect(),
            program: lowerer.finish(columns.has_keys(), plan.options.text.max_record_bytes() as u32),
            first_record: 1 + plan.options.share.as_ref().map_or(0, TaskShare::records_before),
            sources: described.iter().map(|&(source, _)| source).collect(),
            columns: described.iter().map(|(_, kind)| kind.storage()).collect(),
            limit: if key.is_some() { u64::MAX } else { plan.options.row_limit.unwrap_or(u64::MAX) },
            order,
            sorts_table: is_paired || (key.is_none() && plan.options.sorts_all_rows()),
            partition_keys: partitioned.len(),
            max_partitions: shaping.max_partitions,
            written: written + usize::from(writes_lines),
        };
        let lines = described.last().filter(|_| writes_lines).map(|&(_, kind)| (String::new(), kind));
        let names = picks[..written].iter().map(|&pick| columns.name(pick).to_string());
        let fields = names.zip(described.iter().map(|&(_, kind)| kind)).chain(lines).collect();
        let upsert = columns.upsert(&plan.options).iter().map(|&pick| columns.name(pick).into()).collect();
        let partition_keys = partitioned.iter().map(|&(pick, _)| field(pick)).collect();
        let (operands, read) = (Vec::new(), inferred.output.clone());
        Ok(OutputTable { fields, partition_keys, upsert, operands, physical, read, expressions })
    }

    /// That of a dataset of just this table.
    pub fn schema(&self) -> DatasetSchema {
        let keys = self.partition_keys.iter().map(|(name, kind)| (name.clone(), Some(*kind))).collect();
        DatasetSchema {
            columns: self.fields.clone(),
            keys,
            operands: self.operands.clone(),
            ..DatasetSchema::default()
        }
    }

    /// The flag that an instruction comes from.
    pub fn origin_of(&self, instruction: u32) -> &str {
        let origin = self.physical.program.origins[instruction as usize];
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

/// A set of types that reads only what some columns need, unless any column can make its record an error.
fn narrowed(plan: &Plan, formats: &Formats, picks: &[Pick]) -> InferredSchema {
    let picks = picks.iter().chain(plan.columns.required.iter().map(|(pick, _)| pick));
    let needed: HashSet<usize> =
        picks.filter_map(|pick| pick.read()).chain(plan.columns.in_expressions.iter().copied()).collect();
    let mut narrow = formats.inferred.clone();
    let is_reordered = |index: &usize| formats.inferred.hour_orders.iter().any(|order| order.column == *index);
    narrow.output.retain(|index| plan.has_fixed_types(formats) || needed.contains(index) || is_reordered(index));
    narrow
}

impl InferredSchema {
    /// The picks, without the spare columns that it leaves out.
    fn present(&self, picks: &[Pick]) -> Vec<Pick> {
        let read: HashSet<usize> = self.output.iter().copied().collect();
        picks.iter().copied().filter(|pick| pick.read().is_none_or(|index| read.contains(&index))).collect()
    }
}

//! A column's profile, as figures of its own type.

use crate::abi::{Bound, Kind};
use crate::schema::{TimestampUnit, Type};
use crate::stats::{Measure, Profile};
use arrow::temporal_conversions as calendar;
use serde::ser::{Error, Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;

const BINS: usize = 12;

/// One figure of a column's profile.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statistic {
    /// The column has no values, or the figure does not suit its type.
    None,
    /// Of a boolean column.
    Bool(bool),
    /// Digits, perhaps with a point, of any length.
    Exact(String),
    /// A number that may be rounded.
    Float(f64),
    /// A string, a date or a time.
    Text(String),
}

impl Serialize for Statistic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Statistic::None => serializer.serialize_none(),
            Statistic::Bool(truth) => truth.serialize(serializer),
            Statistic::Exact(digits) => {
                RawValue::from_string(digits.clone()).map_err(S::Error::custom)?.serialize(serializer)
            }
            Statistic::Float(value) if value.is_finite() => value.serialize(serializer),
            Statistic::Float(value) => value.to_string().serialize(serializer),
            Statistic::Text(text) => text.serialize(serializer),
        }
    }
}

/// One column's profile.
#[derive(Clone, Debug)]
pub struct ColumnStats {
    /// Its name.
    pub name: String,
    /// Its type.
    pub kind: Type,
    /// Each by its name in JSON, and whether it is approximate.
    all: Vec<(&'static str, Statistic, bool)>,
    /// How the sample falls between the least and the greatest measure.
    pub(crate) histogram: Vec<usize>,
}

impl Serialize for ColumnStats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", &self.name)?;
        map.serialize_entry("type", &self.kind.arrow_name())?;
        for (name, figure, _) in &self.all {
            map.serialize_entry(name, figure)?;
        }
        let approximate =
            self.all.iter().filter(|(_, figure, is_approximate)| *is_approximate && !matches!(figure, Statistic::None));
        map.serialize_entry("approximate", &approximate.map(|(name, ..)| name).collect::<Vec<_>>())?;
        map.end()
    }
}

fn scaled(integer: impl ToString, scale: u8) -> Statistic {
    let text = integer.to_string();
    let scale = usize::from(scale);
    let (sign, digits) = text.split_at(usize::from(text.starts_with('-')));
    let digits = format!("{digits:0>width$}", width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    Statistic::Exact(format!("{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" }))
}

/// A measure as a value of its column.
fn value(kind: Type, measure: Measure) -> Statistic {
    let cell = match measure {
        Measure::Float(value) => return Statistic::Float(value / 10f64.powi(kind.scale().into())),
        Measure::Exact(cell) => cell,
    };
    let text = match kind {
        Type::Bool => return Statistic::Bool(cell != 0),
        Type::Date => calendar::date32_to_datetime(cell as i32).map(|midnight| midnight.date().to_string()),
        Type::Time => calendar::time64us_to_time(cell as i64).map(|time| time.to_string()),
        Type::Timestamp { zoned, unit } => {
            let moment = match unit {
                TimestampUnit::Millis => calendar::timestamp_ms_to_datetime(cell as i64),
                TimestampUnit::Micros => calendar::timestamp_us_to_datetime(cell as i64),
                TimestampUnit::Nanos => calendar::timestamp_ns_to_datetime(cell as i64),
            };
            moment.map(|moment| format!("{moment}{}", if zoned { "Z" } else { "" }))
        }
        _ => return scaled(cell, kind.scale()),
    };
    text.map_or(Statistic::None, Statistic::Text)
}

/// Numbers are interpolated; any other type gives the value below.
fn quartile(kind: Type, profile: &Profile, quarters: usize) -> Statistic {
    match profile.quartile(quarters) {
        None => Statistic::None,
        Some((low, high, share)) if low == high || share == 0 || !kind.is_number() => value(kind, low),
        Some((low, high, share)) => {
            let low = low.as_float();
            let high = high.as_float();
            let share = share as f64 / 4.0;
            let between =
                if (high - low).is_finite() { low + (high - low) * share } else { low * (1.0 - share) + high * share };
            value(kind, Measure::Float(between))
        }
    }
}

/// A string, and whether it was cut.
fn string(bound: &Bound) -> (Statistic, bool) {
    (Statistic::Text(bound.text().into()), bound.is_cut())
}

/// Whole numbers in a short range get a bin each. The ends come from the sample, and leave out infinities.
fn histogram(kind: Type, profile: &Profile) -> Vec<usize> {
    let values = profile.sample().map(Measure::as_float).filter(|value| value.is_finite());
    let Some((least, greatest)) = values.clone().next().zip(values.clone().last()) else { return Vec::new() };
    let is_whole = !matches!(kind.kind(), Kind::Float | Kind::Decimal);
    let span = greatest / 2.0 - least / 2.0 + if is_whole { 0.5 } else { 0.0 };
    let mut bins = vec![0; if is_whole || span == 0.0 { ((2.0 * span) as usize).clamp(1, BINS) } else { BINS }];
    let count = bins.len();
    for value in values {
        let bin = ((value / 2.0 - least / 2.0) * count as f64 / span) as usize;
        bins[bin.min(count - 1)] += 1;
    }
    bins
}

impl ColumnStats {
    pub(crate) fn new(name: String, kind: Type, profile: &Profile, rows: u64) -> Self {
        let count = profile.count;
        let is_text = kind.kind() == Kind::Text;
        let unit = 10f64.powi(kind.scale().into());
        let when = |applies: bool, figure: Statistic| if applies && count > 0 { figure } else { Statistic::None };
        let ends = profile.range().map(|range| range.map(|measure| value(kind, measure)));
        let [least, greatest] = ends.unwrap_or([Statistic::None, Statistic::None]);
        let (min, max) = match &profile.strings {
            Some((min, max)) => (string(min), string(max)),
            None => ((least.clone(), false), (greatest.clone(), false)),
        };
        let sum = match kind {
            Type::Float(_) => Statistic::Float(profile.sum()),
            _ => scaled(&profile.exact_sum, kind.scale()),
        };
        let mean = Statistic::Float(profile.mean() / unit);
        let deviation = profile.deviation().map_or(Statistic::None, |deviation| Statistic::Float(deviation / unit));
        let adds_up = kind.is_number() || kind == Type::Bool;
        let ranked = |name, quarters| {
            (name, when(!is_text && kind != Type::Bool, quartile(kind, profile, quarters)), !profile.is_sample_whole())
        };
        let all = vec![
            ("count", scaled(count, 0), false),
            ("nulls", scaled(rows - count, 0), false),
            ("min", min.0, min.1),
            ("max", max.0, max.1),
            ("sum", when(adds_up, sum), false),
            ("mean", when(adds_up, mean.clone()), false),
            ("stddev", when(kind.is_number(), deviation), false),
            ("distinct", scaled(profile.distinct.0, 0), !profile.distinct.1),
            ranked("p25", 1),
            ranked("median", 2),
            ranked("p75", 3),
            ("min_length", when(is_text, least), false),
            ("mean_length", when(is_text, mean), false),
            ("max_length", when(is_text, greatest), false),
        ];
        ColumnStats { name, kind, all, histogram: histogram(kind, profile) }
    }

    /// A figure by its name in JSON, such as `mean`, and whether it is approximate.
    pub fn get(&self, name: &str) -> (&Statistic, bool) {
        let found = self.all.iter().find(|(own, ..)| *own == name);
        found.map_or((&Statistic::None, false), |(_, figure, is_approximate)| (figure, *is_approximate))
    }
}

//! One column's profile, merged from its pages.

use super::{ColumnMeasures, Sketch};
use crate::abi::*;
use crate::expr::{float_key, float_of_key};
use num_bigint::BigInt;

/// A value in its column's own units, or a string's characters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Exact(i128),
    Float(f64),
}

impl Measure {
    pub fn as_float(self) -> f64 {
        match self {
            Measure::Exact(value) => value as f64,
            Measure::Float(value) => value,
        }
    }
}

impl Sampled {
    /// `key` is a measure as `Moments` holds it.
    pub fn new(kind: Kind, key: i128, level: u32) -> Self {
        let key = match kind {
            Kind::Decimal => float_key(key as f64),
            Kind::Unsigned => key as i64 ^ i64::MIN,
            _ => key as i64,
        };
        Sampled { low: key as u32, high: (key >> 32) as u32, level }
    }

    fn key(&self) -> i64 {
        i64::from(self.high) << 32 | i64::from(self.low)
    }
}

pub struct Profile {
    storage: Storage,
    pub count: u64,
    /// The least and greatest measures' keys, and for text the strings.
    range: (i128, i128),
    pub strings: Option<(Bound, Bound)>,
    pub exact_sum: BigInt,
    /// The sum of floats, and what rounding has taken from it.
    float_sum: (f64, f64),
    /// Exact measures are taken from the first page's least, so that large ones keep their spread.
    origin: i128,
    mean: f64,
    squares: f64,
    sample: Vec<Sampled>,
    level: u32,
    /// The distinct values, and whether that is exact.
    pub distinct: (u64, bool),
}

impl Profile {
    pub fn new(storage: Storage) -> Self {
        Profile {
            storage,
            count: 0,
            range: (i128::MAX, i128::MIN),
            strings: None,
            exact_sum: BigInt::ZERO,
            float_sum: (0.0, 0.0),
            origin: 0,
            mean: 0.0,
            squares: 0.0,
            sample: Vec::new(),
            level: 0,
            distinct: (0, true),
        }
    }

    pub fn add(&mut self, measured: ColumnMeasures, sketch: &Sketch) {
        for (page, moments) in &measured.pages {
            if page.values > 0 {
                self.add_page(page, moments);
            }
        }
        let level = sketch.level(self.count);
        if self.level < level {
            self.sample.retain(|value| value.level >= level);
        }
        self.level = level;
        self.sample.extend(measured.sample.into_iter().filter(|value| value.level >= level));
    }

    fn add_page(&mut self, page: &PageSummary, moments: &Moments) {
        let min = i128::from(moments.min);
        let count = f64::from(page.values);
        let before = self.count as f64;
        self.range = (self.range.0.min(min), self.range.1.max(moments.max.into()));
        let mut mean = moments.sum / count;
        if self.storage.kind == Kind::Float {
            let sum = self.float_sum.0;
            let total = sum + moments.sum;
            let lost =
                if sum.abs() >= moments.sum.abs() { (sum - total) + moments.sum } else { (moments.sum - total) + sum };
            self.float_sum = (total, self.float_sum.1 + lost);
        } else {
            if self.count == 0 {
                self.origin = min;
            }
            mean += (min.abs_diff(self.origin) as f64).copysign(if min < self.origin { -1.0 } else { 1.0 });
            self.exact_sum += (BigInt::from(i128::from(moments.high_sum)) << 64) + i128::from(moments.low_sum);
        }
        if self.storage.kind == Kind::Text {
            let (least, greatest) = self.strings.unwrap_or((page.min, page.max));
            let order = |a: &Bound, b: &Bound| self.storage.compare(a, b);
            self.strings =
                Some((std::cmp::min_by(least, page.min, order), std::cmp::max_by(greatest, page.max, order)));
        }
        // Chan's formula for the squares of a union.
        let shift = mean - self.mean;
        self.squares += moments.squares + shift * (before * count / (before + count)) * shift;
        self.mean += shift * (count / (before + count));
        self.count += u64::from(page.values);
    }

    /// Sorts the sample and counts the distinct values. The methods below need that done.
    pub fn finish(&mut self, sketch: &Sketch) {
        self.sample.sort_unstable_by_key(Sampled::key);
        self.distinct = sketch.take_distinct();
    }

    pub fn range(&self) -> Option<[Measure; 2]> {
        let measure = |key: i128| match self.storage.kind {
            Kind::Float => Measure::Float(float_of_key(key as i64)),
            _ => Measure::Exact(key),
        };
        (self.count > 0).then(|| [measure(self.range.0), measure(self.range.1)])
    }

    pub fn sum(&self) -> f64 {
        if self.storage.kind != Kind::Float {
            return self.exact_sum.to_string().parse().expect("an integer is a float");
        }
        let (sum, lost) = self.float_sum;
        if sum.is_finite() { sum + lost } else { sum }
    }

    /// Rounding never takes the mean out of the values' range.
    pub fn mean(&self) -> f64 {
        let mean = self.sum() / self.count as f64;
        match self.range() {
            Some([least, greatest]) if mean.is_finite() => mean.max(least.as_float()).min(greatest.as_float()),
            _ => mean,
        }
    }

    /// The standard deviation of a sample, which needs two values.
    pub fn deviation(&self) -> Option<f64> {
        let squares = if self.range.0 == self.range.1 && self.squares.is_finite() { 0.0 } else { self.squares };
        (self.count > 1).then(|| (squares / (self.count - 1) as f64).sqrt())
    }

    /// Whether the sample holds every value exactly.
    pub fn is_sample_whole(&self) -> bool {
        self.level == 0 && self.storage.kind != Kind::Decimal
    }

    /// The sampled measures, in order.
    pub fn sample(&self) -> impl ExactSizeIterator<Item = Measure> + Clone {
        self.sample.iter().map(|value| match self.storage.kind {
            Kind::Float | Kind::Decimal => Measure::Float(float_of_key(value.key())),
            Kind::Unsigned => Measure::Exact(i128::from(value.key()) - i128::from(i64::MIN)),
            _ => Measure::Exact(value.key().into()),
        })
    }

    /// The two measures that a quartile lies between, and how many quarters of the way from the first.
    pub fn quartile(&self, quarters: usize) -> Option<(Measure, Measure, usize)> {
        let place = self.sample.len().checked_sub(1)? * quarters;
        Some((self.sample().nth(place / 4)?, self.sample().nth(place.div_ceil(4))?, place % 4))
    }
}

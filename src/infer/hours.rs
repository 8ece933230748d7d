//! Tells the two passes of a repeated hour apart by the order of the rows.

use crate::values::DAY_SECONDS;

/// What one column's repeated times mean. Each list has the lines of the pass at which a range starts or ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HourOrder {
    pub column: usize,
    /// The rows that are from after the clocks went back.
    pub later: Vec<u64>,
    /// The rows whose order does not show which they are.
    pub unknown: Vec<u64>,
}

/// Takes a column's values in order, each as the earlier instant that it could be.
#[derive(Default)]
pub struct HourOrderFinder {
    order: HourOrder,
    units_per_second: i64,
    /// The latest values, if they are in one repeated hour, with their lines; and the value before those.
    run: Vec<(u64, i64)>,
    before: Option<i64>,
    /// Whether that value came twice, as where several sensors share a file.
    is_doubled: bool,
}

impl HourOrderFinder {
    pub fn new(column: usize, units_per_second: i64) -> Self {
        let order = HourOrder { column, ..HourOrder::default() };
        HourOrderFinder { order, units_per_second, ..HourOrderFinder::default() }
    }

    pub fn add(&mut self, line: u64, value: i64, is_repeated: bool) {
        let is_near = |&(_, first): &(u64, i64)| first.abs_diff(value) < (DAY_SECONDS * self.units_per_second) as u64;
        if !is_repeated || !self.run.first().is_none_or(is_near) {
            self.end_run(Some(value));
        }
        if is_repeated {
            self.run.push((line, value));
        } else {
            self.is_doubled = self.before.replace(value) == Some(value);
        }
    }

    pub fn finish(mut self) -> HourOrder {
        self.end_run(None);
        self.order
    }

    fn end_run(&mut self, after: Option<i64>) {
        let (Some(&(first_line, first)), Some(&(last_line, last))) = (self.run.first(), self.run.last()) else {
            return;
        };
        let run = std::mem::take(&mut self.run);
        let steps: Vec<i64> = run.windows(2).map(|pair| (pair[1].1 - pair[0].1).signum()).collect();
        // The rows around it show whether time runs forwards or backwards, or else most of its own do.
        let sides = [self.before.map(|before| first.cmp(&before)), after.map(|after| after.cmp(&last))];
        let around: i64 = sides.into_iter().flatten().map(|order| order as i64).sum();
        let direction = if around != 0 { around } else { steps.iter().sum() }.signum();
        let mut turns = (0..steps.len()).filter(|&at| steps[at] == -direction || (steps == [0] && !self.is_doubled));
        match (direction, turns.next(), turns.next()) {
            (1, Some(turn), None) => self.order.later.extend([run[turn + 1].0, last_line + 1]),
            (-1, Some(turn), None) => self.order.later.extend([first_line, run[turn].0 + 1]),
            _ => self.order.unknown.extend([first_line, last_line + 1]),
        }
        self.before = Some(last);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clocks_go_back_where_the_times_do() {
        // Times from 200 to 259 are repeated.
        let cases: [(&[i64], &[u64], &[u64]); 8] = [
            (&[100, 100, 200, 200, 300, 300], &[], &[2, 4]),
            (&[145, 200, 230, 200, 230, 300], &[3, 5], &[]),
            (&[300, 230, 200, 230, 200, 145], &[1, 3], &[]),
            (&[100, 200, 200, 300], &[2, 3], &[]),
            (&[200, 200, 230, 230, 200, 200, 230, 230], &[4, 8], &[]),
            (&[100, 200, 230, 300], &[], &[1, 3]),
            (&[100, 200, 200, 200, 200, 300], &[], &[1, 5]),
            (&[200, 200], &[], &[0, 2]),
        ];
        for (times, later, unknown) in cases {
            let mut finder = HourOrderFinder::new(0, 1);
            (0..).zip(times).for_each(|(line, &time)| finder.add(line, time, (200..260).contains(&time)));
            assert_eq!(
                finder.finish(),
                HourOrder { column: 0, later: later.into(), unknown: unknown.into() },
                "{times:?}"
            );
        }
    }
}

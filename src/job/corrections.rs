//! Which stored rows are those of the inputs that a load corrects.

use super::intake::Intake;
use super::known::{Identity, identity};
use crate::commit::{Corrections, Load, LoadedInput, REBUILD, Record};
use crate::error;
use crate::messages::input_name;
use anyhow::Result;
use foldhash::{HashMap, HashSet};

/// A row has its input's name as the user wrote it on that night. Fails unless those names tell an input's rows from all others.
pub fn find(record: &Record, intake: &Intake) -> Result<Corrections> {
    let mut loaded: HashMap<Identity, Vec<(&Load, &LoadedInput)>> = HashMap::default();
    let mut bearers: HashMap<&str, HashSet<Identity>> = HashMap::default();
    for (load, input) in record.inputs().filter(|(load, input)| input.rows > 0 || load.mode == "assume-loaded") {
        loaded.entry(identity(input)).or_default().push((load, input));
        if let Some((_, name)) = &input.source_column {
            bearers.entry(name).or_default().insert(identity(input));
        }
    }
    let forms: HashSet<(&str, bool)> = loaded.keys().map(|&(file, member)| (file, member.is_some())).collect();
    let mut corrections = Corrections { column: intake.source_column.clone().unwrap_or_default(), names: Vec::new() };
    for input in intake.arrivals.iter().filter(|input| input.has_changed) {
        let earlier = loaded.get(&identity(&input.entry)).map_or(&[][..], Vec::as_slice);
        let name = |(_, own): &(&Load, &LoadedInput)| {
            let (column, name) = own.source_column.as_ref()?;
            (*column == corrections.column && bearers[name.as_str()].len() == 1).then(|| name.clone())
        };
        // Two files of one load are two inputs, even if one has the other's name and a suffix.
        let is_one = earlier.windows(2).all(|pair| pair[0].0.number != pair[1].0.number);
        // A zip's only file has the zip's name, and one of several has its own.
        let (file, member) = identity(&input.entry);
        let has_one_name = !forms.contains(&(file, member.is_none()));
        let Some(names) = earlier.iter().map(name).collect::<Option<Vec<_>>>().filter(|_| is_one && has_one_name)
        else {
            return Err(error::data(
                format!(
                    "{} has changed, and ⟨source_column⟩ does not tell its earlier rows from all others",
                    input_name(&*input.path)
                ),
                REBUILD,
            ));
        };
        corrections.names.push((input.path.clone(), names));
    }
    Ok(corrections)
}

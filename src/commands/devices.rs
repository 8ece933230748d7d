use crate::cli::{Devices, ReportFormat};
use crate::console::Console;
use crate::engine::gpu::survey::{self, GpuInfo, KERNELS};
use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::json;

pub fn run(arguments: &Devices, console: &Console) -> Result<()> {
    let mut problems = survey::missing_parts();
    let driver = survey::driver_version();
    let mut cards = Vec::new();
    if driver.is_some() {
        match survey::cards() {
            Ok(found) => cards = found,
            Err(problem) => problems.push(problem),
        }
    }
    let has_kernels = problems.is_empty();
    // Only loading the kernels shows whether the driver is new enough for them.
    let mut is_usable = |card: &GpuInfo| {
        has_kernels
            && crate::engine::gpu::open(card.index)
                .map_err(|error| problems.push(survey::GpuUnavailable::from_error(error)))
                .is_ok()
    };
    let cards: Vec<(bool, GpuInfo)> = cards.into_iter().map(|card| (is_usable(&card), card)).collect();
    let capability = |card: &GpuInfo| format!("{}.{}", card.capability.0, card.capability.1);

    if arguments.format == ReportFormat::Json {
        let card = |(usable, card): &(bool, GpuInfo)| {
            json!({
                "index": card.index, "name": card.name, "memory": card.memory, "capability": capability(card), "usable": usable,
            })
        };
        let cards: Vec<_> = cards.iter().map(card).collect();
        let problems: Vec<_> =
            problems.iter().map(|problem| json!({"problem": problem.problem, "remedy": problem.remedy})).collect();
        let report = json!({"kernels": KERNELS, "driver_cuda": driver, "devices": cards, "problems": problems});
        return Ok(console.print(|out| writeln!(out, "{report:#}"))?);
    }
    let driver = driver.as_ref().map_or("none".into(), |version| format!("CUDA {version}"));
    Ok(console.print_prose(|out| {
        writeln!(out, "kernels: {KERNELS}\ndriver:  {driver}")?;
        for (_, card) in &cards {
            let memory = HumanBytes(card.memory as u64);
            let capability = capability(card);
            writeln!(out, "GPU {}:   {}, {memory}, compute capability {capability}", card.index, card.name)?;
        }
        problems.iter().try_for_each(|problem| writeln!(out, "\n{problem}"))?;
        if !cards.iter().any(|(usable, _)| *usable) {
            writeln!(out, "\nNo GPU can be used. The CPU engine gives the same results.")?;
        }
        Ok(())
    })?)
}

//! `streamlearner generate`.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use clap::{ValueEnum, builder::PossibleValue};
use indicatif::ProgressBar;

use super::console::{self, counted};
use crate::{
    error::{Error, ErrorKind, Result},
    generate::{Content, Export, ExportFormat, Factory, numeric_dimensions, write_file},
    job::refuse_overwriting,
};

/// The challenge's machines have this many dimensions, and this many of them are modelled.
const CHALLENGE: (usize, usize) = (117, 55);
const PLAIN_DIMENSIONS: usize = 8;

/// Write seeded, synthetic factory data, with injected faults and their labels
///
/// The same flags give the same bytes on every platform. Files named .gz or .zst are compressed.
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Make pumps, whose sensors depend on each other and whose faults break those relations
    #[arg(long)]
    pumps: bool,

    /// How many machines
    #[arg(long, value_name = "N", default_value_t = 1)]
    machines: usize,

    /// How many values a row has [default: 117 for the challenge's formats, else 8]
    #[arg(long, value_name = "N", alias = "sensors")]
    dimensions: Option<usize>,

    /// How many of them the challenge's metadata lists [default: up to 55]
    #[arg(long, value_name = "N")]
    modelled: Option<usize>,

    /// How many rows each machine gives, one a second
    #[arg(long, value_name = "N", default_value_t = 1000)]
    rows: u64,

    /// How many faults in all: spikes, level shifts, stuck sensors and broken patterns in turn
    /// [default: 4, if they fit after the warm-up]
    #[arg(long, value_name = "N")]
    faults: Option<u64>,

    /// Another seed gives other data
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Write the data here, not to standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,

    /// The layout of the data [default: wide for pumps, ntriples if -o is named .nt, else debs]
    #[arg(long, value_name = "FORMAT", alias = "format", help_heading = "Output")]
    output_format: Option<ExportFormat>,

    /// Also write the challenge's metadata, for `detect --metadata`
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    metadata: Option<PathBuf>,

    /// Also write the faults as CSV, for `evaluate --labels`
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    labels: Option<PathBuf>,
}

impl ValueEnum for ExportFormat {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Debs, Self::Ntriples, Self::Wide, Self::Long]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let value = |name, help| PossibleValue::new(name).help(help);
        Some(match self {
            Self::Debs => value("debs", "The CSV of the DEBS 2017 Grand Challenge").alias("csv"),
            Self::Ntriples => value("ntriples", "The N-Triples of the DEBS 2017 Grand Challenge"),
            Self::Wide => {
                value("wide", "CSV with a header: timestamp, machine, and a column for each sensor")
            }
            Self::Long => value("long", "CSV with a header: timestamp, machine, sensor, value"),
        })
    }
}

pub(super) fn run(args: &Args) -> Result<()> {
    let path = args.output.as_deref().unwrap_or(Path::new("-"));
    let usual = if args.pumps { ExportFormat::Wide } else { ExportFormat::of_path(path) };
    let format = args.output_format.unwrap_or(usual);
    let (dimensions, sensors) = args.sizes(format)?;
    let mut factory =
        Factory::builder().machines(args.machines).sensors(sensors).rows(args.rows).seed(args.seed);
    if args.pumps {
        factory = factory.pumps();
    }
    if let Some(faults) = args.faults {
        factory = factory.faults(faults);
    }
    let factory = factory.build()?;
    let (rows, faults) = (factory.all_rows(), factory.faults().count() as u64);
    let export = Export::new(factory, format, dimensions)?;

    // The small files come first, so that they are there for whoever reads the data from a pipe.
    let mut written = Vec::new();
    let mut write = |flag, path: &Path, content: Content<'_>| {
        refuse_overwriting(flag, path, &written).map_err(|_| {
            let cause = format!("{flag} names the same file as another output");
            Error::new(ErrorKind::Parameter, cause).at(path.display())
        })?;
        written.push(path.to_owned());
        write_file(path, content)
    };
    if let Some(path) = &args.metadata {
        write("--metadata", path, &|out| export.write_metadata(out))?;
    }
    if let Some(path) = &args.labels {
        write("--labels", path, &|out| export.write_labels(out))?;
    }
    let hidden = args.output.is_none() && io::stdout().is_terminal();
    let bar = if hidden { ProgressBar::hidden() } else { ProgressBar::new(rows) };
    let outcome = write("-o", path, &|out| export.write_data(out, |done| bar.set_position(done)));
    bar.finish_and_clear();
    outcome?;

    console::say(format_args!(
        "{} of synthetic data: {} with {}, {}",
        counted(rows, "row"),
        counted(args.machines as u64, "machine"),
        counted(dimensions as u64, "dimension"),
        counted(faults, "fault"),
    ));
    Ok(())
}

impl Args {
    /// How many dimensions there are, and how many of them are the factory's sensors.
    fn sizes(&self, format: ExportFormat) -> Result<(usize, usize)> {
        let usual = if format.is_challenge() { CHALLENGE.0 } else { PLAIN_DIMENSIONS };
        let dimensions = self.dimensions.unwrap_or(usual);
        let numeric = numeric_dimensions(dimensions)?;
        if !format.is_challenge() {
            if self.metadata.is_some() || self.modelled.is_some() {
                let cause = "--metadata and --modelled need --output-format debs or ntriples";
                return Err(Error::new(ErrorKind::Parameter, cause));
            }
            return Ok((dimensions, dimensions));
        }
        let modelled = self.modelled.unwrap_or(numeric.min(CHALLENGE.1));
        if !(1..=numeric).contains(&modelled) {
            let expected = format!("from 1 to {numeric}, the number of numeric dimensions");
            return Err(Error::parameter("--modelled", expected, modelled));
        }
        Ok((dimensions, modelled))
    }
}

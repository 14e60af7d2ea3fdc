//! `streamlearner debs-sample`.

mod download;

use std::{fs, path::PathBuf};

use itertools::{EitherOrBoth, Itertools};
use ureq::http::Uri;

use self::download::{ANOMALIES, DATA, METADATA, PUBLISHED_AT};
use super::console::{self, counted};
use crate::{
    error::{Error, Result},
    format::{Encoder, OutputFormat},
    job::{Job, Record},
    model::Emit,
    serve::web_url,
};

/// Download the DEBS 2017 organisers' sample, replay it, and compare with their anomalies
///
/// The three files, 125 KB together, come from a pinned commit and are checked by their SHA-256.
/// Those that are in the folder already are not fetched again. The status is 0 only if every triple
/// equals the published one.
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The folder that keeps the files
    #[arg(default_value = "debs2017")]
    folder: PathBuf,

    /// Where the files are, such as a mirror
    #[arg(long, value_name = "URL", default_value = PUBLISHED_AT)]
    #[arg(value_parser = |text: &str| web_url(text).ok_or("expected http://… or https://…"))]
    from: Uri,
}

pub(super) fn run(Args { folder, from }: &Args) -> Result<()> {
    fs::create_dir_all(folder).map_err(|error| Error::from(error).at(folder.display()))?;
    DATA.fetch(from, folder)?;
    METADATA.fetch(from, folder)?;
    let published = ANOMALIES.fetch(from, folder)?;

    let job = Job {
        inputs: vec![folder.join(DATA.name)],
        metadata: Some(folder.join(METADATA.name)),
        outputs: vec!["-".into()],
        ..Job::default()
    };
    let mut anomalies: Vec<Record> = Vec::new();
    console::runner(&job, |_| Ok(())).sink(&mut anomalies).run()?;

    let mut encoder = Encoder::new(OutputFormat::Ntriples, Emit::Anomalies.columns());
    let mut triples = Vec::new();
    anomalies.iter().for_each(|anomaly| encoder.encode(anomaly, &mut triples));
    compare(&String::from_utf8_lossy(&triples), &String::from_utf8_lossy(&published))
        .map_err(|error| error.at(folder.join(ANOMALIES.name).display()))?;
    let count = counted(anomalies.len() as u64, "anomaly");
    console::say(format_args!(
        "the replay is right: its {count} are the published ones, to the last digit"
    ));
    Ok(())
}

fn compare(ours: &str, published: &str) -> Result<()> {
    let mut lines = (1..).zip(ours.lines().zip_longest(published.lines()));
    let differs = |pair: &EitherOrBoth<&str>| !matches!(pair, EitherOrBoth::Both(a, b) if a == b);
    let Some((line, pair)) = lines.find(|(_, pair)| differs(pair)) else { return Ok(()) };
    let (ours, published) = pair.or("nothing", "nothing");
    Err(Error::other(format!("the replay differs: expected {published}, found {ours}"))
        .on_line(line))
}

#[test]
fn any_difference_is_named_with_its_line() {
    assert!(compare("a\nb\n", "a\nb").is_ok());
    let difference = |ours| compare(ours, "a\nb").unwrap_err().to_string();
    assert_eq!(difference("a\nc\n"), "line 2: the replay differs: expected b, found c");
    assert_eq!(difference("a\n"), "line 2: the replay differs: expected b, found nothing");
    assert_eq!(difference("a\nb\nc\n"), "line 3: the replay differs: expected nothing, found c");
}

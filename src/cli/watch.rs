//! `streamlearner watch`.

use std::{
    env, fs,
    net::{SocketAddr, TcpListener},
    path::PathBuf,
};

use super::{console, detect, metrics};
use crate::{
    error::{Error, Result},
    job::Job,
    model::Emit,
    report::LocalTime,
    watch::{Access, Receiver, Settings, Watch, demo},
};

/// Raise alerts, and serve a page on which to see them, acknowledge them and answer back
#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(mut_arg("emit", |arg| {
    arg.help("Which rows -o gets: alerts or machine-scores [default: alerts]").hide_possible_values(true)
}))]
#[command(mut_arg("output", |arg| {
    arg.help("Also write rows to this file or broker, or with `-` to standard output. May be repeated")
}))]
pub(super) struct Args {
    /// Watch a simulated plant of pumps, live
    #[arg(long, conflicts_with_all = ["inputs", "state"])]
    demo: bool,

    /// Take settings from this TOML file, whose keys are these flags and `inputs`. Flags win
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Serve the page here: PORT on 127.0.0.1, or IP:PORT. Beyond loopback, it needs a token
    #[arg(long, value_name = "ADDR", default_value = "8700", value_parser = metrics::address)]
    listen: SocketAddr,

    /// Ask every client for the token in this file [default: $STREAMLEARNER_TOKEN, if set]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// The address at which people reach the page, for links in messages and as an accepted Host
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,

    /// Tell this webhook of Slack, Mattermost or your own, or the Alertmanager at
    /// http://HOST:9093/api/v2/alerts. May be repeated
    #[arg(long, value_name = "URL")]
    notify: Vec<String>,

    #[command(flatten)]
    detect: detect::Args,
}

impl Args {
    fn job(&self) -> Result<Job> {
        let mut job = self.detect.run.complete(self.detect.job())?;
        if !job.emit.get_or_insert(Emit::Alerts).is_of_machines() {
            return Err(Error::usage("`watch` can --emit only alerts or machine-scores"));
        }
        job.inputs.retain(|_| !self.demo);
        job.outputs.retain(|_| self.detect.run.has_output());
        Ok(job)
    }

    fn receivers(&self) -> Result<Vec<Receiver>> {
        (1..).zip(&self.notify).map(|(number, url)| Receiver::new(number, url)).collect()
    }

    fn token(&self) -> Result<Option<String>> {
        let Some(path) = &self.token_file else { return Ok(env::var("STREAMLEARNER_TOKEN").ok()) };
        let text =
            fs::read_to_string(path).map_err(|error| Error::from(error).at(path.display()))?;
        Ok(Some(text.trim().to_owned()))
    }
}

/// Refuses the values that are wrong whatever the other flags say.
pub(super) fn check(args: &Args) -> Result<()> {
    args.job()?.tuning.check()?;
    args.public_url.as_deref().map(Access::public_url).transpose()?;
    args.receivers().map(drop)
}

pub(super) fn run(args: &Args) -> Result<()> {
    let (job, receivers, token) = (args.job()?, args.receivers()?, args.token()?);
    let mut access = Access::new(args.listen, token, args.public_url.as_deref())?;
    let failed = |error| Error::from(error).at(format_args!("--listen {}", args.listen));
    let listener = TcpListener::bind(args.listen).map_err(failed)?;
    access.address = listener.local_addr()?;
    // A file's times that name no zone are read as UTC, and would be shown wrongly in any other.
    let is_local = job.table.timezone.is_none() && (args.demo || job.reads_a_broker());
    let local = if is_local { LocalTime::of_system() } else { job.local_time() };

    let (state, messages) = (job.state.clone(), console::messages());
    let (watch, supervision) = Watch::new(Settings { access, local, receivers, state, messages });
    let mut runner = console::runner(&job, |status| {
        args.detect.run.serve_metrics(status.clone(), watch.metrics())?;
        watch.start(listener, status)
    });
    if args.demo {
        runner = runner.source(demo()?);
    }
    let outcome = args.detect.run.carry_out(runner.supervised(supervision));
    outcome.and(watch.finish())
}

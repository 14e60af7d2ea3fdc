//! Opens a job's files, and puts readings in time order.

use std::path::PathBuf;

use super::{Job, Messages};
use crate::{
    connector::{Files, FilesBuilder, InOrder, Notice, NoticeKind},
    error::{Error, Result},
    format::{Table, debs::Metadata},
    runtime::Source,
};

/// How many bad rows are shown. The rest are only counted.
const REJECTS_SHOWN: u64 = 5;

impl Job {
    pub(crate) fn open_files(
        &self,
        metadata: Option<&Metadata>,
        messages: &Messages,
    ) -> Result<Files> {
        if self.reads_a_broker() {
            let cause = "a broker must be the only input, of a command that reads live data";
            return Err(Error::usage(cause));
        }
        let add = |files: FilesBuilder, path: &PathBuf| files.input(path, &self.in_memory);
        let mut files = (self.inputs.iter().fold(Files::builder(), add))
            .table(self.input_table())
            .threads(self.threads())
            .strict(self.strict)
            .max_line_bytes(self.max_line_bytes)
            .on_notice(self.listener(messages));
        if let Some(metadata) = metadata {
            files = files.metadata(metadata.clone());
        }
        (files.is_resumable, files.rejects_file) = (self.state.is_some(), self.rejects.clone());
        files.open()
    }

    pub(crate) fn in_order<T: Source>(&self, source: T, messages: &Messages) -> InOrder<T> {
        let messages = messages.clone();
        let ordered = InOrder::new(source).max_lateness(self.max_lateness).max_held(self.max_held);
        ordered.on_warning(move |line| messages.warn(line))
    }

    /// Rules also read the results of `detect` and of other rules.
    pub(super) fn input_table(&self) -> Table {
        let mut table = self.table.clone();
        table.results = self.rules.is_some();
        table
    }

    /// Tells how each input is read, its warnings, and the first few bad rows.
    pub(super) fn listener(&self, messages: &Messages) -> impl FnMut(&Notice<'_>) + Send + use<> {
        let (messages, mut rejected) = (messages.clone(), 0);
        let rest = match &self.rejects {
            Some(path) => format!("all are written to {}", path.display()),
            None => "--rejects FILE keeps them all".to_owned(),
        };
        move |notice| {
            let is_reject = notice.kind() == NoticeKind::Rejected;
            rejected += u64::from(is_reject);
            if !is_reject || rejected <= REJECTS_SHOWN {
                messages.pass_on(notice);
            } else if rejected == REJECTS_SHOWN + 1 {
                messages.warn(format_args!("no more malformed rows are shown; {rest}"));
            }
        }
    }
}

//! A file's rows as lines, by which a later run knows them. The decoder reads the cells instead.

use std::{
    collections::VecDeque,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use super::{contents::Contents, rows::Rows};
use crate::format::{Converted, typed::Cursor};

pub(crate) fn convert(path: &Path) -> Converted {
    let path = path.to_owned();
    let open = move || -> io::Result<Box<dyn Read + Send>> {
        let contents = Contents::open(&path).map_err(io::Error::other)?;
        Ok(Box::new(Text { rows: Rows::new(Arc::new(contents)), line: VecDeque::new() }))
    };
    Converted { sheet: None, warning: None, open: Arc::new(open) }
}

struct Text {
    rows: Rows,
    line: VecDeque<u8>,
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.is_empty() && self.rows.advance().map_err(io::Error::other)? {
            self.line = self.rows.line().into();
            self.line.push_back(b'\n');
        }
        self.line.read(buffer)
    }
}

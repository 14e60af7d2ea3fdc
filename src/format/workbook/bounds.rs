//! Refuses a workbook that would fill the memory, before the library opens it.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use zip::ZipArchive;

use crate::{
    error::{Error, Result},
    format::damage::damaged,
};

pub(super) const KIND: &str = "workbook";

/// How large the sheets may be when unpacked. They are read a cell at a time.
const MAX_SHEET_BYTES: u64 = 1 << 30;
/// How large the other XML may be, such as the shared texts, which is held in memory.
const MAX_HELD_BYTES: u64 = 64 << 20;
/// How large an `.xls` may be, and how many cells its sheets may span. All are held in memory.
const MAX_XLS_BYTES: u64 = 64 << 20;
const MAX_XLS_CELLS: u64 = 8_000_000;

fn too_large(what: &str) -> Error {
    Error::input(format!("{what}; unless the workbook is damaged, save the sheet as CSV"))
}

pub(super) fn check_xlsx(path: &Path) -> Result<()> {
    let mut archive =
        ZipArchive::new(BufReader::new(File::open(path)?)).map_err(|it| damaged(KIND, it))?;
    if archive.index_for_name("[Content_Types].xml").is_none()
        || archive.index_for_name("xl/workbook.bin").is_some()
    {
        return Err(Error::input(
            "this is a zip archive, but no .xlsx workbook; unpack it, or save it as .xlsx or CSV",
        ));
    }
    let (mut sheets_left, mut held_left) = (MAX_SHEET_BYTES, MAX_HELD_BYTES);
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(|it| damaged(KIND, it))?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        let (left, excess) = match name.rsplit_once('.') {
            Some((_, "xml")) if name.contains("worksheets/") => {
                (&mut sheets_left, "the sheets unpack to more than 1 GiB")
            }
            // Neither pictures nor these caches are read.
            _ if ["/media/", "calcchain", "pivotcache"].iter().any(|it| name.contains(it)) => {
                continue;
            }
            _ => (&mut held_left, "the texts and styles unpack to more than 64 MiB"),
        };
        let size = part.size();
        *left = left.checked_sub(size).ok_or_else(|| too_large(excess))?;
        check_part(part, size)?;
    }
    Ok(())
}

/// Unpacks a part, since it may be larger than the `size` that it states, or all one cell. This
/// also checks its checksum, before any of its values is used.
fn check_part(part: impl Read, size: u64) -> Result<()> {
    let mut part = BufReader::with_capacity(1 << 16, part.take(size + 1));
    let (mut total, mut since_cell) = (0, 0);
    loop {
        let bytes = part.fill_buf().map_err(|error| damaged(KIND, error))?;
        let (length, ends_cell) = (bytes.len(), memchr::memmem::find(bytes, b"c>").is_some());
        (total, since_cell) =
            (total + length as u64, if ends_cell { 0 } else { since_cell + length as u64 });
        match length {
            _ if total > size => return Err(damaged(KIND, "a part is larger than it says")),
            _ if since_cell > MAX_HELD_BYTES => {
                return Err(too_large("a cell has more than 64 MiB"));
            }
            0 => return Ok(()),
            _ => part.consume(length),
        }
    }
}

pub(super) fn check_xls(path: &Path) -> Result<()> {
    /// The record that begins a sheet, and those of cells, which begin with a row and a column.
    const SHEET: u16 = 0x0809;
    const CELLS: [u16; 8] = [0x0006, 0x00BD, 0x00D6, 0x00FD, 0x0203, 0x0204, 0x0205, 0x027E];

    if path.metadata()?.len() > MAX_XLS_BYTES {
        return Err(too_large("an .xls may have at most 64 MiB"));
    }
    let mut file = cfb::open(path).map_err(|error| damaged(KIND, error))?;
    let Some(name) = ["Workbook", "Book"].into_iter().find(|name| file.is_stream(name)) else {
        return Err(Error::input(
            "this is a workbook with a password, or another kind of Office file",
        ));
    };
    let mut stream = Vec::new();
    let read =
        file.open_stream(name).and_then(|it| it.take(MAX_XLS_BYTES).read_to_end(&mut stream));
    read.map_err(|error| damaged(KIND, error))?;

    let (mut rest, mut earlier, mut span) = (&stream[..], 0, [0_u64; 2]);
    while let [a, b, c, d, after @ ..] = rest {
        let (kind, length) = (u16::from_le_bytes([*a, *b]), u16::from_le_bytes([*c, *d]));
        let record;
        (record, rest) = after.split_at(after.len().min(length.into()));
        match *record {
            _ if kind == SHEET => (earlier, span) = (earlier + span[0] * span[1], [0; 2]),
            [a, b, c, d, ..] if CELLS.contains(&kind) => {
                // One record may hold a run of numbers, at six bytes each.
                let run = if kind == CELLS[1] { u64::from(length) / 6 } else { 1 };
                let [row, column] = [[a, b], [c, d]].map(|it| u64::from(u16::from_le_bytes(it)));
                span = [span[0].max(row + 1), span[1].max(column + run)];
            }
            _ => {}
        }
        if earlier + span[0] * span[1] > MAX_XLS_CELLS {
            return Err(too_large("the sheets of an .xls may span at most 8,000,000 cells"));
        }
    }
    Ok(())
}

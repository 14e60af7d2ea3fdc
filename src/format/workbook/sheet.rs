//! Picks a sheet, and gives its text as it is read.

use std::{
    io::{self, BufWriter, PipeReader, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
    thread::{self, JoinHandle},
};

use calamine::{Reader, SheetType, SheetVisible, Xls, Xlsx, open_workbook};

use super::{
    bounds::{KIND, check_xls, check_xlsx},
    csv::CsvWriter,
};
use crate::{
    error::{Error, Result},
    format::{
        Converted, DecimalMark, Table,
        damage::{contain, damaged},
        printable::{list, quoted},
        table::vocabulary::eq_ignore_case,
    },
};

/// The text of the sheet that the user names, or else of the first. The workbook is an `.xlsx` if
/// it `is_zip`.
pub(crate) fn convert(path: &Path, is_zip: bool, table: &Table) -> Result<Converted> {
    let mut sheets = contain(KIND, || {
        if is_zip { check_xlsx(path) } else { check_xls(path) }?;
        Ok(match is_zip {
            true => open_workbook::<Xlsx<_>, _>(path).map_err(explain)?.sheets_metadata().to_vec(),
            false => open_workbook::<Xls<_>, _>(path).map_err(explain)?.sheets_metadata().to_vec(),
        })
    })?;
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let names = || sheets.iter().map(|sheet| sheet.name.as_str());
    let name = match &table.sheet {
        Some(wanted) => {
            let by_number = || names().nth(wanted.parse::<usize>().ok()?.checked_sub(1)?);
            names().find(|name| eq_ignore_case(name, wanted)).or_else(by_number).ok_or_else(
                || {
                    Error::input(format!(
                        "--sheet names {}, but the sheets are {}",
                        quoted(wanted),
                        list(names())
                    ))
                },
            )?
        }
        None => {
            let shown = sheets.iter().find(|sheet| sheet.visible == SheetVisible::Visible);
            &shown
                .ok_or_else(|| Error::input("no usable reading: the workbook shows no sheet"))?
                .name
        }
    };
    let warning = (table.sheet.is_none() && sheets.len() > 1).then(|| {
        let others = list(names().filter(|other| *other != name));
        format!("only the sheet {} is read; --sheet picks another: {others}", quoted(name))
    });
    let decimal_comma = table.decimal == Some(DecimalMark::Comma);
    let sheet = Sheet { path: path.to_owned(), is_zip, name: name.to_owned(), decimal_comma };
    Ok(Converted { sheet: Some(name.to_owned()), warning, open: Arc::new(move || sheet.text()) })
}

#[derive(Clone)]
struct Sheet {
    path: PathBuf,
    is_zip: bool,
    name: String,
    decimal_comma: bool,
}

impl Sheet {
    /// The library's reader of cells borrows its workbook, so the two live on a thread's stack.
    /// The thread ends when the text is dropped, since its next write fails.
    fn text(&self) -> io::Result<Box<dyn Read + Send>> {
        let ((text, pipe), sheet) = (io::pipe()?, self.clone());
        let write = move || contain(KIND, || sheet.write(BufWriter::with_capacity(1 << 16, pipe)));
        let writer = thread::Builder::new().name("workbook".to_owned()).spawn(write)?;
        Ok(Box::new(SheetText { text, writer: Some(writer) }))
    }

    fn write(&self, out: impl Write) -> Result<()> {
        if self.is_zip {
            let mut workbook: Xlsx<_> = open_workbook(&self.path).map_err(explain)?;
            let mut cells = workbook.worksheet_cells_reader(&self.name).map_err(explain)?;
            let mut csv = CsvWriter::new(out, cells.dimensions().end.1, self.decimal_comma);
            while let Some(cell) = cells.next_cell().map_err(explain)? {
                csv.write(cell.get_position(), &cell.get_value().clone().into())?;
            }
            return csv.finish();
        }
        let mut workbook: Xls<_> = open_workbook(&self.path).map_err(explain)?;
        let cells = workbook.worksheet_range(&self.name).map_err(explain)?;
        drop(workbook);
        let (top, left) = cells.start().unwrap_or_default();
        let mut csv = CsvWriter::new(out, cells.end().unwrap_or_default().1, self.decimal_comma);
        for (row, column, value) in cells.used_cells() {
            csv.write((top + row as u32, left + column as u32), value)?;
        }
        csv.finish()
    }
}

fn explain(error: impl std::error::Error) -> Error {
    damaged(KIND, error)
}

struct SheetText {
    text: PipeReader,
    writer: Option<JoinHandle<Result<()>>>,
}

impl Read for SheetText {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        match self.writer.take_if(|_| count == 0).map(JoinHandle::join) {
            Some(Ok(Err(error))) => Err(io::Error::new(io::ErrorKind::InvalidData, error)),
            _ => Ok(count),
        }
    }
}

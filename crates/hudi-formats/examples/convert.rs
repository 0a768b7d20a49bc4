//! Prints a file in another format, and its schema and warnings on stderr.
//!
//! ```text
//! cargo run -p hudi-formats --example convert -- users.csv jsonl 'id long, zip string'
//! ```

use std::error::Error;
use std::process::ExitCode;

use arrow::datatypes::DataType;
use arrow::record_batch::RecordBatchReader;
use hudi_formats::{InputOptions, RowWriter, open_inputs, parse_schema, type_name};

fn main() -> ExitCode {
    match convert() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn convert() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: convert FILE [FORMAT [TABLE_SCHEMA]]")?;
    let format = arguments.next().map(|name| name.parse()).transpose()?.unwrap_or_default();
    let mut options = InputOptions::default();
    options.table_schema = arguments.next().as_deref().map(parse_schema).transpose()?;

    for input in open_inputs(&[path.into()], &options)? {
        eprintln!("{}", type_name(&DataType::Struct(input.schema().fields().clone())));
        input.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
        let mut writer = RowWriter::new(format, input.schema(), Box::new(std::io::stdout()))?;
        for batch in input {
            writer.write(&batch.map_err(hudi_formats::Error::from)?)?;
        }
        writer.finish()?;
    }
    Ok(())
}

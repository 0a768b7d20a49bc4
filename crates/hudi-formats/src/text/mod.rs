//! CSV and JSON Lines.
//!
//! The first pass fills a [`profile`] for each column of each file. [`conventions`] decides how each file spells
//! numbers and dates, and [`infer`] gives each column one type for all files. The second pass is [`reader`].

mod column;
mod conventions;
mod csv;
pub(crate) mod encoding;
mod infer;
mod json;
mod leaf;
mod profile;
mod reader;
mod strings;
mod tally;
mod value;
mod window;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{FieldRef, Fields, Schema};
use encoding_rs::Encoding;

use self::column::Columns;
use self::profile::{Context, Members};
use self::reader::TextBatches;
pub(crate) use self::reader::TextFile;
pub(crate) use self::strings::parse_strings;
use self::window::Window;
use crate::error::Result;
use crate::input::Input;
use crate::names::Names;
use crate::options::InputOptions;
use crate::source::Source;

#[derive(Debug)]
enum Syntax {
    Csv(csv::Layout),
    Json,
}

/// What the first pass found in one file.
struct Findings {
    syntax: Syntax,
    columns: Members,
    rows: u64,
    warnings: Vec<String>,
}

/// The first pass over all the text files of one write.
pub(crate) struct Survey<'a> {
    options: &'a InputOptions,
    /// Grows with each file, so that later files take the first one's spelling of a name.
    names: Names,
    files: Vec<(Source, &'static Encoding, Findings)>,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(options: &'a InputOptions) -> Self {
        Self { options, names: Names::from_options(options), files: Vec::new() }
    }

    pub(crate) fn add_csv(&mut self, source: &Source) -> Result<()> {
        let options = self.options;
        self.add(source, |encoding, columns| csv::scan(source, encoding, options, &columns))
    }

    pub(crate) fn add_json(&mut self, source: &Source) -> Result<()> {
        let context = Context::new(self.options, None);
        self.add(source, |encoding, mut columns| {
            let mut objects = json::Rows::new(Window::open(source, encoding)?);
            let mut rows = 0;
            while objects.next(|members, place| columns.observe(members, place, &context))? {
                rows += 1;
            }
            Ok(Findings { syntax: Syntax::Json, columns, rows, warnings: Vec::new() })
        })
    }

    fn add(
        &mut self,
        source: &Source,
        scan: impl FnOnce(&'static Encoding, Members) -> Result<Findings>,
    ) -> Result<()> {
        let mut warnings = Vec::new();
        let encoding = encoding::detect(source, self.options, &mut warnings)?;
        let mut findings = scan(encoding, Members::of_file(self.options, self.names.clone()))?;
        findings.warnings.splice(..0, warnings);
        let delimiter = match &findings.syntax {
            Syntax::Csv(layout) => Some(layout.delimiter()),
            Syntax::Json => None,
        };
        conventions::settle(&mut findings.columns, &Context::new(self.options, delimiter));
        self.names.add(findings.columns.iter().map(|(name, _)| name));
        self.files.push((source.clone(), encoding, findings));
        Ok(())
    }

    /// One input for each file, in the order in which they were added.
    pub(crate) fn finish(self) -> Result<Vec<Input>> {
        let mut joint = Members::default();
        for (_, _, findings) in &self.files {
            joint.merge(&findings.columns);
        }
        let mut surprises = Vec::new();
        let fields = infer::fields(&joint, &Fields::empty(), "", &mut surprises);
        let fields: HashMap<&str, &FieldRef> = fields.iter().map(|field| (field.name().as_str(), field)).collect();

        let mut inputs = Vec::new();
        for (source, encoding, Findings { syntax, columns, rows, mut warnings }) in self.files {
            warnings.extend(surprises.extract_if(.., |(file, _)| **file == *source.name()).map(|(_, warning)| warning));
            let own: Fields = columns.iter().filter_map(|(name, _)| fields.get(name).copied().cloned()).collect();
            let columns = Columns::new(&own, Some(&columns)).map_err(|error| error.at(&source.place()))?;
            let schema = Arc::new(Schema::new(own));
            let file = Arc::new(TextFile { source: source.clone(), encoding, syntax });
            let batches = TextBatches::new(file.clone(), schema.clone(), columns, &self.options.null_texts);
            let input = Input::new(&source, schema, Some(rows), Box::new(batches));
            inputs.push(input.with_warnings(warnings).with_lines_of(file));
        }
        Ok(inputs)
    }
}

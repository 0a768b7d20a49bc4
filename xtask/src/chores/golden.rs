//! Makes the conformance cases again. The work is done by the Python package in `conformance/recipes`.

use super::Chore;
use crate::Result;
use crate::tools::process;
use crate::tools::python::Python;

pub(super) const CHORE: Chore = Chore {
    name: "golden",
    arguments: "[--only GLOB | --no-jvm]",
    about: "Make the golden tables again with Java Hudi, and the cases that are derived from them",
    run,
};

fn run(args: &[String]) -> Result {
    process::run(Python::set_up()?.module("conformance.recipes").args(args))
}

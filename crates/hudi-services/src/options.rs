//! What a service is told when it is asked to run.

use hudi_error::Result;
use hudi_timeline::Properties;
use hudi_writer::{Preparation, Service, Writer};

use crate::ServiceSettings;

/// Which of the two stages of a compaction or a clustering to carry out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stages {
    /// Run the plans that are pending, then make one for what is left and run that.
    #[default]
    PlanAndRun,
    /// Only make a plan, which this library or Java can run later.
    PlanOnly,
    /// Only run the plans that are pending.
    RunOnly,
}

/// The options of every service. Each takes those that concern it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ServiceOptions {
    /// For compaction and clustering.
    pub stages: Stages,
    /// Whether clustering also takes the partitions that have not changed since it last ran.
    pub all_partitions: bool,
    /// Whether only to say what would be done.
    pub dry_run: bool,
    /// Values for [`service_keys`](crate::service_keys) and for the writer's settings, which take the place of any in
    /// the table's properties.
    pub settings: Properties,
}

impl From<Stages> for ServiceOptions {
    fn from(stages: Stages) -> Self {
        Self { stages, ..Self::default() }
    }
}

impl ServiceOptions {
    pub(crate) fn unless_dry_run(&self, preparation: Preparation) -> Preparation {
        if self.dry_run { Preparation::DryRun } else { preparation }
    }

    pub(crate) fn run<T>(
        &self,
        writer: &Writer,
        work: impl FnOnce(&Service<'_>, &ServiceSettings) -> Result<T>,
    ) -> Result<T> {
        writer.service(self.unless_dry_run(Preparation::Recover), &self.settings, |service| {
            if self.dry_run {
                service.check_writable(service.store().config())?;
            }
            work(service, &ServiceSettings::new(&self.settings, service.store().config().properties())?)
        })
    }
}

//! Switching a sandbox's records on, reading them, and telling it what to keep out of them.

use crate::audit::{Activity, Record, Telemetry};
use crate::builder::Builder;
use crate::error::Error;
use crate::gate::Context;
use crate::redaction::Redactor;
use crate::repair::{Repair, relevant_api};
use crate::sandbox::Sandbox;

impl Builder {
    /// Sets what hides secrets in its records and repair payloads. What was marked before, as in a template, stays
    /// marked. The default is [`Redactor::new`].
    pub fn redactor(mut self, redactor: Redactor) -> Builder {
        self.gate.audit.redactor = redactor.with_marks_of(&self.gate.audit.redactor);
        self
    }

    /// Sets what is recorded, and where that goes. The default is [`Activity::denials_only`].
    ///
    /// ```
    /// let mut sandbox = moonpen::Sandbox::builder().activity(moonpen::Activity::new()).build();
    /// sandbox.run("return capabilities.has('storage')")?;
    /// assert_eq!(sandbox.take_activity()[1].to_string(), "2 script:1 call capabilities.has(string(7))");
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn activity(mut self, activity: Activity) -> Builder {
        self.gate.audit.activity = activity;
        self
    }
}

impl Sandbox {
    /// Takes the records that have gathered, which makes room for more. With a sink, there are none.
    ///
    /// ```
    /// let mut sandbox = moonpen::Sandbox::new();
    /// sandbox.run("pcall(io.open, 'diary.txt')")?;
    /// assert_eq!(sandbox.take_activity()[0].capability.as_deref(), Some("fs.read"));
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn take_activity(&mut self) -> Vec<Record> {
        self.gate_mut().audit.take()
    }

    /// What hides its secrets, for the host's own logs. It knows the values that `env` grants have handed out.
    pub fn redactor(&self) -> &Redactor {
        &self.gate().audit.redactor
    }

    /// Marks a value as secret from now on, in this sandbox alone.
    pub fn add_secret(&mut self, value: impl AsRef<[u8]>) {
        self.gate_mut().audit.add_secret(value.as_ref());
    }

    /// The counters of the last call, with the codes of the error that it gave, if any.
    pub fn telemetry(&self, error: Option<&Error>) -> Telemetry {
        Telemetry::new(error, self.usage(), self.gate().audit.denials)
    }

    /// What the model that wrote the script needs to know of the error that the last call gave.
    pub fn repair(&self, error: &Error) -> Repair {
        let repair = Repair::new(error, self.redactor());
        Repair {
            api: relevant_api(&repair, self.registry()),
            usage: Some(self.telemetry(Some(error))),
            hash: self.gate().audit.hash(),
            ..repair
        }
    }
}

impl Context<'_> {
    /// Marks a value as secret from now on, such as a token that this function is about to return.
    pub fn add_secret(&mut self, value: impl AsRef<[u8]>) {
        self.gate().audit.add_secret(value.as_ref());
    }
}

//! What holds for all of a sandbox's built-in grants, and the checks that a new one must pass.

use std::sync::Arc;

use super::paths::WRITE;
use crate::error::Error;
use crate::files::{Folder, Protected, Quota};
use crate::gate::{Gate, Grant};

/// A child sandbox takes a clone of its parent's, and so spends the same quota.
#[derive(Clone, Default)]
pub(crate) struct Surroundings {
    /// It is made when it is first needed, which is at the latest with the first folder.
    quota: Option<Quota>,
    pub(super) protected: Vec<Arc<Protected>>,
    #[cfg(feature = "storage")]
    pub owner: Option<crate::storage::Owner>,
}

impl Surroundings {
    pub fn quota(&mut self) -> &Quota {
        self.quota.get_or_insert_default()
    }

    pub(super) fn is_out_of_files(&self) -> bool {
        self.quota.as_ref().is_some_and(Quota::is_out_of_files)
    }

    /// Gives a fork a quota of its own.
    pub fn part_ways(&mut self) {
        self.quota = self.quota.as_ref().map(Quota::afresh);
    }
}

impl Grant {
    pub(super) fn resource<T: 'static>(&self) -> Option<&T> {
        self.resource.as_ref()?.downcast_ref()
    }
}

impl Gate {
    /// Keeps every writable folder, present or future, clear of a path.
    pub fn protect(&mut self, protected: Protected) -> Result<(), Error> {
        let writable = self.live_grants().filter(|grant| grant.capability == WRITE);
        writable.filter_map(|grant| grant.resource()).try_for_each(|folder| protected.check(folder))?;
        self.recipe.surroundings.protected.push(Arc::new(protected));
        Ok(())
    }

    /// Refuses a grant that does not go with what the sandbox has.
    pub(in crate::gate) fn prepare_for(&mut self, grant: &Grant) -> Result<(), Error> {
        if let Some(folder) = grant.resource::<Folder>() {
            let surroundings = &mut self.recipe.surroundings;
            if grant.capability == WRITE {
                surroundings.protected.iter().try_for_each(|protected| protected.check(folder))?;
            }
            surroundings.quota();
        }
        #[cfg(feature = "storage")]
        self.prepare_for_storage(grant)?;
        Ok(())
    }
}

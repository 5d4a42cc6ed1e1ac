//! What a host keeps in a sandbox for its own functions: one value of each type.

use std::any::Any;

use sync_wrapper::SyncWrapper;

#[derive(Default)]
pub(crate) struct States(SyncWrapper<Vec<Box<dyn Any + Send>>>);

impl States {
    #[inline]
    pub fn get<T: 'static>(&mut self) -> Option<&mut T> {
        self.0.get_mut().iter_mut().find_map(|state| state.downcast_mut())
    }

    pub fn set<T: Send + 'static>(&mut self, value: T) {
        match self.get() {
            Some(state) => *state = value,
            None => self.0.get_mut().push(Box::new(value)),
        }
    }

    pub fn take<T: 'static>(&mut self) -> Option<T> {
        let state = self.0.get_mut().extract_if(.., |state| state.is::<T>()).next()?;
        state.downcast().ok().map(|state| *state)
    }
}

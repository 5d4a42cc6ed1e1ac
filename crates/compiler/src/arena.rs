//! A growing list whose items refer to each other by 32-bit index, so that no tree is dropped by recursion.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

/// An item's place in its [`Arena`]. An optional one takes no more room.
pub(crate) struct Id<T>(NonZeroU32, PhantomData<T>);

impl<T> Id<T> {
    pub const fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32), PhantomData)
    }

    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

pub(crate) struct Arena<T>(Vec<T>);

impl<T> Arena<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    #[inline]
    pub fn add(&mut self, item: T) -> Id<T> {
        let id = Id::at(self.0.len());
        self.0.push(item);
        id
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

impl<T> Index<Id<T>> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id<T>) -> &T {
        &self.0[id.index()]
    }
}

impl<T> IndexMut<Id<T>> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        &mut self.0[id.index()]
    }
}

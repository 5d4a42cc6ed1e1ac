//! Things that live outside the heap for as long as a heap object refers to them by number.

/// A list whose places are reused. The collector marks what it reaches, and then sweeps.
#[derive(Clone)]
pub(super) struct SideTable<T> {
    places: Vec<Option<(T, bool)>>,
    /// The places in use, so that a sweep costs nothing for those that once were.
    taken: Vec<u32>,
    vacant: Vec<u32>,
    swept: usize,
}

impl<T> Default for SideTable<T> {
    fn default() -> Self {
        SideTable { places: Vec::new(), taken: Vec::new(), vacant: Vec::new(), swept: 0 }
    }
}

impl<T> SideTable<T> {
    pub fn insert(&mut self, item: T) -> u32 {
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.places.push(None);
            self.places.len() as u32 - 1
        });
        self.places[index as usize] = Some((item, false));
        self.taken.push(index);
        index
    }

    #[inline]
    pub fn swap(&mut self, one: u32, other: u32) {
        self.places.swap(one as usize, other as usize);
    }

    pub fn mark(&mut self, index: u32) {
        self.place(index).1 = true;
    }

    #[inline]
    fn place(&mut self, index: u32) -> &mut (T, bool) {
        self.places[index as usize].as_mut().expect("the heap refers only to what is there")
    }

    pub fn start_sweep(&mut self) {
        self.swept = 0;
    }

    /// Looks at the next place, if there is one. What was marked is tidied, which gives the bytes that this freed;
    /// anything else is taken out.
    pub fn sweep(&mut self, tidy: impl FnOnce(&mut T) -> usize) -> Option<Result<usize, T>> {
        let mut freed = 0;
        let taken = self.sweep_place(|(item, marked)| {
            freed = if *marked { tidy(item) } else { 0 };
            std::mem::take(marked)
        })?;
        Some(taken.map_or(Ok(freed), |(_, item)| Err(item)))
    }

    /// Looks at the next place, if there is one, and takes out what is not to be kept, with its number.
    pub fn sweep_by(&mut self, keeps: impl FnOnce(&mut T) -> bool) -> Option<Option<(u32, T)>> {
        self.sweep_place(|(item, _)| keeps(item))
    }

    fn sweep_place(&mut self, keeps: impl FnOnce(&mut (T, bool)) -> bool) -> Option<Option<(u32, T)>> {
        let index = *self.taken.get(self.swept)?;
        let Some((item, _)) = self.places[index as usize].take_if(|place| !keeps(place)) else {
            self.swept += 1;
            return Some(None);
        };
        self.vacant.push(self.taken.swap_remove(self.swept));
        Some(Some((index, item)))
    }

    #[inline]
    pub fn get(&self, index: u32) -> Option<&T> {
        self.places.get(index as usize)?.as_ref().map(|(item, _)| item)
    }
}

impl<T> std::ops::Index<u32> for SideTable<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: u32) -> &T {
        &self.places[index as usize].as_ref().expect("the heap refers only to what is there").0
    }
}

impl<T> std::ops::IndexMut<u32> for SideTable<T> {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.place(index).0
    }
}

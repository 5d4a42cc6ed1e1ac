//! Growing large buffers with no step that takes long.

/// The first touch of memory is slow, so spaces grow by no more than this at a time.
pub(super) const GROWTH_STEP: usize = 1 << 17;

/// Copying this many bytes to new memory takes about half a millisecond, and a list may have twice as many by then.
const SLOW_TO_MOVE: usize = 1 << 20;

/// A list with a low limit, such as a plugin's heap, has few addresses to take and short turns, so it starts sooner.
const LEAST_AHEAD: usize = 1 << 18;

/// An allocator may copy a list in order to grow it, which cannot pause. So one that is about to be large, with `len`
/// items, takes the addresses for the `most` that it can come to. They cost no memory until they are used.
pub fn reserve_ahead<T>(list: &mut Vec<T>, len: usize, most: usize) {
    let large = (most / 32).clamp(LEAST_AHEAD / size_of::<T>(), SLOW_TO_MOVE / size_of::<T>());
    if len > list.capacity() && (large..most).contains(&len) {
        // If the system refuses, the list grows as any other does.
        _ = list.try_reserve_exact(most - list.len());
    }
}

/// Gives a space `len` bytes, and returns whether the host had them.
pub(super) fn extend(space: &mut Vec<u8>, len: usize, most: usize) -> bool {
    reserve_ahead(space, len, most);
    let granted = space.try_reserve(len - space.len()).is_ok();
    if granted {
        space.resize(len, 0);
    }
    granted
}

/// Grows a space by one step, and returns whether it now has `len` bytes.
pub(super) fn extend_towards(space: &mut Vec<u8>, len: usize, most: usize) -> Option<bool> {
    let step = len.min(space.len() + GROWTH_STEP);
    (step <= space.len() || extend(space, step, most)).then_some(space.len() >= len)
}

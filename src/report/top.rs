//! The best few of a stream.

/// The items with the highest keys so far, the highest first.
pub struct Top<T> {
    capacity: usize,
    entries: Vec<(f32, Option<Moment>, T)>,
}

/// A video, and a short stretch of it.
pub type Moment = (usize, i64);

impl<T> Top<T> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, entries: Vec::new() }
    }

    /// Makes the item only if it is kept. Of those from one moment, only the best is.
    pub fn offer(&mut self, key: f32, moment: Option<Moment>, item: impl FnOnce() -> T) {
        let at = self.entries.partition_point(|entry| entry.0 >= key);
        let rival = moment.and_then(|_| self.entries.iter().position(|entry| entry.1 == moment));
        if at < self.capacity && rival.is_none_or(|rival| rival >= at) {
            rival.map(|rival| self.entries.remove(rival));
            self.entries.insert(at, (key, moment, item()));
            self.entries.truncate(self.capacity);
        }
    }

    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|entry| &entry.2)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_highest_are_kept_with_one_for_each_moment() {
        let mut top = super::Top::new(3);
        for (key, moment) in [(1, 0), (5, 1), (7, 1), (6, 1), (3, 2), (0, 3), (2, 4)] {
            top.offer(key as f32, Some((0, moment)), || key);
        }
        assert_eq!(top.items().copied().collect::<Vec<_>>(), [7, 3, 2]);
    }
}

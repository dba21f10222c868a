//! Reads a stream of frames on many threads, and hands them over in order.

use std::sync::{Mutex, mpsc};
use std::thread;

/// Has `threads` threads `read` the items, while `consume` works through the results in order.
///
/// A thread takes an item only when it is free, so few full-size frames exist at once. Reading stays
/// at most `threads + ahead` items in front of `consume`, and stops when that returns.
pub(crate) fn read_ahead<I: Send, T: Send, R>(
    items: impl Iterator<Item = I> + Send,
    read: impl Fn(I) -> T + Sync,
    [threads, ahead]: [usize; 2],
    consume: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    // Each item gets a channel for its result, and those channels queue in the items' order.
    let (queue, promised) = mpsc::sync_channel(threads + ahead);
    let source = Mutex::new(Some((items, queue)));
    let take = || {
        // The queue is put back only after an item, so it closes however the items end.
        let mut source = source.lock().ok()?;
        let (mut items, queue) = source.take()?;
        let (item, (result, promise)) = (items.next()?, mpsc::sync_channel(1));
        queue.send(promise).ok()?;
        *source = Some((items, queue));
        Some((item, result))
    };
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((item, result)) = take() {
                    result.send(read(item)).ok();
                }
            });
        }
        // A result is missing only if its thread panicked, which the scope then passes on.
        consume(&mut promised.into_iter().map_while(|promise| promise.recv().ok()))
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    /// No read returns until 32 are under way, so with fewer decoders this would never end.
    #[test]
    fn thirty_two_decoders_work_at_once_and_keep_the_order() {
        let together = Barrier::new(32);
        let slow = |item| (together.wait(), item).1;
        let read = read_ahead(0..320, slow, [32, 1], |frames| frames.collect::<Vec<_>>());
        assert_eq!(read, Vec::from_iter(0..320));
    }

    #[test]
    fn reading_stays_a_bounded_way_ahead_and_ends_with_its_consumer() {
        let reads = AtomicUsize::new(0);
        let count = |_| reads.fetch_add(1, Ordering::Relaxed);
        assert_eq!(read_ahead(0.., count, [4, 6], |frames| frames.take(100).count()), 100);
        assert!((100..=110).contains(&reads.into_inner()));
    }

    #[test]
    #[should_panic]
    fn a_reader_that_panics_does_not_end_the_stream_in_silence() {
        read_ahead(0..100, |item| assert_ne!(item, 7), [3, 2], |frames| frames.count());
    }
}

//! A signal that ends a monitor's threads, which they can wait on.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

/// Nothing is ever sent: dropping the sender wakes every receiver.
#[derive(Clone)]
pub struct Stop {
    sender: Arc<Mutex<Option<Sender<()>>>>,
    pub stopped: Receiver<()>,
}

impl Default for Stop {
    fn default() -> Self {
        let (sender, stopped) = bounded(0);
        Self { sender: Arc::new(Some(sender).into()), stopped }
    }
}

impl Stop {
    pub fn stop(&self) {
        self.sender.lock().expect("no holder panics").take();
    }

    /// Sleeps, and returns whether the signal came meanwhile or before.
    pub fn comes_within(&self, time: Duration) -> bool {
        self.stopped.recv_timeout(time) == Err(RecvTimeoutError::Disconnected)
    }
}

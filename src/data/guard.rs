//! What every decoder runs under: a limit on the picture's size, and a net for its panics.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use crate::Error;

/// The most pixels in a frame. A larger one is refused from its header.
pub const MAX_PIXELS: u64 = 120_000_000;

/// Why a frame cannot be decoded, without the frame's name.
pub(super) type Cause = Box<dyn std::error::Error + Send + Sync>;

pub(super) fn unreadable(path: &Path) -> impl Fn(Cause) -> Error {
    |cause| Error::unreadable(crate::text::shown(&*path), cause)
}

pub(super) fn require_few_pixels(width: u32, height: u32) -> Result<(), Cause> {
    let pixels = u64::from(width) * u64::from(height);
    if pixels <= MAX_PIXELS {
        // A decoder's own planes and a copy in another colour type come on top of the picture.
        return crate::memory::require(8 * pixels, "it").map_err(|error| error.first_line().into());
    }
    let limit = MAX_PIXELS / 1_000_000;
    Err(format!("at {width}x{height} it is over the limit of {limit} megapixels").into())
}

thread_local! {
    static DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a decoder, and turns its panic into an error for that one file.
///
/// The first call wraps the panic hook, so that such a panic prints nothing. Others print as before.
pub(super) fn guarded<T>(decode: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
    static WRAP_HOOK: Once = Once::new();
    WRAP_HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !DECODING.get() {
                usual(info);
            }
        }));
    });
    let before = DECODING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(before);
    outcome.unwrap_or_else(|_| Err("its decoder failed on it, so it may be damaged".into()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_decoders_panic_is_an_error() {
        let error = super::guarded::<()>(|| panic!("out of range")).unwrap_err();
        assert!(error.to_string().contains("its decoder failed"));
    }
}

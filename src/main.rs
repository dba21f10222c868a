//! The `oddroad` command.

mod cli;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    silence_wayland();
    cli::main()
}

/// Mesa's Vulkan layer looks for a Wayland display, and libwayland prints an error unless one of two
/// variables is a full path. Given a display that is no socket, it fails without a word.
///
/// `XDG_RUNTIME_DIR` is left alone, since some drivers keep files there.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn silence_wayland() {
    let is_path =
        |name| std::env::var_os(name).is_some_and(|it| std::path::Path::new(&it).has_root());
    if !is_path("XDG_RUNTIME_DIR") && !is_path("WAYLAND_DISPLAY") {
        // SAFETY: no other thread has started, so none can be reading the environment.
        unsafe { std::env::set_var("WAYLAND_DISPLAY", "/dev/null") };
    }
}

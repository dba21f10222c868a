//! The `oddroad` command.

mod cli;

fn main() -> std::process::ExitCode {
    // Mesa's device-select layer looks for a Wayland display, and libwayland prints an error if this
    // is unset. Under a path that is no folder, it finds none and says nothing.
    #[cfg(target_os = "linux")]
    if !std::env::var_os("XDG_RUNTIME_DIR").is_some_and(|it| std::path::Path::new(&it).has_root()) {
        // SAFETY: no other thread has started, so none can be reading the environment.
        #[expect(unsafe_code)]
        unsafe {
            std::env::set_var("XDG_RUNTIME_DIR", "/dev/null");
        }
    }
    cli::main()
}

//! Makes names safe to print: no password, and no character that a terminal would obey.

use std::net::SocketAddr;
use std::path::Path;

/// A file's name or a stream's address as a message shows it.
pub fn shown(name: impl AsRef<Path>) -> String {
    let (path, name) = (name.as_ref(), name.as_ref().to_string_lossy());
    let has_password = |user: &str| user.contains(':') && !user.contains('\\');
    match (name.split_once("://"), name.rsplit_once('@')) {
        (Some((scheme, rest)), _) => escaped(&format!("{scheme}://{}", host_and_port(rest))),
        // An address whose scheme was mistyped.
        (_, Some((user, rest))) if has_password(user) && !path.exists() => {
            escaped(&format!("...@{}", host_and_port(rest)))
        }
        _ => escaped(&name),
    }
}

/// One line of text, with each address in it cut down to its scheme, host and port, and with control
/// characters escaped.
pub fn printable(line: &str) -> String {
    let word = |word: &str| {
        let name = word.trim_end_matches([':', ',', ';', '\'', '"', ')']);
        shown(name) + &word[name.len()..]
    };
    line.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// A message of several lines, with any other control characters escaped. Addresses stay whole.
pub fn escaped_lines(message: &str) -> String {
    message.split('\n').map(escaped).collect::<Vec<_>>().join("\n")
}

/// The host and port from what follows `://`. Cameras take passwords in the path and query too.
fn host_and_port(address: &str) -> &str {
    let (authority, rest) =
        address.split_at(address.find(['/', '?', '#']).unwrap_or(address.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    let host = host.split(['&', ';', '|', ' ']).next().unwrap_or_default();
    // In `user:pa/ss@host`, what looks like a host and a port is the start of the password.
    let may_be_password = rest.contains('@') && authority.contains(':');
    if may_be_password && host.parse::<SocketAddr>().is_err() { "..." } else { host }
}

fn escaped(text: &str) -> String {
    let reorders_text = |it| matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() || reorders_text(character) {
            true => plain.extend(character.escape_default()),
            false => plain.push(character),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_keeps_only_its_scheme_host_and_port() {
        for (address, expected) in [
            ("rtsp://me:secret@cam:554/front?token=secret", "rtsp://cam:554"),
            ("rtsp://10.0.0.2:554/user=me&password=se@cret/1", "rtsp://10.0.0.2:554"),
            ("rtsp://me:se@cret@[::1]:554", "rtsp://[::1]:554"),
            ("rtsp://me:12/secret@cam/front", "rtsp://..."),
            ("srt://cam:9000?passphrase=a secret", "srt://cam:9000"),
            ("http:/me:secret@cam:80/secret", "...@cam:80"),
            ("cache:http://cam#secret", "cache:http://cam"),
        ] {
            assert_eq!(shown(address), expected);
        }
        let line = "Connection to 'tcp://cam:1?key=secret' failed";
        assert_eq!(printable(line), "Connection to 'tcp://cam:1' failed");
    }

    #[test]
    fn a_name_cannot_steer_a_terminal_or_add_a_line() {
        assert_eq!(shown("a\x1b[2J\n\u{202e}é\\b"), r"a\u{1b}[2J\n\u{202e}é\b");
    }
}

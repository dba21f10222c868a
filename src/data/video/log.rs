//! Follows ffmpeg's log, which says when each frame is shown and whether it is whole.

use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::Sender;

/// What the log says of one frame.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub number: u64,
    pub seconds: Option<f64>,
    /// Why its pixels cannot be trusted.
    pub damage: Option<String>,
}

/// Sends an entry for each `every`th frame, and returns the first error in the log.
///
/// A decoder fills in what it cannot read and goes on, and later frames are drawn from that one.
/// So a frame counts as damaged from an error up to the next key frame.
pub fn follow(log: impl Read, every: u64, entries: Sender<Entry>) -> Option<String> {
    let (mut first_error, mut damage, mut corrupt, mut number) = (None, None, false, 0);
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let Some((source, level, text)) = parts(&line) else { continue };
        if source.contains("showinfo") && text.starts_with("n:") {
            if field(text, "iskey:") == Some(1) && !corrupt {
                damage = None;
            }
            // The filters' own count starts again when the frames change size.
            if field(text, "n:").is_some_and(|count| (count as u64).is_multiple_of(every)) {
                let seconds = field(text, " pts:").map(|micros| micros as f64 / 1e6);
                entries.send(Entry { number, seconds, damage: damage.clone() }).ok();
            }
            (corrupt, number) = (false, number + 1);
        } else if level == "warning" && text.contains("corrupt decoded frame") {
            corrupt = true;
            damage.get_or_insert_with(|| "the decoder had to fill in part of a frame".into());
        } else if ["error", "fatal"].contains(&level) && !source.contains("image2pipe") {
            first_error.get_or_insert_with(|| text.to_owned());
            damage.get_or_insert_with(|| text.to_owned());
        }
    }
    first_error
}

/// Divides a line of the form `[source] [level] text`, which may have any number of sources.
fn parts(line: &str) -> Option<(&str, &str, &str)> {
    let mut rest = line;
    loop {
        let (tag, text) = rest.strip_prefix('[')?.split_once("] ")?;
        if ["info", "warning", "error", "fatal"].contains(&tag) {
            return Some((&line[..line.len() - rest.len()], tag, text.trim()));
        }
        rest = text;
    }
}

fn field(text: &str, name: &str) -> Option<i64> {
    text.split_once(name)?.1.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_lasts_from_an_error_to_the_next_whole_key_frame() {
        let frame = |n: u64, key: u8| {
            format!(
                "[Parsed_showinfo_1 @ 0x1] [info] n: {n} pts:{n}00000 pts_time:0.1 iskey:{key} type:P\n"
            )
        };
        let log = [
            "[info]   title: [error] is only a title\n".into(),
            frame(0, 1),
            "[h264 @ 0x2] [error] bad slice\n".into(),
            frame(1, 0),
            "[vist#0:0 @ 0x3] [dec:h264 @ 0x4] [warning] corrupt decoded frame\n".into(),
            frame(2, 1),
            frame(3, 1),
        ];
        let (sender, entries) = std::sync::mpsc::channel();
        assert_eq!(follow(log.concat().as_bytes(), 1, sender).as_deref(), Some("bad slice"));
        let entries: Vec<_> =
            entries.iter().map(|it| (it.seconds.unwrap(), it.damage.is_some())).collect();
        assert_eq!(entries, [(0.0, false), (0.1, true), (0.2, true), (0.3, false)]);
    }
}

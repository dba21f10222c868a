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

/// How many frames a decoder's threads and its reordering may be ahead of the one that is shown.
const LOOKAHEAD: u64 = 20;

/// Sends an entry for each `every`th frame, and returns the first error in the log.
///
/// A decoder fills in what it cannot read and goes on, and later frames are drawn from that one.
/// So frames count as damaged from an error up to the first key frame that it cannot have been in.
/// A `live` source is joined midway, so errors before its first frame harm none.
pub fn follow(log: impl Read, every: u64, live: bool, entries: Sender<Entry>) -> Option<String> {
    let (mut first_error, mut damage, mut suspect_until) = (None, None, 0);
    let (mut number, mut only_keys) = (0, true);
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let Some((source, level, text)) = parts(&line) else { continue };
        if source.contains("showinfo") && text.starts_with("n:") {
            let key = field(text, "iskey:") == Some(1);
            only_keys &= key;
            damage = damage.filter(|_| !key || number < suspect_until);
            // The filters' own count starts again when the frames change size.
            if field(text, "n:").is_some_and(|count| (count as u64).is_multiple_of(every)) {
                let seconds = field(text, " pts:").map(|micros| micros as f64 / 1e6);
                entries.send(Entry { number, seconds, damage: damage.clone() }).ok();
            }
            number += 1;
        } else if let Some(error) = trouble(source, level, text) {
            first_error.get_or_insert_with(|| error.to_owned());
            if number > 0 || !live {
                damage.get_or_insert_with(|| error.to_owned());
                suspect_until = number + if only_keys { 1 } else { LOOKAHEAD };
            }
        }
    }
    first_error
}

fn trouble<'a>(source: &str, level: &str, text: &'a str) -> Option<&'a str> {
    match level {
        "warning" => ["corrupt decoded frame", "corrupt input packet"]
            .into_iter()
            .find(|it| text.contains(it)),
        // The first is about our own output's times, and many webcams cause the second in every frame.
        _ if source.contains("image2pipe") || text.contains("APP fields") => None,
        _ => (level != "info").then_some(text),
    }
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

    /// For a `K`ey frame, a `P`redicted one and an `e`rror, which frames are damaged.
    fn damaged(events: &str, live: bool) -> String {
        let line = |event| match event {
            'e' => "[vist#0:0 @ 0x3] [dec:h264 @ 0x4] [error] bad slice\n".into(),
            _ => format!(
                "[Parsed_showinfo_1 @ 0x1] [info] n: 0 pts:5 iskey:{}\n",
                u8::from(event == 'K')
            ),
        };
        let log = String::from_iter(events.chars().map(line)) + "[info]   title: [error] a title\n";
        let (sender, entries) = std::sync::mpsc::channel();
        assert_eq!(follow(log.as_bytes(), 1, live, sender).is_some(), events.contains('e'));
        entries.iter().map(|entry| if entry.damage.is_some() { 'x' } else { '.' }).collect()
    }

    #[test]
    fn damage_lasts_from_an_error_to_a_key_frame_that_cannot_hold_it() {
        assert_eq!(damaged("KPK", false), "...");
        assert_eq!(damaged("KeKK", false), ".x.");
        assert_eq!([damaged("eKPK", false), damaged("eKPK", true)], ["xx.", "..."]);
        let long = "P".repeat(18);
        assert_eq!(damaged(&format!("KPePK{long}KP"), false), format!("..{}..", "x".repeat(20)));
    }
}

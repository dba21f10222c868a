//! Decides which frames of a video can be trusted.
//!
//! A decoder fills in what it cannot read, and draws later frames from that one. So damage lasts from
//! an error to the next key frame or, in a stream that refreshes itself gradually, until it expires.

use std::collections::VecDeque;

use super::log::{Event, Frame};

/// How many frames a decoder that reorders them may hold back.
const REORDERING: u64 = 3;
/// A corrupt packet this near before a key frame is where two segments were joined, unless the
/// decoder complains too.
const JOIN_FRAMES: usize = 5;

const LOST_PACKETS: &str = "packets are missing";

/// The verdict on one frame.
#[derive(Debug, PartialEq)]
pub struct Verdict {
    /// `None` for a frame before the stream's first whole one.
    pub number: Option<u64>,
    /// The frame's number among those that the decoder gave, unless it was lost altogether.
    pub decoded: Option<u64>,
    pub seconds: Option<f64>,
    pub damage: Option<String>,
}

/// Takes the longest run from one key frame to the next so far, and gives the frames that damage lasts.
pub type Expiry = Box<dyn FnMut(Option<u64>) -> u64 + Send>;

/// Turns the log's events into verdicts, in the frames' order.
pub struct Judge {
    pub verdicts: VecDeque<Verdict>,
    /// Whether the stream began with packets that gave no frame.
    pub lost_its_start: bool,
    /// The frames that the decoder has given.
    pub decoded: u64,
    /// Whether any of them was a B-frame.
    pub reorders: bool,
    decoder: String,
    expiry: Expiry,
    number: u64,
    damage: Option<Damage>,
    /// The times of packets that the container doubts, and whether each is itself intact.
    suspects: VecDeque<(Option<i64>, bool)>,
    /// The frames since such a packet, which wait to see whether a key frame follows.
    held: Vec<Verdict>,
    /// Whether the decoder has marked its next frame as corrupt.
    is_marked: bool,
    only_keys: bool,
    last_key: Option<u64>,
    key_interval: Option<u64>,
}

struct Damage {
    cause: String,
    /// The frame that was next at the latest error.
    latest: u64,
    /// The first frame that cannot have been the damaged one.
    safe_from: u64,
    /// Whether the latest error lost a whole picture.
    is_loss: bool,
}

impl Judge {
    pub fn new(decoder: &str, expiry: Expiry) -> Self {
        Self {
            verdicts: VecDeque::new(),
            lost_its_start: false,
            decoded: 0,
            decoder: decoder.into(),
            expiry,
            number: 0,
            damage: None,
            suspects: VecDeque::new(),
            held: Vec::new(),
            is_marked: false,
            only_keys: true,
            reorders: false,
            last_key: None,
            key_interval: None,
        }
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Frame(frame) => self.frame(frame),
            // The next frame is whole, and keeps the number that it has in the file.
            Event::Loss(cause) if self.has_only_keys() && self.decoder != "h264" => {
                let damage = Some(self.damage.take().map_or(cause, |damage| damage.cause));
                self.release(damage.as_deref());
                self.verdicts.push_back(Verdict {
                    number: Some(self.number),
                    decoded: None,
                    seconds: None,
                    damage,
                });
                self.number += 1;
            }
            Event::Loss(cause) => self.error(cause, self.delay(), true),
            Event::Damage(cause) => self.error(cause, self.delay(), false),
            Event::CorruptFrame => {
                self.is_marked = true;
                self.error("the decoder calls it corrupt".into(), 1, false);
            }
            Event::CorruptPacket(time) => self.suspects.push_back((time, false)),
            Event::Gap(time) => self.suspects.push_back((time, true)),
            Event::Header(_) | Event::LateStart | Event::ContainerError(_) | Event::Error(_) => {}
        }
    }

    /// Ends the stream. Returns an error that came after its last frame.
    pub fn finish(&mut self) -> Option<String> {
        self.release(Some(LOST_PACKETS));
        self.damage.take().filter(|it| it.latest == self.number).map(|damage| damage.cause)
    }

    fn error(&mut self, cause: String, delay: u64, is_loss: bool) {
        let cause = self.damage.take().map_or(cause, |damage| damage.cause);
        self.release(Some(&cause));
        self.damage =
            Some(Damage { cause, latest: self.number, safe_from: self.number + delay, is_loss });
    }

    fn frame(&mut self, frame: Frame) {
        let (number, is_fresh) = (self.number, frame.is_key && !frame.is_predicted);
        // H.264's decoder marks each frame until the picture is whole, where others just draw on grey.
        if std::mem::take(&mut self.is_marked) && number == 0 && !is_fresh && self.decoder == "h264"
        {
            let decoded = Some(self.decoded);
            self.verdicts.push_back(Verdict { number: None, decoded, seconds: None, damage: None });
            (self.lost_its_start, self.damage, self.decoded) = (true, None, self.decoded + 1);
            return;
        }
        let starts_whole =
            |it: &mut Damage| if is_fresh { it.is_loss } else { self.decoder == "h264" };
        self.lost_its_start |= number == 0 && self.damage.take_if(starts_whole).is_some();
        self.damage.take_if(|it| {
            (is_fresh && number >= it.safe_from)
                || number >= it.latest + (self.expiry)(self.key_interval)
        });

        let has_come =
            |time: Option<i64>| time.zip(frame.time).is_none_or(|(from, now)| now >= from);
        let mut is_suspect = false;
        while let Some(&(_, is_intact)) = self.suspects.front().filter(|it| has_come(it.0)) {
            is_suspect |= !(is_intact && is_fresh);
            self.suspects.pop_front();
        }
        if is_fresh && !is_suspect {
            self.release(None);
        }
        is_suspect |= !self.held.is_empty();
        if is_suspect && (self.damage.is_some() || self.held.len() == JOIN_FRAMES) {
            self.error(LOST_PACKETS.into(), 1, false);
        }
        let damage = self.damage.as_ref().map(|damage| damage.cause.clone());
        let verdict = Verdict {
            number: Some(number),
            decoded: Some(self.decoded),
            seconds: frame.seconds,
            damage,
        };
        match is_suspect && verdict.damage.is_none() {
            true => self.held.push(verdict),
            false => self.verdicts.push_back(verdict),
        }

        if frame.is_key {
            self.key_interval =
                self.key_interval.max(self.last_key.replace(number).map(|it| number - it));
        }
        (self.only_keys, self.reorders) =
            (self.only_keys && is_fresh, self.reorders || frame.is_reordered);
        (self.number, self.decoded) = (number + 1, self.decoded + 1);
    }

    /// Gives the frames that were held their verdict.
    fn release(&mut self, damage: Option<&str>) {
        let judged = |verdict| Verdict { damage: damage.map(String::from), ..verdict };
        self.verdicts.extend(self.held.drain(..).map(judged));
    }

    fn has_only_keys(&self) -> bool {
        self.only_keys && (self.number > 1 || self.decoder == "mjpeg")
    }

    /// Among how many of the next frames an error lies.
    fn delay(&self) -> u64 {
        let may_reorder = self.reorders || self.number <= REORDERING;
        if may_reorder && !self.has_only_keys() { REORDERING } else { 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes `K`ey, `P` and `B` frames, `d`amage, a `l`oss, a corrupt-`f`rame flag, a `c`orrupt
    /// packet and a `g`ap. Gives `x` for each damaged frame. Damage expires after eight frames.
    fn judged(decoder: &str, events: &str) -> String {
        let mut judge = Judge::new(decoder, Box::new(|_| 8));
        for event in events.chars() {
            judge.take(match event {
                'd' => Event::Damage("bad slice".into()),
                'l' => Event::Loss("bad packet".into()),
                'f' => Event::CorruptFrame,
                'c' => Event::CorruptPacket(None),
                'g' => Event::Gap(None),
                _ => Event::Frame(Frame {
                    is_key: event == 'K',
                    is_predicted: event != 'K',
                    is_reordered: event == 'B',
                    ..Frame::default()
                }),
            });
        }
        judge.finish();
        judge.verdicts.retain(|verdict| verdict.number.is_some());
        assert!((0..).zip(&judge.verdicts).all(|(number, verdict)| verdict.number == Some(number)));
        judge.verdicts.iter().map(|it| if it.damage.is_some() { 'x' } else { '.' }).collect()
    }

    #[test]
    fn damage_lasts_to_a_key_frame_that_cannot_hold_it_or_until_it_expires() {
        assert_eq!(judged("mjpeg", "KdKKdlKK"), ".x.x..");
        assert_eq!(judged("h264", "KPPPdPKP"), "....x..");
        assert_eq!(judged("h264", "KBPPdPKPPKP"), "....xxxx..");
        assert_eq!(judged("h264", "KBPPdfPKP"), "....x..");
        assert_eq!(judged("hevc", "KPdPPPPPPPPPP"), "..xxxxxxxx..");
    }

    #[test]
    fn a_late_start_harms_only_frames_that_are_drawn_on_nothing() {
        assert_eq!(judged("h264", "llKPP"), "...");
        assert_eq!(judged("h264", "ldfPfPPPP"), "...");
        assert_eq!(judged("h264", "dfKPPK"), "xxx.");
        assert_eq!(judged("hevc", "lPPPKP"), "xxx..");
    }

    #[test]
    fn a_corrupt_packet_is_damage_unless_a_key_frame_follows_at_once() {
        assert_eq!(judged("h264", "KPcPPKP"), "......");
        assert_eq!(judged("h264", "KPPPcPdPKP"), "....xx..");
        assert_eq!(judged("hevc", "KcPPPPPPK"), ".xxxxxx.");
        assert_eq!(judged("hevc", "KPcP"), "..x");
        assert_eq!(judged("hevc", "KPgKPPPPPPP"), "..........");
    }
}

//! MCAP bags, as ROS 2, converted ROS 1 and Foxglove write them.

mod message;
mod picture;
mod records;
mod topics;
mod video;

use std::collections::HashMap;
use std::num::NonZeroU64;

use mcap::records::Record;
use message::{Message, MessageType};
use records::Records;
pub(super) use topics::{Topics, topics};

use super::guard::Cause;
use super::shot::Shots;
use super::{Place, Shot};

/// What a topic's next message turns out to be.
enum Item {
    Image {
        number: u64,
        seconds: f64,
        message: Result<Message, Cause>,
        is_raw: bool,
    },
    /// A part of the bag that cannot be read.
    Damage(Cause),
}

/// One in `every` frames of the topic that is the camera of `place`, in the bag's order.
pub(super) fn shots(place: Place, channels: HashMap<u16, MessageType>, every: NonZeroU64) -> Shots {
    let mut records = match Records::open(&place.path) {
        Ok(records) => records,
        Err(cause) => return Box::new([Shot::damaged(place, cause)].into_iter()),
    };
    let mut numbers = 0..;
    let items = std::iter::from_fn(move || {
        let item = records.find_map(|record| {
            let Record::Message { header, data } = record else { return None };
            let kind = channels.get(&header.channel_id)?;
            let message = kind.parse(&data);
            let stamp = message.as_ref().ok().and_then(Message::seconds);
            let seconds = stamp.unwrap_or(header.log_time as f64 / 1e9);
            Some(Item::Image { number: numbers.next()?, seconds, message, is_raw: kind.is_raw() })
        });
        Some(item?.unwrap_or_else(Item::Damage))
    });
    let mut items = items.peekable();
    if let Some(Item::Image { message: Ok(first), is_raw: false, .. }) = items.peek()
        && let Some(codec) = video::codec(&first.encoding)
    {
        return video::shots(place, codec, items, every);
    }
    Box::new(items.filter_map(move |item| match item {
        Item::Image { number, .. } if number % every != 0 => None,
        Item::Image { number, seconds, message, is_raw } => {
            let place = Place { frame: Some(number), ..place.clone() };
            Some(match message {
                Ok(message) => Shot::new(place, Some(seconds), picture::content(message, is_raw)),
                Err(cause) => Shot::damaged(place, cause),
            })
        }
        Item::Damage(cause) => Some(Shot::damaged(place.clone(), cause)),
    }))
}

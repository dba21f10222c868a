//! The cameras in a bag.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use mcap::records::Record;

use super::message::MessageType;
use super::records::Records;
use crate::data::guard::Cause;

/// For each topic with images, the type of each of its channels, by the channel's number.
pub type Topics = BTreeMap<String, HashMap<u16, MessageType>>;

/// The topics that have images, from the bag's summary or else from reading all of it.
pub fn topics(path: &Path) -> Result<Topics, Cause> {
    let summary = Records::summary(path).map(|it| survey(it).0).filter(|it| !it.is_empty());
    match summary.map_or_else(|| Records::open(path).map(survey), |it| Ok((it, None)))? {
        (topics, _) if !topics.is_empty() => Ok(topics),
        (_, Some(damage)) => Err(damage),
        _ => Err("the bag has no images from ROS or Foxglove".into()),
    }
}

/// Also returns the first damage.
fn survey(mut records: Records) -> (Topics, Option<Cause>) {
    let (mut schemas, mut channels, mut counts) = (HashMap::new(), HashMap::new(), BTreeMap::new());
    let mut note = |record: Record| {
        match record {
            Record::Schema { header, .. } => _ = schemas.insert(header.id, header.name),
            Record::Channel(channel) => _ = channels.insert(channel.id, channel),
            Record::Message { header, .. } => *counts.entry(header.channel_id).or_default() += 1,
            Record::Statistics(statistics) => counts = statistics.channel_message_counts,
            _ => {}
        }
        None::<()>
    };
    let errors = std::iter::from_fn(|| records.find_map(&mut note)?.err());
    let damage = errors.reduce(|first, _| first);

    let mut topics = Topics::new();
    for (id, channel) in channels {
        let is_used = counts.is_empty() || counts.get(&id) > Some(&0);
        let schema = schemas.get(&channel.schema_id).filter(|_| is_used);
        if let Some(kind) = schema.and_then(|it| MessageType::of(it, &channel.message_encoding)) {
            topics.entry(channel.topic).or_default().insert(id, kind);
        }
    }
    (topics, damage)
}

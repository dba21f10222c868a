//! The image messages of ROS and Foxglove, in CDR, ROS 1's encoding, Protobuf or JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer};

use crate::data::Size;
use crate::data::guard::Cause;

/// What a channel's messages hold, and how they are written.
#[derive(Clone, Debug)]
pub struct MessageType {
    schema: Schema,
    encoding: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Schema {
    RosImage,
    RosCompressedImage,
    RawImage,
    CompressedImage,
    CompressedVideo,
}

/// One image message. The tags and the names are those of Foxglove's `RawImage`.
#[derive(Clone, PartialEq, prost::Message, Deserialize)]
#[serde(default)]
pub struct Message {
    #[prost(message, tag = "1")]
    timestamp: Option<Stamp>,
    /// Zero for a compressed image, like the height and the step.
    #[prost(fixed32, tag = "2")]
    width: u32,
    #[prost(fixed32, tag = "3")]
    height: u32,
    /// The layout of raw pixels, or the format of compressed ones.
    #[prost(string, tag = "4")]
    #[serde(alias = "format")]
    pub encoding: String,
    /// The bytes from one row to the next.
    #[prost(fixed32, tag = "5")]
    pub step: u32,
    #[prost(bytes = "vec", tag = "6")]
    #[serde(deserialize_with = "from_base64")]
    pub data: Vec<u8>,
    /// Only ROS has this field, so its tag is arbitrary.
    #[prost(bool, tag = "1000")]
    pub is_bigendian: bool,
}

#[derive(Clone, Copy, PartialEq, prost::Message, Deserialize)]
#[serde(default)]
struct Stamp {
    #[prost(int64, tag = "1")]
    sec: i64,
    #[prost(uint32, tag = "2")]
    nsec: u32,
}

/// Foxglove's `CompressedImage` and `CompressedVideo`, which differ in the order of their fields.
#[derive(Clone, PartialEq, prost::Message)]
struct Compressed {
    #[prost(message, tag = "1")]
    timestamp: Option<Stamp>,
    #[prost(bytes = "vec", tag = "2")]
    image_data: Vec<u8>,
    #[prost(bytes = "vec", tag = "3")]
    image_format_or_video_data: Vec<u8>,
    #[prost(string, tag = "4")]
    video_format: String,
}

impl MessageType {
    /// `None` unless the schema is one of images.
    pub fn of(schema: &str, encoding: &str) -> Option<Self> {
        let mut parts = schema.split(['/', '.', ':']);
        let schema = match (parts.next()?, parts.next_back()?) {
            ("sensor_msgs", "Image") => Schema::RosImage,
            ("sensor_msgs", "CompressedImage") => Schema::RosCompressedImage,
            ("foxglove" | "foxglove_msgs", "RawImage") => Schema::RawImage,
            ("foxglove" | "foxglove_msgs", "CompressedImage") => Schema::CompressedImage,
            ("foxglove" | "foxglove_msgs", "CompressedVideo") => Schema::CompressedVideo,
            _ => return None,
        };
        Some(Self { schema, encoding: encoding.into() })
    }

    pub fn is_raw(&self) -> bool {
        matches!(self.schema, Schema::RosImage | Schema::RawImage)
    }

    pub fn parse(&self, bytes: &[u8]) -> Result<Message, Cause> {
        let message = match &*self.encoding {
            "cdr" => Fields::cdr(bytes).and_then(|fields| self.parse_ros(fields)),
            "ros1" => self.parse_ros(Fields { bytes, at: 0, is_cdr: false, is_big_endian: false }),
            "protobuf" => self.parse_protobuf(bytes),
            "json" => serde_json::from_slice(bytes).ok(),
            other => return Err(format!("messages in {other:?} are not supported").into()),
        };
        message.ok_or("the message is cut short or damaged".into())
    }

    fn parse_ros(&self, mut fields: Fields) -> Option<Message> {
        let has_header = matches!(self.schema, Schema::RosImage | Schema::RosCompressedImage);
        if has_header && !fields.is_cdr {
            let _sequence = fields.number()?;
        }
        let timestamp = Some(Stamp { sec: fields.number()?.into(), nsec: fields.number()? });
        let (_frame_id, mut message) =
            (fields.text()?, Message { timestamp, ..Message::default() });
        match self.schema {
            Schema::RosImage => {
                (message.height, message.width) = (fields.number()?, fields.number()?);
                (message.encoding, message.is_bigendian) = (fields.text()?, fields.take(1)? != [0]);
                (message.step, message.data) = (fields.number()?, fields.list()?.into());
            }
            Schema::RawImage => {
                (message.width, message.height) = (fields.number()?, fields.number()?);
                message.encoding = fields.text()?;
                (message.step, message.data) = (fields.number()?, fields.list()?.into());
            }
            Schema::RosCompressedImage => {
                (message.encoding, message.data) = (fields.text()?, fields.list()?.into());
            }
            Schema::CompressedImage | Schema::CompressedVideo => {
                (message.data, message.encoding) = (fields.list()?.into(), fields.text()?);
            }
        }
        Some(message)
    }

    fn parse_protobuf(&self, bytes: &[u8]) -> Option<Message> {
        if self.is_raw() {
            return prost::Message::decode(bytes).ok();
        }
        let fields: Compressed = prost::Message::decode(bytes).ok()?;
        let (data, encoding) = match self.schema {
            Schema::CompressedVideo => (fields.image_format_or_video_data, fields.video_format),
            _ => (fields.image_data, String::from_utf8(fields.image_format_or_video_data).ok()?),
        };
        Some(Message { timestamp: fields.timestamp, encoding, data, ..Message::default() })
    }
}

impl Message {
    pub fn size(&self) -> Size {
        Size::new(self.width, self.height)
    }

    /// The stamp, unless the sender left it at zero.
    pub fn seconds(&self) -> Option<f64> {
        let stamp = self.timestamp.filter(|&it| it != Stamp::default())?;
        Some(stamp.sec as f64 + f64::from(stamp.nsec) / 1e9)
    }
}

fn from_base64<'de, D: Deserializer<'de>>(text: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(text)?).map_err(serde::de::Error::custom)
}

/// The fields of a ROS message. CDR differs from ROS 1 in aligning its numbers.
struct Fields<'a> {
    bytes: &'a [u8],
    at: usize,
    is_cdr: bool,
    is_big_endian: bool,
}

impl<'a> Fields<'a> {
    fn cdr(message: &'a [u8]) -> Option<Self> {
        // The second byte of the header is odd for little-endian numbers.
        let (header, bytes) = message.split_first_chunk::<4>()?;
        Some(Self { bytes, at: 0, is_cdr: true, is_big_endian: header[1] % 2 == 0 })
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.at..)?.get(..count)?;
        self.at += count;
        Some(taken)
    }

    fn number(&mut self) -> Option<u32> {
        self.at = self.at.next_multiple_of(if self.is_cdr { 4 } else { 1 });
        let bytes = *self.take(4)?.first_chunk()?;
        Some(if self.is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
    }

    fn list(&mut self) -> Option<&'a [u8]> {
        self.number().and_then(|length| self.take(length as usize))
    }

    fn text(&mut self) -> Option<String> {
        Some(String::from_utf8_lossy(self.list()?).trim_end_matches('\0').into())
    }
}

//! TIFF, through the `tiff` crate: `image` reads only the first page, and few of its layouts.

use std::io::{Cursor, Read, Seek};

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, Primitive};
use tiff::decoder::{ChunkType, Decoder, DecodingResult, Limits};
use tiff::tags::{ByteOrder, Tag, Type};
use tiff::{ColorType, TiffError, TiffResult, TiffUnsupportedError};

use crate::data::guard::{Cause, guarded, require_few_pixels};

/// Values of the tag `PhotometricInterpretation`.
const BLACK_IS_ZERO: u32 = 1;
const PALETTE: u16 = 3;
const YCBCR: u16 = 6;
/// The value of the tag `Compression` for JPEG.
const JPEG: u16 = 7;

type File = Decoder<Cursor<Vec<u8>>>;

pub fn has_pages(file: impl Read + Seek) -> bool {
    Decoder::new(file).is_ok_and(|mut file| frames(&mut file).take(2).count() > 1)
}

/// The pictures of a file, without its thumbnails and masks.
pub fn pages(bytes: Vec<u8>) -> Result<impl Iterator<Item = Result<DynamicImage, Cause>>, Cause> {
    let mut file = Decoder::new(Cursor::new(bytes)).map_err(in_words)?;
    let mut indices: Vec<_> = frames(&mut file).collect();
    if indices.is_empty() {
        indices.push(0);
    }
    let mut file = file.with_limits(Limits::unlimited());
    Ok(indices.into_iter().map(move |index| guarded(|| page(&mut file, index))))
}

/// The indices of the directories that hold frames. One that cannot be read counts, to be named.
fn frames(file: &mut Decoder<impl Read + Seek>) -> impl Iterator<Item = usize> {
    const THUMBNAIL_OR_MASK: u32 = 0b101;
    let (mut next, mut seen) = (file.ifd_pointer(), std::collections::HashSet::new());
    let kinds = std::iter::from_fn(move || {
        let pointer = next.take().filter(|pointer| seen.insert(pointer.0))?;
        let Ok(directory) = file.read_directory(pointer) else { return Some(0) };
        next = directory.next();
        let kind = file.read_directory_tags(&directory).find_tag_unsigned(Tag::NewSubfileType);
        Some(kind.ok().flatten().unwrap_or(0u32))
    });
    kinds.enumerate().filter_map(|(index, kind)| (kind & THUMBNAIL_OR_MASK == 0).then_some(index))
}

fn page(file: &mut File, index: usize) -> Result<DynamicImage, Cause> {
    file.seek_to_image(index).map_err(in_words)?;
    require_one_picture(file, index)?;
    let (width, height) = file.dimensions()?;
    require_few_pixels(width, height)?;
    let mut tag = |tag| file.find_tag_unsigned::<u16>(tag).ok().flatten();
    let [colours, compression, fill_order, orientation] =
        [Tag::PhotometricInterpretation, Tag::Compression, Tag::FillOrder, Tag::Orientation]
            .map(&mut tag);
    if fill_order == Some(2) && compression != Some(JPEG) {
        reverse_bits(file).map_err(in_words)?;
    }
    if colours == Some(PALETTE) {
        // The crate refuses a palette, but reads the same samples as grey.
        rewrite_tag(file, index, Tag::PhotometricInterpretation, BLACK_IS_ZERO)?;
    }
    if colours == Some(YCBCR) && compression != Some(JPEG) && !has_full_chroma(file) {
        return Err(unsupported("subsampled YCbCr without JPEG compression"));
    }

    let colour = file.colortype().map_err(in_words)?;
    let (bits, layout) = (colour.bit_depth(), Layout::of(file, colour)?);
    if file.get_chunk_type() == ChunkType::Tile {
        // The crate's LZW reader can fail while it skips a tile's padding, so that is read too.
        rewrite_tag(file, index, Tag::ImageWidth, width.next_multiple_of(layout.chunk[0] as u32))?;
    }
    let mut picture = match file.read_chunk(0).map_err(in_words)? {
        DecodingResult::U8(_) if colours == Some(PALETTE) => {
            let (indices, map) = (layout.read::<u8>(file)?, file.get_tag_u16_vec(Tag::ColorMap)?);
            let planes = map.len() / 3;
            let level = |at: usize| map.get(at).map_or(0, |level| (level >> 8) as u8);
            let rgb = |&it: &u8| [0, 1, 2].map(|plane| level(plane * planes + usize::from(it)));
            Layout { colour: ColorType::RGB(8), channels: 3, ..layout }
                .picture::<u8>(indices.iter().flat_map(rgb).collect())
        }
        _ if colours == Some(PALETTE) => Err(unsupported("a palette of over 256 colours")),
        DecodingResult::U8(_) => {
            let mut samples = layout.read::<u8>(file)?;
            let scale = u8::MAX / (u8::MAX >> (8 - bits));
            samples.iter_mut().for_each(|sample| *sample *= scale);
            layout.picture(samples)
        }
        DecodingResult::U16(_) if bits == 16 => layout.picture(layout.read::<u16>(file)?),
        DecodingResult::I16(_) if bits == 16 => layout.picture(counts(layout.read::<i16>(file)?)?),
        DecodingResult::U32(_) if bits == 32 => layout.picture(counts(layout.read::<u32>(file)?)?),
        DecodingResult::I32(_) if bits == 32 => layout.picture(counts(layout.read::<i32>(file)?)?),
        DecodingResult::F32(_) => layout.picture(layout.read::<f32>(file)?),
        _ => Err(unsupported(&format!("this kind of {bits}-bit sample"))),
    }?;
    let orientation = orientation.and_then(|it| Orientation::from_exif(it.try_into().ok()?));
    picture.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Ok(picture)
}

/// Whole numbers of another type, which must fit 16 bits.
fn counts<T: TryInto<u16>>(samples: Vec<T>) -> Result<Vec<u16>, Cause> {
    let counts: Result<_, _> = samples.into_iter().map(T::try_into).collect();
    counts.map_err(|_| unsupported("whole numbers outside 0 to 65,535"))
}

/// How a page's samples lie in its strips or tiles.
#[derive(Clone, Copy)]
struct Layout {
    size: [usize; 2],
    chunk: [usize; 2],
    colour: ColorType,
    /// The channels that are kept, which leaves out alpha.
    channels: usize,
    planar: bool,
}

impl Layout {
    fn of(file: &mut File, colour: ColorType) -> Result<Self, Cause> {
        let channels = match colour {
            ColorType::Gray(_) | ColorType::Multiband { num_samples: 2, .. } => 1,
            ColorType::RGB(_) | ColorType::RGBA(_) | ColorType::YCbCr(8) => 3,
            ColorType::CMYK(_) | ColorType::CMYKA(_) => 4,
            ColorType::Multiband { num_samples, .. } => {
                return Err(unsupported(&format!("{num_samples} bands that are not colours")));
            }
            ColorType::Lab(_) => return Err(unsupported("Lab colours")),
            _ => return Err(unsupported("this kind of colour")),
        };
        if !matches!((colour.bit_depth(), channels), (8 | 16 | 32 | 64, _) | (1 | 2 | 4, 1)) {
            return Err(unsupported(&format!("packed {}-bit samples", colour.bit_depth())));
        }
        let (size, chunk) = (file.dimensions()?, file.chunk_dimensions());
        require_few_pixels(chunk.0, chunk.1.min(size.1.saturating_add(4096)))?;
        let [size, chunk] = [size, chunk].map(|(across, down)| [across as usize, down as usize]);
        let planar = file.find_tag_unsigned(Tag::PlanarConfiguration)? == Some(2u16);
        Ok(Self { size, chunk, colour, channels, planar })
    }

    /// The kept channels of every pixel, interleaved.
    fn read<T: bytemuck::Pod>(self, file: &mut File) -> Result<Vec<T>, Cause> {
        let Self { size: [width, height], chunk, channels, planar, .. } = self;
        let (across, down) = (width.div_ceil(chunk[0]), height.div_ceil(chunk[1]));
        let (planes, stored) = if planar { (channels, 1) } else { (1, self.colour.num_samples()) };
        let mut samples = vec![T::zeroed(); width * height * channels];
        for index in 0..planes * down * across {
            let mut part = file.read_chunk(index as u32).map_err(in_words)?;
            let columns = file.chunk_data_dimensions(index as u32).0 as usize;
            if let (DecodingResult::U8(bytes), bits @ ..8) = (&mut part, self.colour.bit_depth()) {
                *bytes = unpacked(bytes, bits.into(), columns);
            }
            let part = part.as_buffer(0);
            let rows =
                bytemuck::cast_slice::<_, T>(part.as_bytes()).chunks(columns * usize::from(stored));
            let [left, top] = [index % across * chunk[0], index / across % down * chunk[1]];
            let (plane, count) = (index / (across * down), channels / planes);
            for (y, row) in (top..height).zip(rows) {
                let line = &mut samples[(y * width + left) * channels..(y + 1) * width * channels];
                for (to, from) in line.chunks_exact_mut(channels).zip(row.chunks(stored.into())) {
                    to[plane..plane + count].copy_from_slice(&from[..count]);
                }
            }
        }
        Ok(samples)
    }

    fn picture<T: Sample>(self, mut samples: Vec<T>) -> Result<DynamicImage, Cause> {
        let full = T::DEFAULT_MAX_VALUE.to_f32().unwrap_or(1.0);
        let real = |sample: T| sample.to_f32().unwrap_or(0.0);
        let sample = |real: f32| T::from(real.clamp(0.0, full)).unwrap_or(T::DEFAULT_MIN_VALUE);
        if self.channels == 4 {
            let rgb = |ink: &[T]| {
                [0, 1, 2].map(|it| sample((full - real(ink[it])) * (1.0 - real(ink[3]) / full)))
            };
            samples = samples.chunks(4).flat_map(rgb).collect();
        } else if let ColorType::YCbCr(_) = self.colour {
            for pixel in samples.as_chunks_mut::<3>().0 {
                let [y, blue, red] =
                    [real(pixel[0]), real(pixel[1]) - 128.0, real(pixel[2]) - 128.0];
                let rgb =
                    [y + 1.402 * red, y - 0.344_136 * blue - 0.714_136 * red, y + 1.772 * blue];
                *pixel = rgb.map(|level| sample(level.round()));
            }
        }
        let [width, height] = self.size.map(|side| side as u32);
        T::picture(width, height, self.channels == 1, samples).ok_or("the TIFF is damaged".into())
    }
}

/// A type of sample that `image` has pictures of.
trait Sample: Primitive {
    fn picture(width: u32, height: u32, grey: bool, samples: Vec<Self>) -> Option<DynamicImage>;
}

impl Sample for u8 {
    fn picture(width: u32, height: u32, grey: bool, samples: Vec<Self>) -> Option<DynamicImage> {
        match grey {
            true => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8),
            false => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
        }
    }
}

impl Sample for u16 {
    fn picture(width: u32, height: u32, grey: bool, samples: Vec<Self>) -> Option<DynamicImage> {
        match grey {
            true => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma16),
            false => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb16),
        }
    }
}

impl Sample for f32 {
    fn picture(width: u32, height: u32, grey: bool, samples: Vec<Self>) -> Option<DynamicImage> {
        let rgb = if grey { samples.iter().flat_map(|&it| [it; 3]).collect() } else { samples };
        ImageBuffer::from_raw(width, height, rgb).map(DynamicImage::ImageRgb32F)
    }
}

/// A byte for each sample of under 8 bits. Each row starts on a new byte.
fn unpacked(bytes: &[u8], bits: usize, columns: usize) -> Vec<u8> {
    let sample = |row: &[u8], at: usize| row[at / 8] >> (8 - bits - at % 8) & ((1 << bits) - 1);
    let rows = bytes.chunks_exact((columns * bits).div_ceil(8));
    rows.flat_map(|row| (0..columns).map(move |column| sample(row, column * bits))).collect()
}

fn has_full_chroma(file: &mut File) -> bool {
    file.get_tag_u16_vec(Tag::ChromaSubsampling).is_ok_and(|factors| factors == [1, 1])
}

/// Undoes `FillOrder` 2, which the crate ignores. It applies to the stored bytes, compressed or not.
fn reverse_bits(file: &mut File) -> TiffResult<()> {
    let tags = match file.get_chunk_type() {
        ChunkType::Strip => [Tag::StripOffsets, Tag::StripByteCounts],
        ChunkType::Tile => [Tag::TileOffsets, Tag::TileByteCounts],
    };
    let (starts, lengths) = (file.get_tag_u64_vec(tags[0])?, file.get_tag_u64_vec(tags[1])?);
    // Equal chunks may share their bytes.
    for (start, length) in std::collections::BTreeMap::from_iter(starts.into_iter().zip(lengths)) {
        let chunk = file.inner().get_mut().iter_mut().skip(start as usize).take(length as usize);
        chunk.for_each(|byte| *byte = byte.reverse_bits());
    }
    Ok(())
}

/// Changes one of the page's tags in memory, and has the crate read the page's directory again.
fn rewrite_tag(file: &mut File, page: usize, tag: Tag, value: u32) -> Result<(), Cause> {
    let (directory, order) = (file.ifd_pointer().map_or(0, |it| it.0 as usize), file.byte_order());
    let in_order = |big_endian: &[u8]| match order {
        ByteOrder::LittleEndian => big_endian.iter().rev().copied().collect(),
        ByteOrder::BigEndian => big_endian.to_vec(),
    };
    let bytes = file.inner().get_mut();
    let is_big = bytes[2..4] == in_order(&[0, 43]);
    let (header, length, at) = if is_big { (8, 20, 12) } else { (2, 12, 8) };
    let mut entries = bytes[directory + header..].chunks_exact_mut(length);
    let entry = entries.find(|entry| entry[..2] == in_order(&tag.to_u16().to_be_bytes()));
    let entry = entry.ok_or("the TIFF's directory is damaged")?;
    entry[2..4].copy_from_slice(&in_order(&Type::LONG.to_u16().to_be_bytes()));
    entry[at..at + 4].copy_from_slice(&in_order(&value.to_be_bytes()));
    file.seek_to_image(page).map_err(in_words)
}

/// Fails if the page stands for more than the picture that its strips or tiles hold.
fn require_one_picture(file: &mut File, index: usize) -> Result<(), Cause> {
    const IMAGE_DEPTH: Tag = Tag::Unknown(32997);
    let description = file.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let count = description.lines().find_map(|line| line.strip_prefix("images=")?.parse().ok());
    let is_stack = count > Some(1) || description.contains(r#""truncated": true"#);
    let is_thumbnail =
        file.find_tag_unsigned(Tag::NewSubfileType)?.is_some_and(|it: u32| it % 2 == 1);
    if is_stack && !file.more_images() && index == 0 {
        Err(unsupported("several frames under one directory, as in a large ImageJ stack,"))
    } else if is_thumbnail && file.find_tag(Tag::SubIfd)?.is_some() {
        Err(unsupported("its picture under a thumbnail, as in a raw file,"))
    } else if file.find_tag_unsigned(IMAGE_DEPTH)? > Some(1u32) {
        Err(unsupported("a volume"))
    } else {
        Ok(())
    }
}

fn unsupported(what: &str) -> Cause {
    format!("a TIFF with {what} is not supported").into()
}

fn in_words(error: TiffError) -> Cause {
    use TiffUnsupportedError as Unsupported;
    let TiffError::UnsupportedError(error) = error else {
        return format!("the TIFF is cut short or damaged ({error})").into();
    };
    unsupported(&match error {
        Unsupported::UnsupportedCompressionMethod(method) => {
            let name = match method.to_u16() {
                2 | 3 => "fax",
                6 => "old-style JPEG",
                33003 | 33005 | 34712 => "JPEG 2000",
                34887 => "LERC",
                34925 => "LZMA",
                50000 => "Zstandard",
                50001 => "WebP",
                50002 | 52546 => "JPEG XL",
                number => return unsupported(&format!("compression number {number}")),
            };
            format!("{name} compression")
        }
        Unsupported::UnknownCompressionMethod => "an unknown compression".into(),
        Unsupported::InconsistentBitsPerSample(_) => "channels of different depths".into(),
        Unsupported::UnsupportedBitsPerChannel(bits) => format!("{bits} bits a sample"),
        Unsupported::UnsupportedSampleFormat(_) => "complex or mixed types of sample".into(),
        Unsupported::FloatingPointPredictor(_) | Unsupported::HorizontalPredictor(_) => {
            "a predictor on this kind of sample".into()
        }
        Unsupported::InterpretationWithBits(..)
        | Unsupported::UnknownInterpretation
        | Unsupported::UnsupportedInterpretation(_)
        | Unsupported::UnsupportedColorType(_) => {
            "other colours than grey, RGB, CMYK, YCbCr or a palette, such as Lab or raw".into()
        }
        other => format!("this layout ({other})"),
    })
}

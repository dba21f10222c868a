//! The rarer forms of image files, read through the library so that pixels can be compared.

use image::{DynamicImage, ImageEncoder, RgbImage, imageops};
use oddroad::data::read_image;
use oddroad::demo::Condition;

use crate::workspace::{Workspace, scene};

const SIZE: [(u16, &[u32]); 2] = [(256, &[48]), (257, &[32])];

type Tags<'a> = &'a [(u16, &'a [u32])];

/// An uncompressed little-endian TIFF with a page for each set of tags and chunks.
fn tiff(pages: &[(Tags, &[Vec<u8>])]) -> Vec<u8> {
    let (mut file, mut link) = (b"II*\0\0\0\0\0".to_vec(), 4);
    for &(tags, chunks) in pages {
        let mut tags = std::collections::BTreeMap::from_iter(
            SIZE.iter().chain(tags).map(|it| (it.0, it.1.to_vec())),
        );
        let [starts, lengths] = if tags.contains_key(&322) { [324, 325] } else { [273, 279] };
        for chunk in chunks {
            tags.entry(starts).or_default().push(file.len() as u32);
            tags.entry(lengths).or_default().push(chunk.len() as u32);
            file.extend(chunk);
        }
        let mut directory = (tags.len() as u16).to_le_bytes().to_vec();
        for (tag, values) in tags {
            let is_long = [starts, lengths, 254].contains(&tag);
            let width = if is_long { 4 } else { 2 };
            let mut value: Vec<_> =
                values.iter().flat_map(|it| it.to_le_bytes().into_iter().take(width)).collect();
            if value.len() > 4 {
                let start = (file.len() as u32).to_le_bytes().to_vec();
                file.extend(std::mem::replace(&mut value, start));
            }
            value.resize(4, 0);
            let kind = [3 + u8::from(is_long), 0];
            directory.extend(
                [&tag.to_le_bytes()[..], &kind, &(values.len() as u32).to_le_bytes(), &value]
                    .concat(),
            );
        }
        let start = (file.len() as u32).to_le_bytes();
        file[link..link + 4].copy_from_slice(&start);
        link = file.len() + directory.len();
        file.extend([&directory[..], &[0; 4]].concat());
    }
    file
}

fn read(bytes: &[u8]) -> Result<RgbImage, String> {
    let workspace = Workspace::new();
    workspace.write("frame", bytes);
    read_image(&workspace.path("frame")).map(DynamicImage::into_rgb8).map_err(|it| it.to_string())
}

#[test]
fn each_layout_of_a_tiff_gives_its_pixels_or_a_refusal_in_words() {
    let colour = scene(Condition::Clear, 0);
    let grey = imageops::grayscale(&colour);
    let as_rgb = DynamicImage::from(grey.clone()).into_rgb8();
    let page = |tags: &[(u16, &[u32])], chunks: &[Vec<u8>]| read(&tiff(&[(tags, chunks)]));
    let each = |change: fn(u8) -> Vec<u8>| [grey.iter().copied().flat_map(change).collect()];

    let tile = |index: u32| {
        let at = |it: u32| colour.get_pixel_checked(index % 2 * 32 + it % 32, it / 32);
        (0..32 * 48).map(|it| at(it).map_or(0, |pixel| pixel[index as usize / 2])).collect()
    };
    let planar: [(_, &[u32]); 6] =
        [(258, &[8; 3]), (262, &[2]), (277, &[3]), (284, &[2]), (322, &[32]), (323, &[48])];
    assert_eq!(page(&planar, &Vec::from_iter((0..6).map(tile))).unwrap(), colour);
    assert_eq!(
        page(&[(258, &[8]), (262, &[1]), (266, &[2])], &each(|it| vec![it.reverse_bits()]))
            .unwrap(),
        as_rgb
    );
    assert_eq!(page(&[(258, &[8]), (262, &[0])], &each(|it| vec![255 - it])).unwrap(), as_rgb);
    let floats = each(|it| (f32::from(it) / 255.0).to_le_bytes().into());
    assert_eq!(page(&[(258, &[32]), (262, &[1]), (339, &[3])], &floats).unwrap(), as_rgb);
    let palette: Vec<_> = (0..768).map(|it| (255 - it % 256) * 257).collect();
    assert_eq!(
        page(&[(258, &[8]), (262, &[3]), (320, &palette)], &each(|it| vec![255 - it])).unwrap(),
        as_rgb
    );
    let ycbcr: [(_, &[u32]); 4] = [(258, &[8; 3]), (262, &[6]), (277, &[3]), (530, &[1, 1])];
    assert_eq!(page(&ycbcr, &each(|it| vec![it, 128, 128])).unwrap(), as_rgb);

    let lab: [(_, &[u32]); 3] = [(258, &[8; 3]), (262, &[8]), (277, &[3])];
    for (tags, words) in
        [(&lab[..], "Lab"), (&[(258, &[8]), (262, &[1]), (259, &[34712])], "JPEG 2000")]
    {
        let refusal = page(tags, &each(|it| vec![it; 3])).unwrap_err();
        assert!(refusal.contains(words) && refusal.ends_with("is not supported"), "{refusal}");
    }
}

#[test]
fn every_page_gets_a_row_and_a_thumbnail_does_not() {
    let workspace = Workspace::with_convae();
    workspace.scenes("pages", Condition::Clear, 0..1);
    workspace.scenes("pages", Condition::Night, 1..3);
    let frames = [0, 1, 2]
        .map(|it| [image::open(workspace.path(&format!("pages/{it}.png"))).unwrap().into_bytes()]);
    let rgb: [(_, &[u32]); 3] = [(258, &[8; 3]), (262, &[2]), (277, &[3])];
    let thumbnail = [&rgb[..], &[(254, &[1])]].concat();
    workspace.write(
        "a.tif",
        tiff(&[
            (&rgb, &frames[0]),
            (&thumbnail, &frames[0]),
            (&rgb, &frames[1]),
            (&rgb, &frames[2]),
        ]),
    );
    workspace.ffmpeg("-i pages/%d.png -f apng a.png");
    workspace.ffmpeg("-i pages/%d.png -c:v libwebp_anim -lossless 1 -pix_fmt bgra a.webp");

    for name in ["a.tif", "a.png", "a.webp"] {
        let all = workspace.run(&format!("score model pages {name} --device cpu")).code(0).rows();
        let (expected, rows) = all.split_at(3);
        assert!(
            rows.iter()
                .map(|row| (row.frame.unwrap(), row.score))
                .eq((0..).zip(expected.iter().map(|it| it.score))),
            "{name}"
        );
        assert!(read(&workspace.read(name)).unwrap_err().contains("several frames"));
    }
}

#[test]
fn a_webp_is_turned_upright_with_or_without_the_exif_prefix() {
    let frame = scene(Condition::Clear, 0);
    for prefix in [&b""[..], b"Exif\0\0"] {
        let mut file = Vec::new();
        let mut encoder = image::codecs::webp::WebPEncoder::new_lossless(&mut file);
        let directory = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
        encoder.set_exif_metadata([prefix, directory].concat()).unwrap();
        imageops::rotate270(&frame).write_with_encoder(encoder).unwrap();
        assert_eq!(read(&file).unwrap(), frame);
    }
}

#[test]
fn a_jpeg_may_lack_its_end_marker_and_nothing_more() {
    for seed in 0..20 {
        let mut file = Vec::new();
        scene(Condition::Snow, seed)
            .write_with_encoder(image::codecs::jpeg::JpegEncoder::new_with_quality(&mut file, 90))
            .unwrap();
        let whole = read(&file);
        for missing in [1, 2] {
            assert_eq!(read(&file[..file.len() - missing]), whole);
        }
        for missing in (8..file.len() / 2).step_by(37) {
            let cut = &file[..file.len() - missing];
            assert!(
                read(cut).is_err() && read(&[cut, &[0; 4000]].concat()).is_err(),
                "{seed} less {missing}"
            );
        }
    }
}

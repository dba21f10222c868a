"""Writes the bags beside it with Foxglove's Python writers, from a sixteenth of the pixels of
the frames in ../models.

Needs numpy, pillow, mcap-ros2-support, mcap-ros1-support, mcap-protobuf-support,
foxglove-schemas-protobuf, and ffmpeg with libx264 and libx265.
Each topic has day, night and day again, at
1700000000.5 s and then a second apart.
"""

import base64
import io
import json
import subprocess
from pathlib import Path

import numpy as np
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.CompressedVideo_pb2 import CompressedVideo
from foxglove_schemas_protobuf.RawImage_pb2 import RawImage
from mcap.writer import CompressionType, Writer
from mcap_protobuf.writer import Writer as ProtobufWriter
from mcap_ros1._vendor.genpy import Time, dynamic
from mcap_ros1.writer import Writer as Ros1Writer
from mcap_ros2.writer import Writer as Ros2Writer
from PIL import Image

HERE = Path(__file__).parent
FRAMES = [
    np.asarray(Image.open(HERE.parent / f"models/{name}.png").convert("RGB"))[::4, ::4]
    for name in ("day", "night", "day")
]
H264 = "-c:v libx264rgb -qp 0 -x264-params aud=1 -f h264".split()
H265 = "-c:v libx265 -pix_fmt gbrp -x265-params lossless=1:aud=1:info=0:log-level=0 -f hevc".split()
HEIGHT, WIDTH, _ = FRAMES[0].shape
STAMPS = [(1_700_000_000 + index, 500_000_000) for index in range(3)]

PART = "\n" + "=" * 80 + "\nMSG: "
TIME = PART + "builtin_interfaces/Time\nint32 sec\nuint32 nanosec"
HEADER = PART + "std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id" + TIME
ROS1_HEADER = PART + "std_msgs/Header\nuint32 seq\ntime stamp\nstring frame_id"
IMAGE = (
    "std_msgs/Header header\nuint32 height\nuint32 width\nstring encoding\n"
    "uint8 is_bigendian\nuint32 step\nuint8[] data"
)
COMPRESSED = "std_msgs/Header header\nstring format\nuint8[] data"
VIDEO = "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format" + TIME


def ffmpeg(frames, *options):
    source = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{WIDTH}x{HEIGHT}", "-i", "-")
    command = ["ffmpeg", "-v", "error", *source, *options, "-"]
    return subprocess.check_output(command, input=np.stack(frames).tobytes())


def png(frame):
    stream = io.BytesIO()
    Image.fromarray(frame).save(stream, "PNG")
    return stream.getvalue()


def packets(options=H264, delimiter=b"\0\0\0\x01\x09"):
    return [delimiter + packet for packet in ffmpeg(FRAMES, *options).split(delimiter)[1:]]


def stored(frame, encoding):
    if encoding.startswith("bayer"):
        mosaic = np.empty((HEIGHT, WIDTH), np.uint8)
        for index, colour in enumerate(encoding[6:10]):
            part = np.s_[index // 2 :: 2, index % 2 :: 2]
            mosaic[part] = frame[..., "rgb".index(colour)][part]
        return mosaic.tobytes()
    if encoding == "mono16":
        return (frame[..., 1].astype(np.uint16) * 256).astype(">u2").tobytes()
    layouts = {"yuv422_yuy2": "yuyv422", "yuv422": "uyvy422", "rgb8": "rgb24", "bgr8": "bgr24"}
    if encoding in layouts:
        return ffmpeg([frame], "-pix_fmt", layouts[encoding], "-f", "rawvideo")
    return frame[..., 1].tobytes()


def raw(frame, encoding):
    """A raw image's fields, with six bytes of padding after each row."""
    rows = np.frombuffer(stored(frame, encoding), np.uint8).reshape(HEIGHT, -1)
    rows = np.pad(rows, ((0, 0), (0, 6)), constant_values=255)
    size = {"width": WIDTH, "height": HEIGHT, "step": rows.shape[1]}
    return {**size, "encoding": encoding, "data": rows.tobytes()}


def ros2():
    encodings = "rgb8 bgr8 mono8 mono16 bayer_rggb8 bayer_gbrg8 yuv422_yuy2 yuv422 32FC1".split()
    with Ros2Writer(str(HERE / "ros2.mcap"), chunk_size=20_000) as bag:
        image = bag.register_msgdef("sensor_msgs/msg/Image", IMAGE + HEADER)
        compressed = bag.register_msgdef("sensor_msgs/msg/CompressedImage", COMPRESSED + HEADER)
        video = bag.register_msgdef("foxglove_msgs/msg/CompressedVideo", VIDEO)
        speed = bag.register_msgdef("std_msgs/msg/Float64", "float64 data")
        for frame, packet, (sec, nanosec) in zip(FRAMES, packets(), STAMPS, strict=True):
            stamp = {"sec": sec, "nanosec": nanosec}
            header = {"header": {"stamp": stamp, "frame_id": "front"}}
            for encoding in encodings:
                fields = {**header, **raw(frame, encoding), "is_bigendian": 1}
                bag.write_message(f"/{encoding}", image, fields, 1, 1)
            fields = {**header, "format": "rgb8; png compressed bgr8", "data": png(frame)}
            bag.write_message("/png", compressed, fields, 1, 1)
            fields = {"timestamp": stamp, "frame_id": "", "format": "h264", "data": packet}
            bag.write_message("/h264", video, fields, 1, 1)
            bag.write_message("/speed", speed, {"data": 13.9}, 1, 1)


def ros1():
    def message(name, fields, stamp, values):
        made = dynamic.generate_dynamic(name, fields + ROS1_HEADER)[name](**values)
        made.header.stamp, made.header.frame_id = Time(*stamp), "front"
        return made

    with Ros1Writer(str(HERE / "ros1.mcap"), compression=CompressionType.LZ4) as bag:
        for frame, stamp in zip(FRAMES, STAMPS, strict=True):
            image = message("sensor_msgs/Image", IMAGE, stamp, raw(frame, "bgr8"))
            bag.write_message("/bgr8", image, 1, 1)
            values = {"format": "png", "data": png(frame)}
            image = message("sensor_msgs/CompressedImage", COMPRESSED, stamp, values)
            bag.write_message("/png", image, 1, 1)


def protobuf():
    with ProtobufWriter(str(HERE / "protobuf.mcap")) as bag:
        videos = zip(packets(), packets(H265, b"\0\0\0\x01\x46"), strict=True)
        for frame, (h264, h265), (seconds, nanos) in zip(FRAMES, videos, STAMPS, strict=True):
            common = {"timestamp": {"seconds": seconds, "nanos": nanos}, "frame_id": "front"}
            messages = {
                "/rgb8": RawImage(**common, **raw(frame, "rgb8")),
                "/png": CompressedImage(**common, format="png", data=png(frame)),
                "/h264": CompressedVideo(**common, format="h264", data=h264),
                "/h265": CompressedVideo(**common, format="h265", data=h265),
            }
            for topic, message in messages.items():
                bag.write_message(topic, message, 1, 1)


def in_json():
    """One topic, without chunks. The messages have no stamps, so their log times count."""
    with (HERE / "json.mcap").open("wb") as file:
        bag = Writer(file, use_chunking=False)
        bag.start()
        schema = bag.register_schema("foxglove.CompressedImage", "jsonschema", b"{}")
        channel = bag.register_channel("/png", "json", schema)
        for frame, (seconds, nanos) in zip(FRAMES, STAMPS, strict=True):
            message = {"format": "png", "data": base64.b64encode(png(frame)).decode()}
            bag.add_message(channel, seconds * 10**9 + nanos, json.dumps(message).encode(), 1)
        bag.finish()


for write in (ros2, ros1, protobuf, in_json):
    write()

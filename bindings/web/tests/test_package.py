"""The package in a real browser, from a server that sets no special header."""

import gzip
import re
import zlib

import pytest
from conftest import DIST, SOURCE, shell

# The probe's module is the only one that is instantiated from bytes.
WITHOUT_RELAXED_SIMD = "WebAssembly.validate = () => false"
WITHOUT_FUSING = """
    const real = WebAssembly.instantiate;
    const exports = {multiplyAdd: (a, b, c) => Math.fround(Math.fround(a * b) + c)};
    WebAssembly.instantiate = async (from, imports) =>
        from instanceof Uint8Array ? {instance: {exports}} : real(from, imports);
"""
PRELUDE = """
    const dctile = await import("./dist/index.js");
    const {StreamDecoder} = await import("./dist/stream.js");
    const {crc32, runVectors} = await import("./vectors.js");
    const read = async (name) => new Uint8Array(await (await fetch(name)).arrayBuffer());
    const describe = async (frame) => {
        const pixels = new Uint8Array(frame.allocationSize());
        await frame.copyTo(pixels);
        const {timestamp, duration, displayWidth, displayHeight, colorSpace: {transfer}} = frame;
        frame.close();
        return {crc: crc32(pixels), timestamp, duration, displayWidth, displayHeight, transfer};
    };
"""


@pytest.fixture
def run(page, site):
    def run(body):
        page.goto(site)
        return page.evaluate(f"async () => {{ {PRELUDE} {body} }}")

    return run


@pytest.fixture(scope="module")
def crcs(files):
    pixels, size = (files / "clip.raw").read_bytes(), 320 * 192 * 4
    return [zlib.crc32(pixels[at : at + size]) for at in range(0, len(pixels), size)]


@pytest.mark.parametrize("engine", ["", WITHOUT_RELAXED_SIMD, WITHOUT_FUSING], ids=range(3))
def test_the_vectors_conform_and_one_small_module_is_fetched(page, run, engine):
    fetched = []
    page.on("request", lambda request: fetched.extend(re.findall("/dist/(.*)", request.url)))
    page.add_init_script(engine)
    assert run("return [await dctile.fuses(), crossOriginIsolated]") == [not engine, False]
    lines = run("return runVectors(dctile, (name) => read(`vectors/${name}`))")
    assert len(lines["expected"]) > 300
    assert lines["found"] == lines["expected"]
    assert len({name for name in fetched if "wasm" in name}) == 1
    assert sum(len(gzip.compress((DIST / name).read_bytes())) for name in set(fetched)) < 150_000


@pytest.mark.parametrize("workers", [1, 3])
def test_a_clip_streams_to_video_frames_in_order(run, crcs, workers):
    frames = run(f"""
        const decoder = new StreamDecoder({{workers: {workers}}}), found = [];
        for await (const frame of decoder.frames((await fetch("clip.dcti")).body))
            found.push(await describe(frame));
        return found;""")
    assert [frame["crc"] for frame in frames] == crcs
    assert [frame["timestamp"] for frame in frames] == list(range(0, 480_000, 40_000))
    assert {frame["duration"] for frame in frames} == {40_000}


def test_a_video_frame_has_the_aspect_and_the_transfer(run, files):
    shell("dctile encode --frames 0 --aspect 2:1 --transfer pq clip.y4m hdr.dcti", files)
    frame = run('return describe(await new StreamDecoder().decode(await read("hdr.dcti")))')
    assert (frame["displayWidth"], frame["displayHeight"], frame["transfer"]) == (640, 192, "pq")


def test_an_error_comes_in_its_turn_unless_it_is_concealed(run, crcs):
    plain, concealed = run("""
        const frames = await Array.fromAsync(dctile.frames(await read("clip.dcti"))), results = [];
        frames[5][frames[5].length - 20] ^= 1;
        for (const conceal of [false, true]) {
            const found = [], heard = [];
            const onDamage = ({status}, frame) => heard.push([status, frame]);
            const decoder = new StreamDecoder({conceal, onDamage});
            try {
                for await (const frame of decoder.frames(new Blob(frames)))
                    found.push((await describe(frame)).crc);
            } catch (error) {
                heard.push([error.status, error instanceof dctile.DctileError]);
            }
            results.push({found, heard});
        }
        return results;""")
    assert plain == {"found": crcs[:5], "heard": [["CHECKSUM", True]]}
    assert concealed["heard"] == [["CONCEALED", 5]]
    assert [i for i in range(12) if concealed["found"][i] != crcs[i]] == [5]


def test_a_live_stream_is_read_little_ahead_and_is_cancelled_while_it_waits(run):
    assert run("""
        const [frame] = await Array.fromAsync(dctile.frames(await read("clip.dcti"))), pulls = [];
        for (const supply of [1, 1000]) {
            let pulled = 0;
            const {promise: cancelled, resolve: cancel} = Promise.withResolvers();
            const pull = (stream) => pulled < supply && stream.enqueue(frame, pulled++);
            const live = new ReadableStream({pull, cancel}, {highWaterMark: 0});
            for await (const first of new StreamDecoder({workers: 2}).frames(live)) {
                first.close();
                await new Promise((wake) => setTimeout(wake, 100));
                break;
            }
            await cancelled;
            pulls.push(pulled);
        }
        return pulls;""") == [1, 3]


def test_closing_fails_the_frames_under_way(run):
    assert set(
        run("""
        const decoder = new StreamDecoder({workers: 1}), bytes = await read("photo.dcti");
        const first = decoder.decode(bytes), rest = [1, 2, 3].map(() => decoder.decode(bytes));
        (await first).close();
        decoder.close();
        return Promise.all([...rest, decoder.decode(bytes)].map((late) => late.catch(String)));""")
    ) == {"Error: the StreamDecoder is closed"}


def test_the_manuals_examples_run(page, site):
    blocks = re.findall(r"```js\n(.*?)```", (SOURCE / "docs/web.md").read_text(), re.S)
    assert blocks
    paths = '{"imports": {"dctile": "./dist/index.js", "dctile/stream": "./dist/stream.js"}}'
    for code in blocks:
        page.goto(site)
        page.set_content(
            f'<canvas></canvas><script type="importmap">{paths}</script>'
            f'<script type="module">{code}; window.done = true</script>'
        )
        page.wait_for_function("window.done")
        pixel = "document.querySelector('canvas').getContext('2d').getImageData(9, 9, 1, 1).data[3]"
        assert page.evaluate(pixel) == 255
